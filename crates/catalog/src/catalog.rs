use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use knowhow_skill::{InvalidSkill, RootError, SkillDraft, SkillName};

use crate::{DirSkillResolver, Entry, SkillList, SkillResolver, Snapshot};

/// What a [`Catalog`] is made from.
#[derive(Default)]
pub struct Sources {
    pub declared: Vec<SkillDraft>,
    pub roots: Vec<PathBuf>,
    /// Reads the roots once and doesn't watch them, for a process that soon ends.
    pub read_once: bool,
    pub resolver: Option<Arc<dyn SkillResolver>>,
}

/// A mistake in the app's skills, which stops its start.
#[derive(Debug, thiserror::Error)]
pub enum CatalogError {
    #[error(transparent)]
    Invalid(#[from] InvalidSkill),
    #[error("Skill \"{0}\": It is declared twice. Give each skill its own name.")]
    DeclaredTwice(SkillName),
    #[error(transparent)]
    Root(#[from] RootError),
}

/// Every source of skills. The first with a name wins.
pub struct Catalog {
    declared: SkillList,
    folders: Option<DirSkillResolver>,
    resolver: Option<Arc<dyn SkillResolver>>,
}

impl Catalog {
    /// Checks the declared skills and reads the roots.
    pub async fn open(sources: Sources) -> Result<Self, CatalogError> {
        let Sources { declared, roots, read_once, resolver } = sources;
        let declared = declared.into_iter().map(SkillDraft::check).collect::<Result<Vec<_>, _>>()?;
        let mut names = BTreeSet::new();
        if let Some(twin) = declared.iter().find(|skill| !names.insert(&skill.name)) {
            return Err(CatalogError::DeclaredTwice(twin.name.clone()));
        }
        let read = move || (!roots.is_empty()).then(|| DirSkillResolver::open(roots, !read_once)).transpose();
        let read = tokio::task::spawn_blocking(read).await;
        let folders = read.unwrap_or_else(|panic| std::panic::resume_unwind(panic.into_panic()))?;
        Ok(Self {
            declared: SkillList::new(declared.into_iter().map(Entry::declared), Vec::new()),
            folders,
            resolver,
        })
    }

    /// The skills as they are now; with `only`, those among them.
    pub async fn snapshot(&self, only: Option<Arc<BTreeSet<SkillName>>>) -> Snapshot {
        let mut lists = vec![self.declared.clone()];
        if let Some(folders) = &self.folders {
            lists.push(folders.list().await);
        }
        if let Some(resolver) = &self.resolver {
            lists.push(resolver.list().await);
        }
        Snapshot { lists, resolver: self.resolver.clone(), only }
    }
}

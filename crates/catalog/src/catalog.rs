use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use knowhow_search::Embedder;
use knowhow_skill::{FileInfo, InvalidSkill, RootError, Skill, SkillDraft, SkillName};
use knowhow_store::{SkillRow, Store, StoreError};
use uuid::Uuid;

use crate::finder::Finder;
use crate::space::Stored;
use crate::space_lists::{SpaceList, SpaceLists};
use crate::{ActionError, DirSkillResolver, Entry, Opened, SkillList, SkillResolver, Snapshot, unblocked};

/// What a [`Catalog`] is made from.
#[derive(Default)]
pub struct Sources {
    pub declared: Vec<SkillDraft>,
    pub roots: Vec<PathBuf>,
    /// Reads the roots once and doesn't watch them, for a process that soon ends.
    pub read_once: bool,
    pub resolver: Option<Arc<dyn SkillResolver>>,
    /// Skills that come after all others, and only where [`Snapshot::with_built_in`] adds them.
    pub built_in: Vec<SkillDraft>,
    /// The list's size in characters, whatever the model.
    pub list_budget: Option<usize>,
    /// Without one, skills are ranked by keywords alone.
    pub embedder: Option<Arc<dyn Embedder>>,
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
    pub(crate) store: Store,
    spaces: SpaceLists,
    declared: SkillList,
    built_in: SkillList,
    folders: Option<DirSkillResolver>,
    resolver: Option<Arc<dyn SkillResolver>>,
    pub(crate) finder: Arc<Finder>,
}

impl Drop for Catalog {
    fn drop(&mut self) {
        self.finder.stopped.cancel();
    }
}

impl Catalog {
    /// Checks the declared skills and reads the roots.
    pub async fn open(sources: Sources, store: Store) -> Result<Self, CatalogError> {
        let Sources { declared, roots, read_once, resolver, built_in, list_budget, embedder } = sources;
        let declared = declared.into_iter().map(SkillDraft::check).collect::<Result<Vec<_>, _>>()?;
        let mut names = BTreeSet::new();
        if let Some(twin) = declared.iter().find(|skill| !names.insert(&skill.name)) {
            return Err(CatalogError::DeclaredTwice(twin.name.clone()));
        }
        let read = move || (!roots.is_empty()).then(|| DirSkillResolver::open(roots, !read_once)).transpose();
        let folders = unblocked(read).await?;
        let declared = SkillList::new(declared.into_iter().map(Entry::declared), Vec::new());
        let built_in = built_in.into_iter().map(SkillDraft::check).collect::<Result<Vec<_>, _>>()?;
        let built_in = SkillList::new(built_in.into_iter().map(Entry::built_in), Vec::new());
        let finder = Arc::new(Finder::new(list_budget, embedder));
        Ok(Self { store, spaces: SpaceLists::default(), declared, built_in, folders, resolver, finder })
    }

    /// Stops indexing and embedding, and waits for the uses that are being counted.
    pub async fn shut_down(&self) {
        self.finder.stopped.cancel();
        self.finder.tasks.close();
        self.finder.tasks.wait().await;
    }

    /// A space's skills as they are now.
    pub async fn space(&self, space_id: Uuid) -> Result<Snapshot, StoreError> {
        self.in_space(space_id, self.store.version_of_skills(space_id).await?).await
    }

    /// The skills that are no space's, as they are now.
    pub async fn app(&self) -> Snapshot {
        self.snapshot(None).await.with_built_in(true)
    }

    /// The skills of a turn in a space whose `skills_version` was just read as `version`.
    pub async fn in_space(&self, space_id: Uuid, version: usize) -> Result<Snapshot, StoreError> {
        let space = self.spaces.get(&self.store, space_id, version).await?;
        Ok(self.snapshot(Some((space_id, space))).await)
    }

    /// One revision of a space's skill, with every file.
    pub async fn whole(&self, row: &SkillRow) -> Result<Skill, ActionError> {
        Opened::stored(&self.store, row.clone())
            .await?
            .skill(&row.revision.name, &row.revision.description)
            .await
    }

    /// The paths and sizes of a revision's files.
    pub async fn files(&self, row: &SkillRow) -> Result<Vec<FileInfo>, ActionError> {
        if row.revision.file_count == 0 {
            return Ok(Vec::new());
        }
        Ok(Stored::open(&self.store, row.clone()).await?.files())
    }

    async fn snapshot(&self, space: Option<(Uuid, SpaceList)>) -> Snapshot {
        let switched_off =
            space.as_ref().map(|(_, space)| Arc::clone(&space.switched_off)).unwrap_or_default();
        let (space, of_space) =
            space.map(|(id, SpaceList { version, list, .. })| ((id, version), list)).unzip();
        let mut lists = vec![self.declared.clone()];
        if let Some(folders) = &self.folders {
            lists.push(folders.list().await);
        }
        lists.extend(of_space);
        if let Some(resolver) = &self.resolver {
            lists.push(resolver.list().await);
        }
        let app_lists = 1 + usize::from(self.folders.is_some());
        Snapshot {
            listings: self.finder.listings_of(space, &lists),
            lists,
            app_lists,
            store: self.store.clone(),
            resolver: self.resolver.clone(),
            only: None,
            built_in: self.built_in.clone(),
            has_built_in: false,
            switched_off,
            finder: Arc::clone(&self.finder),
            space,
            context: usize::MAX,
            taken: Instant::now(),
            counts_uses: true,
            folder: None,
        }
    }
}

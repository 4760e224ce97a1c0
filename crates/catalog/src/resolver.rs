use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use knowhow_skill::{Problem, SkillName};

use crate::Entry;

/// A host's own source of skills. It is asked last, for names that no other source has.
#[async_trait::async_trait]
pub trait SkillResolver: Send + Sync {
    /// The skill's instructions, or a whole `SKILL.md`, whose frontmatter is then taken off.
    async fn resolve(&self, name: &SkillName) -> Option<String>;

    /// The skills to list in the prompt. Without it they can be named and read, but no agent knows of them.
    ///
    /// It is called on every turn, so keep the list and clone it, which is cheap.
    async fn list(&self) -> SkillList {
        SkillList::default()
    }
}

#[async_trait::async_trait]
impl<R: SkillResolver + ?Sized> SkillResolver for Arc<R> {
    async fn resolve(&self, name: &SkillName) -> Option<String> {
        (**self).resolve(name).await
    }

    async fn list(&self) -> SkillList {
        (**self).list().await
    }
}

/// One source's skills at one moment. Collect it from pairs of name and description.
#[derive(Debug, Clone, Default)]
pub struct SkillList {
    pub(crate) entries: Arc<BTreeMap<SkillName, Arc<Entry>>>,
    pub(crate) odd_names: Arc<[SkillName]>,
    pub(crate) unused: Arc<[Unused]>,
}

/// A skill that was skipped or shadowed, and why.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unused {
    pub name: SkillName,
    pub path: Option<PathBuf>,
    pub problem: Problem,
}

impl SkillList {
    /// Of two entries with one name, the first is kept.
    pub(crate) fn new(entries: impl IntoIterator<Item = Entry>, unused: Vec<Unused>) -> Self {
        let mut by_name = BTreeMap::new();
        for entry in entries {
            by_name.entry(entry.name.clone()).or_insert_with(|| Arc::new(entry));
        }
        Self::of(by_name, unused)
    }

    /// Of entries that other lists may hold too. Their names must all differ.
    pub(crate) fn of_shared(entries: Vec<Arc<Entry>>) -> Self {
        Self::of(entries.into_iter().map(|entry| (entry.name.clone(), entry)).collect(), Vec::new())
    }

    fn of(by_name: BTreeMap<SkillName, Arc<Entry>>, unused: Vec<Unused>) -> Self {
        let odd_names = by_name.keys().filter(|name| !name.is_conventional()).cloned().collect();
        Self { entries: Arc::new(by_name), odd_names, unused: unused.into() }
    }

    /// Whether one is a clone of the other, or both are empty.
    pub(crate) fn is(&self, other: &Self) -> bool {
        ListMark::of(self).is(other)
    }
}

/// Recognizes a list's clones, without keeping its skills in memory.
pub(crate) struct ListMark(Option<Weak<BTreeMap<SkillName, Arc<Entry>>>>);

impl ListMark {
    pub(crate) fn of(list: &SkillList) -> Self {
        Self((!list.entries.is_empty()).then(|| Arc::downgrade(&list.entries)))
    }

    pub(crate) fn is(&self, list: &SkillList) -> bool {
        self.0.as_ref().map_or(list.entries.is_empty(), |ours| ours.as_ptr() == Arc::as_ptr(&list.entries))
    }
}

impl<D: Into<String>> FromIterator<(SkillName, D)> for SkillList {
    fn from_iter<I: IntoIterator<Item = (SkillName, D)>>(skills: I) -> Self {
        Self::new(skills.into_iter().map(|(name, about)| Entry::unresolved(name, about.into())), Vec::new())
    }
}

impl std::fmt::Display for Unused {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.path {
            Some(path) => write!(f, "{}: {}", path.display(), self.problem.message),
            None => write!(f, "{}: {}", self.name, self.problem.message),
        }
    }
}

//! The one lookup behind the `skill` field, `read_skill` and every front end.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::Arc;
use std::time::Instant;

use knowhow_chat::Citation;
use knowhow_skill::{Problem, SkillName};
use knowhow_store::{SkillRow, Store};
use uuid::Uuid;

use crate::finder::{Finder, Listings};
use crate::{ActionError, Entry, Opened, SkillList, SkillResolver, Source, Unused};

/// The skills that one agent has at one moment.
#[derive(Clone)]
pub struct Snapshot {
    /// In order of precedence.
    pub(crate) lists: Vec<SkillList>,
    /// How many of them come before a space's.
    pub(crate) app_lists: usize,
    pub(crate) store: Store,
    pub(crate) resolver: Option<Arc<dyn SkillResolver>>,
    pub(crate) only: Option<Arc<BTreeSet<SkillName>>>,
    pub(crate) built_in: SkillList,
    /// Whether `built_in` is the last of the lists.
    pub(crate) has_built_in: bool,
    pub(crate) switched_off: Arc<BTreeSet<String>>,
    pub(crate) finder: Arc<Finder>,
    pub(crate) listings: Arc<Listings>,
    /// Its space's id and `skills_version`.
    pub(crate) space: Option<(Uuid, usize)>,
    /// How many tokens the agent's model holds.
    pub(crate) context: usize,
    pub(crate) taken: Instant,
    pub(crate) counts_uses: bool,
    /// Where the agent's commands find the skills, if it can run any.
    pub(crate) folder: Option<&'static str>,
}

/// A skill with its instructions at hand.
#[derive(Debug, Clone)]
pub struct Found {
    pub entry: Arc<Entry>,
    pub text: Opened,
}

impl Snapshot {
    /// Narrows it to an agent's own list, if the agent has one.
    #[must_use]
    pub fn only(self, only: Option<Arc<BTreeSet<SkillName>>>) -> Self {
        Self { only, ..self }
    }

    /// Adds the built-in skills if `wanted`. They are of no use to an agent that can't run their scripts.
    #[must_use]
    pub fn with_built_in(mut self, wanted: bool) -> Self {
        if wanted && !self.has_built_in && !self.built_in.entries.is_empty() {
            self.lists.push(self.built_in.clone());
            self.has_built_in = true;
        }
        self
    }

    /// Makes the list's default budget smaller, if `model` has a small context.
    #[must_use]
    pub fn for_model(self, model: &dyn knowhow_model::Model) -> Self {
        Self { context: model.profile().context, ..self }
    }

    /// Tells the model that each skill that it reads is in this folder, where its scripts can be run.
    #[must_use]
    pub fn in_folder(self, folder: Option<&'static str>) -> Self {
        Self { folder, ..self }
    }

    /// For a look at what an agent would get, which is no use of a skill.
    #[must_use]
    pub fn uncounted(self) -> Self {
        Self { counts_uses: false, ..self }
    }

    /// Whether the app has this name in a source that comes before a space's skills.
    pub fn holds(&self, name: &str) -> bool {
        self.lists[..self.app_lists].iter().any(|list| list.entries.contains_key(name))
    }

    /// Every listed skill, by name.
    pub fn entries(&self) -> Vec<&Arc<Entry>> {
        if let Some(only) = &self.only {
            return only
                .iter()
                .filter(|name| !self.is_off(name))
                .filter_map(|name| self.entry(name))
                .collect();
        }
        let mut entries: Vec<_> = self.lists.iter().flat_map(|list| list.entries.iter()).collect();
        entries.sort_by_key(|(name, _)| *name);
        entries.dedup_by_key(|(name, _)| *name);
        entries.into_iter().filter(|(name, _)| !self.is_off(name)).map(|(_, entry)| entry).collect()
    }

    /// The [`entries`](Self::entries) whose names come after `name`. Only those that are taken cost anything.
    pub fn entries_after<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Arc<Entry>> {
        let first_after = |name: &str| {
            let after = (Bound::Excluded(name), Bound::Unbounded);
            let firsts = self.lists.iter().filter_map(|list| list.entries.range::<str, _>(after).next());
            firsts.min_by_key(|(name, _)| *name).map(|(_, entry)| entry)
        };
        std::iter::successors(first_after(name), move |last| first_after(&last.name))
            .filter(|entry| self.may_have(&entry.name))
    }

    /// The [`entries`](Self::entries) whose names the open spec doesn't allow.
    pub fn oddly_named(&self) -> impl Iterator<Item = &Arc<Entry>> {
        let names: BTreeSet<_> = self.lists.iter().flat_map(|list| list.odd_names.iter()).collect();
        names.into_iter().filter(|name| self.may_have(name)).filter_map(|name| self.entry(name))
    }

    /// What was skipped or shadowed.
    pub fn unused(&self) -> Vec<Unused> {
        let shadowed = |loser: &Arc<Entry>| {
            let winner = self.entry(&loser.name).filter(|winner| !Arc::ptr_eq(winner, loser))?;
            let place = match (&winner.path, winner.source()) {
                (Some(path), _) => path.display().to_string(),
                (None, Source::Declared) => "a skill that the app declares".to_owned(),
                (None, _) => "a skill of the space".to_owned(),
            };
            let problem = Problem::shadowed(&loser.name, place);
            Some(Unused { name: loser.name.clone(), path: loser.path.clone(), problem })
        };
        let of_list = |list: &SkillList| -> Vec<_> {
            list.unused.iter().cloned().chain(list.entries.values().filter_map(shadowed)).collect()
        };
        // A built-in skill is meant to give way.
        self.lists[..self.lists.len() - usize::from(self.has_built_in)].iter().flat_map(of_list).collect()
    }

    /// The skill with this name, whoever may call on it. An ill-formed or forbidden name is just not found.
    pub async fn find(&self, name: &str) -> Result<Option<Found>, ActionError> {
        let Some(name) = name.trim().parse().ok().filter(|name: &SkillName| self.agent_allows(name)) else {
            return Ok(None);
        };
        let entry = self.entry(&name);
        // A resolver needn't list its skills, and they too come before the built-in ones.
        if entry.is_none_or(|entry| entry.source() == Source::BuiltIn)
            && let Some(found) = self.resolve(name.clone(), None).await
        {
            return Ok(Some(found));
        }
        let Some(entry) = entry.filter(|_| !self.is_off(&name)) else { return Ok(None) };
        Ok(self.open(std::slice::from_ref(entry)).await?.pop().flatten())
    }

    /// A skill that a turn has used: a space's at that revision, and the app's as it is now.
    pub async fn open_cited(&self, cited: &Citation) -> Result<Option<Found>, ActionError> {
        let Some(id) = cited.id.stored() else {
            return Ok(self.find(&cited.name).await?.filter(|found| found.entry.id() == cited.id));
        };
        let is_ours = |row: &SkillRow| self.space.is_some_and(|(space_id, _)| space_id == row.space_id);
        let row = self.store.skill(id, cited.revision).await?.filter(is_ours);
        let Some(entry) = row.and_then(Entry::stored) else { return Ok(None) };
        Ok(self.open(&[Arc::new(entry)]).await?.pop().flatten())
    }

    /// Some of its entries with their instructions, in their order. One may have gone since it was listed.
    pub async fn open(&self, entries: &[Arc<Entry>]) -> Result<Vec<Option<Found>>, ActionError> {
        let mut found = Vec::with_capacity(entries.len());
        for (entry, text) in entries.iter().zip(Opened::each(&self.store, entries).await?) {
            found.push(match text {
                _ if entry.source() == Source::Resolver => {
                    self.resolve(entry.name.clone(), Some(entry)).await
                }
                Err(ActionError::Gone) => None,
                text => Some(Found { entry: Arc::clone(entry), text: text? }),
            });
        }
        Ok(found)
    }

    async fn resolve(&self, name: SkillName, listed: Option<&Arc<Entry>>) -> Option<Found> {
        let parsed = knowhow_skill::parse(self.resolver.as_ref()?.resolve(&name).await?.as_bytes());
        let Some(document) = parsed.document else {
            let reason = parsed.problems.last().map_or("", |problem| &problem.message);
            tracing::warn!("the resolver's skill {name} was skipped: {reason}");
            return None;
        };
        let description = listed.map_or(document.description, |entry| entry.description.clone());
        let entry = Entry { invocation: document.invocation, ..Entry::unresolved(name, description) };
        Some(Found {
            entry: Arc::new(entry),
            text: Opened::without_files(&document.instructions, &document.extra),
        })
    }

    /// Whether the agent's own list and the space's switches allow this name.
    pub fn may_have(&self, name: &str) -> bool {
        self.agent_allows(name) && !self.is_off(name)
    }

    /// Whether the skill with this name is one of the app's that the space has switched off.
    pub fn is_off(&self, name: &str) -> bool {
        self.switched_off.contains(name) && self.entry(name).is_some_and(|entry| entry.source().is_optional())
    }

    fn agent_allows(&self, name: &str) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(name))
    }

    /// The listed skill with this name, even if the agent may not have it.
    pub fn entry(&self, name: &str) -> Option<&Arc<Entry>> {
        self.lists.iter().find_map(|list| list.entries.get(name))
    }
}

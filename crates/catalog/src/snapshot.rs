//! The one lookup behind the `skill` field, `read_skill` and every front end.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use knowhow_skill::{Problem, SkillName};

use crate::{Entry, Opened, SkillList, SkillResolver, Source, Unused};

/// The skills that one agent has at one moment.
#[derive(Clone)]
pub struct Snapshot {
    /// In order of precedence.
    pub(crate) lists: Vec<SkillList>,
    pub(crate) resolver: Option<Arc<dyn SkillResolver>>,
    pub(crate) only: Option<Arc<BTreeSet<SkillName>>>,
}

impl Snapshot {
    /// Every listed skill, by name.
    pub fn entries(&self) -> Vec<&Arc<Entry>> {
        if let Some(only) = &self.only {
            return only.iter().filter_map(|name| self.entry(name)).collect();
        }
        let last_wins = self.lists.iter().rev().flat_map(|list| list.entries.iter());
        last_wins.collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// What was skipped or shadowed.
    pub fn unused(&self) -> Vec<Unused> {
        let shadowed = |loser: &Arc<Entry>| {
            let winner = self.entry(&loser.name).filter(|winner| !Arc::ptr_eq(winner, loser))?;
            let place = match (&winner.path, winner.source) {
                (Some(path), _) => path.display().to_string(),
                (None, Source::Declared) => "a skill that the app declares".to_owned(),
                (None, _) => "another skill".to_owned(),
            };
            let problem = Problem::shadowed(&loser.name, place);
            Some(Unused { name: loser.name.clone(), path: loser.path.clone(), problem })
        };
        let of_list = |list: &SkillList| -> Vec<_> {
            list.unused.iter().cloned().chain(list.entries.values().filter_map(shadowed)).collect()
        };
        self.lists.iter().flat_map(of_list).collect()
    }

    /// The skill with this name, whoever may call on it. An ill-formed or forbidden name is just not found.
    pub async fn find(&self, name: &str) -> Option<Opened> {
        let name: SkillName = name.trim().parse().ok()?;
        if self.only.as_ref().is_some_and(|only| !only.contains(&name)) {
            return None;
        }
        if let Some(entry) = self.entry(&name)
            && let Some(instructions) = entry.held_instructions()
        {
            return Some(Opened { entry: Arc::clone(entry), instructions: Arc::clone(instructions) });
        }
        let parsed = knowhow_skill::parse(self.resolver.as_ref()?.resolve(&name).await?.as_bytes());
        let Some(document) = parsed.document else {
            let reason = parsed.problems.last().map_or("", |problem| &problem.message);
            tracing::warn!("the resolver's skill {name} was skipped: {reason}");
            return None;
        };
        let entry =
            Entry { invocation: document.invocation, ..Entry::unresolved(name, document.description) };
        Some(Opened { entry: Arc::new(entry), instructions: document.instructions.into() })
    }

    fn entry(&self, name: &SkillName) -> Option<&Arc<Entry>> {
        self.lists.iter().find_map(|list| list.entries.get(name))
    }
}

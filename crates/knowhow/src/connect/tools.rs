//! What a model that isn't ours is told and given: the same list and tools as our agents.

use knowhow_catalog::{FIND_SKILLS, READ_SKILL, find_skills_spec, read_skill_spec};
use knowhow_chat::{Output, ToolError};
use knowhow_model::ToolSpec;
use serde_json::Value;

use crate::skills::no_such_skill;
use crate::{Library, Package, Result};

/// It comes first, as some hosts keep only the start of a server's instructions.
const SEARCH_ADVICE: &str =
    "A library of skills. If no listed skill fits a task, or the list is cut off, search with find_skills.";

impl Library {
    /// The guide to skills, and the list within its budget.
    pub async fn instructions(&self) -> Result<String> {
        let listing = self.skills.listing().await?;
        Ok([SEARCH_ADVICE].into_iter().chain(listing.text.as_deref()).collect::<Vec<_>>().join("\n\n"))
    }

    /// The tools that [`call`](Self::call) runs. A host lists them once, so they don't depend on the skills.
    pub fn tools() -> [&'static ToolSpec; 2] {
        [find_skills_spec(), read_skill_spec()]
    }

    /// What the tool `name` answers, or `None` if there is no such tool.
    pub async fn call(&self, name: &str, arguments: &Value) -> Option<Result<String, ToolError>> {
        match name {
            FIND_SKILLS => Some(self.skills.find_skills(arguments, &Output::default()).await),
            READ_SKILL => Some(self.skills.read_skill(arguments).await),
            _ => None,
        }
    }

    /// The section for a skill that a user has named. It counts as a use.
    pub async fn named(&self, name: &str) -> Result<String> {
        let section = self.skills.clone().for_turn(Some(name)).await?.and_then(|added| added.instructions);
        if let Some(skill) = self.skills.find(name).await?.filter(|_| section.is_some()) {
            self.skills.count_use(&skill.entry).await;
        }
        section.ok_or_else(|| no_such_skill(name))
    }

    /// Counts that its instructions were handed out.
    pub async fn count_use(&self, package: &Package) {
        self.skills.count_use(&package.found.entry).await;
    }
}

//! What a model that isn't ours is told and given: the same list and tools as our agents.

use knowhow_chat::ToolError;
use knowhow_model::ToolSpec;
use serde_json::Value;

use crate::{Code, Error, Library, Package, Result};

impl Library {
    /// The guide to skills, and the list.
    pub async fn instructions(&self) -> Result<String> {
        Ok(self.skills.clone().for_turn(None).await?.and_then(|skills| skills.system).unwrap_or_default())
    }

    /// The tools that [`call`](Self::call) runs.
    pub fn tools() -> [&'static ToolSpec; 0] {
        []
    }

    /// What the tool `name` answers, or `None` if there is no such tool.
    pub async fn call(&self, _name: &str, _arguments: &Value) -> Option<Result<String, ToolError>> {
        None
    }

    /// The section for a skill that a user has named.
    pub async fn named(&self, name: &str) -> Result<String> {
        let section = self.skills.clone().for_turn(Some(name)).await?.and_then(|skills| skills.instructions);
        section.ok_or_else(|| Error::new(Code::SkillNotFound, "There is no skill by that name."))
    }

    /// Counts one use.
    pub async fn count_use(&self, _package: &Package) {}
}

use serde_json::json;

use crate::{ChatError, Section, SentPrompt, TurnSpec};

impl TurnSpec {
    /// The sections of its prompt that later turns repeat. Nothing is stored, and no model is called.
    pub async fn prefix(mut self) -> Result<SentPrompt, ChatError> {
        let request = self.prompt().await?.request;
        let (tools, system) = (json!(request.tools), request.lasting_system());
        let sections = vec![
            Section { name: "tools".into(), bytes: tools.to_string().len(), content: tools },
            Section { name: "system".into(), bytes: system.len(), content: system.into() },
        ];
        Ok(SentPrompt { record: None, placement: self.placement, sections, system_changes: Vec::new() })
    }
}

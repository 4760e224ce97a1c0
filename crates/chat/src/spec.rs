use std::sync::Arc;

use knowhow_model::{Image, Model, Placement};
use serde_json::json;

use crate::prompt::Prompt;
use crate::{Addition, ChatError, Context, MESSAGE_BYTES, Section, SentPrompt, Tool, TurnInfo};

/// All that a turn is made from.
pub struct TurnSpec {
    pub info: TurnInfo,
    pub images: Vec<Image>,
    pub label: Option<String>,
    pub model: Arc<dyn Model>,
    pub placement: Placement,
    /// Their text goes in the prompt in this order.
    pub contexts: Vec<Arc<dyn Context>>,
    pub tools: Vec<Arc<dyn Tool>>,
}

impl TurnSpec {
    /// Asks each context, and lays out what they give. It takes the contexts, the images and the tools.
    pub(crate) async fn prompt(&mut self) -> Result<Prompt, ChatError> {
        let Self { info, images, placement, contexts, tools, .. } = self;
        if info.message.len() > MESSAGE_BYTES {
            return Err(ChatError::MessageTooLong(info.message.len()));
        }
        let mut additions = Vec::new();
        for context in std::mem::take(contexts) {
            additions.push(context.add(info).await.map_err(|error| ChatError::Context(error.to_string()))?);
        }
        tools.retain(|tool| tool.is_offered(info));
        additions.push(Addition { tools: std::mem::take(tools), ..Addition::default() });
        Prompt::new(additions, *placement, info.message.clone(), std::mem::take(images))
    }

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

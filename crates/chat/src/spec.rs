use std::collections::BTreeSet;
use std::sync::Arc;

use knowhow_model::{Model, Part, Placement};
use serde_json::json;

use crate::prompt::Prompt;
use crate::{Addition, ChatError, Context, MESSAGE_BYTES, Section, SentPrompt, Tool, TurnInfo};

/// All that a turn is made from.
pub struct TurnSpec {
    pub info: TurnInfo,
    /// The user's message.
    pub parts: Vec<Part>,
    pub model: Arc<dyn Model>,
    pub placement: Placement,
    /// Their text goes in the prompt in this order.
    pub contexts: Vec<Arc<dyn Context>>,
    pub tools: Vec<Arc<dyn Tool>>,
    /// If it is set, these are the only ones of `tools`, and of the contexts' tools, that are offered.
    pub allowed_tools: Option<Arc<BTreeSet<String>>>,
    /// They follow the contexts', and their tools are always offered.
    pub additions: Vec<Addition>,
}

impl TurnSpec {
    /// Asks each context, and lays out what they give. Of their tools and its own, it offers those that `suit` the turn.
    /// It takes the contexts, the additions, the message's parts and the tools.
    pub(crate) async fn prompt(&mut self, suit: impl Fn(&dyn Tool) -> bool) -> Result<Prompt, ChatError> {
        let Self { info, parts, placement, contexts, tools, allowed_tools, additions, .. } = self;
        if info.message.len() > MESSAGE_BYTES {
            return Err(ChatError::MessageTooLong(info.message.len()));
        }
        let mut all = vec![Addition { tools: std::mem::take(tools), ..Addition::default() }];
        for context in std::mem::take(contexts) {
            all.push(context.add(info).await.map_err(|error| ChatError::Context(error.to_string()))?);
        }
        let is_allowed = |name: &str| allowed_tools.as_ref().is_none_or(|allowed| allowed.contains(name));
        for addition in &mut all {
            addition
                .tools
                .retain(|tool| is_allowed(&tool.spec().name) && tool.is_offered(info) && suit(&**tool));
        }
        all.append(additions);
        Prompt::new(all, *placement, std::mem::take(parts))
    }

    /// The sections of its prompt that later turns repeat. Nothing is stored, and no model is called.
    pub async fn prefix(mut self) -> Result<SentPrompt, ChatError> {
        let request = self.prompt(|_| true).await?.request;
        let (tools, system) = (json!(request.tools), request.lasting_system());
        let sections = vec![
            Section { name: "tools".into(), bytes: tools.to_string().len(), content: tools },
            Section { name: "system".into(), bytes: system.len(), content: system.into() },
        ];
        Ok(SentPrompt { record: None, placement: self.placement, sections, system_changes: Vec::new() })
    }
}

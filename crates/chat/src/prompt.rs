//! Lays out a request so that all but its end is the same from turn to turn.

use std::sync::Arc;

use knowhow_model::{Image, Message, Placement, Request};

use crate::{Addition, ChatError, Tool};

/// A turn's prompt, but for the history.
pub(crate) struct Prompt {
    /// By name, so that the order of registration doesn't matter.
    pub(crate) tools: Vec<Arc<dyn Tool>>,
    placement: Placement,
    system: Vec<String>,
    instructions: Vec<String>,
    data: Vec<String>,
}

impl Prompt {
    pub(crate) fn new(additions: Vec<Addition>, placement: Placement) -> Result<Self, ChatError> {
        let mut prompt = Self {
            tools: Vec::new(),
            placement,
            system: Vec::new(),
            instructions: Vec::new(),
            data: Vec::new(),
        };
        let some = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        for addition in additions {
            prompt.system.extend(some(addition.system));
            prompt.instructions.extend(some(addition.instructions));
            prompt.data.extend(some(addition.data));
            prompt.tools.extend(addition.tools);
        }
        prompt.tools.sort_by(|a, b| a.spec().name.cmp(&b.spec().name));
        match prompt.tools.array_windows().find(|[a, b]| a.spec().name == b.spec().name) {
            Some([twin, _]) => Err(ChatError::ToolNamedTwice(twin.spec().name.clone())),
            None => Ok(prompt),
        }
    }

    /// Moves the text out; the tools stay, to be called.
    pub(crate) fn request(
        &mut self,
        mut messages: Vec<Message>,
        text: String,
        images: Vec<Image>,
    ) -> Request {
        let mut system = std::mem::take(&mut self.system);
        let mut preface = std::mem::take(&mut self.data);
        if !self.instructions.is_empty() {
            let instructions = std::mem::take(&mut self.instructions).join("\n\n");
            match self.placement {
                Placement::AfterHistory => messages.push(Message::System { text: instructions }),
                Placement::First => system.push(instructions),
                Placement::User => preface.insert(0, instructions),
            }
        }
        messages.push(Message::User { preface, text, images });
        let tools = self.tools.iter().map(|tool| tool.spec().clone()).collect();
        Request { tools, system: system.join("\n\n"), messages }
    }
}

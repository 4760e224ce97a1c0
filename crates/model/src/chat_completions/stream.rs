use serde::Deserialize;
use serde_json::Value;

use crate::http::{Decoder, error_message, parse_event};
use crate::{Delta, ModelError, OnDelta, Reply, Stop, ToolCall, Usage};

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<WireUsage>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<WireDelta>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct WireDelta {
    content: Option<String>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    tool_calls: Option<Vec<CallDelta>>,
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<u64>,
    id: Option<String>,
    function: Option<FunctionDelta>,
}

#[derive(Default, Deserialize)]
struct FunctionDelta {
    name: Option<String>,
    arguments: Option<String>,
}

#[derive(Deserialize)]
struct WireUsage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    prompt_tokens_details: Option<PromptDetails>,
}

#[derive(Deserialize)]
struct PromptDetails {
    cached_tokens: Option<u64>,
}

#[derive(Default)]
pub(super) struct Chunks {
    reply: Reply,
    /// The stream's index for each of the reply's calls.
    indexes: Vec<Option<u64>>,
    ended: bool,
}

impl Decoder for Chunks {
    fn event(&mut self, data: &str, on_delta: OnDelta) -> Result<bool, ModelError> {
        if data.trim() == "[DONE]" {
            self.ended = true;
            return Ok(true);
        }
        let chunk: Chunk = parse_event(data)?;
        if let Some(error) = chunk.error {
            return Err(ModelError::Failed(error_message(&error)));
        }
        if let Some(usage) = chunk.usage {
            self.reply.usage = Usage {
                input: usage.prompt_tokens.unwrap_or_default(),
                cached: usage.prompt_tokens_details.and_then(|d| d.cached_tokens).unwrap_or_default(),
                written: 0,
                output: usage.completion_tokens.unwrap_or_default(),
            };
        }
        let Some(choice) = chunk.choices.and_then(|choices| choices.into_iter().next()) else {
            return Ok(false);
        };
        if let Some(delta) = choice.delta {
            self.delta(delta, on_delta);
        }
        match choice.finish_reason.as_deref() {
            None | Some("") => return Ok(false),
            Some("length") => self.reply.stop = Stop::CutOff,
            Some("content_filter") => self.reply.stop = Stop::Refused,
            Some(_) => {}
        }
        self.ended = true;
        Ok(false)
    }

    fn finish(self) -> Result<Reply, ModelError> {
        if !self.ended {
            return Err(ModelError::Broken("the stream ended before the answer did.".into()));
        }
        Ok(self.reply)
    }
}

impl Chunks {
    fn delta(&mut self, delta: WireDelta, on_delta: OnDelta) {
        let some = |text: Option<String>| text.filter(|text| !text.is_empty());
        if let Some(text) = some(delta.reasoning_content).or(some(delta.reasoning)) {
            on_delta(Delta::Reasoning(&text));
        }
        let refusal = some(delta.refusal);
        if refusal.is_some() {
            self.reply.stop = Stop::Refused;
        }
        if let Some(text) = some(delta.content).or(refusal) {
            on_delta(Delta::Text(&text));
            self.reply.text.push_str(&text);
        }
        for call in delta.tool_calls.into_iter().flatten() {
            self.call_delta(call);
        }
    }

    fn call_delta(&mut self, delta: CallDelta) {
        let id = delta.id.unwrap_or_default();
        let function = delta.function.unwrap_or_default();
        let name = function.name.unwrap_or_default();
        // Some servers send no index, or 0 for every call. Then a new id, or a name without one, starts a call.
        let starts_unnumbered = delta.index.is_none() && id.is_empty() && !name.is_empty();
        let open = self.indexes.iter().rposition(|index| *index == delta.index || delta.index.is_none());
        let same = open.filter(|&at| {
            !starts_unnumbered && (name.is_empty() || id.is_empty() || self.reply.calls[at].id == id)
        });
        let at = same.unwrap_or_else(|| {
            self.indexes.push(delta.index);
            self.reply.calls.push(ToolCall { id, ..ToolCall::default() });
            self.indexes.len() - 1
        });
        let call = &mut self.reply.calls[at];
        if call.name.is_empty() {
            call.name = name;
        }
        call.arguments.push_str(&function.arguments.unwrap_or_default());
    }
}

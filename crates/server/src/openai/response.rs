//! A chat completion's answer, whole or in chunks.

use jiff::Timestamp;
use knowhow::Uuid;
use knowhow::model::{Delta, Reply, Stop, ToolCall, Usage};
use serde_json::{Value, json};

use super::request::ChatRequest;

/// What every part of one answer has in common.
pub(super) struct Form {
    id: String,
    created: i64,
    model: String,
    streams_usage: bool,
    most_calls: usize,
}

impl Form {
    pub(super) fn of(request: &ChatRequest) -> Self {
        Self {
            id: format!("chatcmpl-{}", Uuid::new_v4().simple()),
            created: Timestamp::now().as_second(),
            model: request.model.clone(),
            streams_usage: request.stream_options["include_usage"] == true,
            most_calls: if request.parallel_tool_calls == Some(false) { 1 } else { usize::MAX },
        }
    }

    pub(super) fn whole(&self, reply: &Reply) -> Value {
        let content = Some(&reply.text).filter(|text| !text.is_empty() || reply.calls.is_empty());
        let mut message = json!({"role": "assistant", "content": content});
        if !reply.calls.is_empty() {
            message["tool_calls"] = self.calls(reply).collect();
        }
        let choice = json!({"index": 0, "message": message, "finish_reason": finish_reason(reply)});
        self.object("chat.completion", &[choice], Some(reply.usage))
    }

    pub(super) fn chunk(&self, delta: &Value, finish_reason: Option<&str>) -> String {
        let choice = json!({"index": 0, "delta": delta, "finish_reason": finish_reason});
        self.object("chat.completion.chunk", &[choice], None).to_string()
    }

    /// All that follows the text.
    pub(super) fn last_chunks(&self, reply: &Reply) -> Vec<String> {
        let call = |(index, mut call): (usize, Value)| {
            call["index"] = index.into();
            self.chunk(&json!({"tool_calls": [call]}), None)
        };
        let mut chunks: Vec<_> = self.calls(reply).enumerate().map(call).collect();
        chunks.push(self.chunk(&json!({}), Some(finish_reason(reply))));
        if self.streams_usage {
            chunks.push(self.object("chat.completion.chunk", &[], Some(reply.usage)).to_string());
        }
        chunks.push("[DONE]".into());
        chunks
    }

    fn calls(&self, reply: &Reply) -> impl Iterator<Item = Value> {
        reply.calls.iter().take(self.most_calls).map(|ToolCall { id, name, arguments }| {
            let arguments = if arguments.trim().is_empty() { "{}" } else { arguments };
            json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
        })
    }

    fn object(&self, kind: &str, choices: &[Value], usage: Option<Usage>) -> Value {
        let mut object = json!({"id": self.id, "object": kind, "created": self.created, "model": self.model, "choices": choices});
        if let Some(Usage { input, cached, output, .. }) = usage {
            object["usage"] = json!({
                "prompt_tokens": input,
                "completion_tokens": output,
                "total_tokens": input.saturating_add(output),
                "prompt_tokens_details": {"cached_tokens": cached},
            });
        }
        object
    }
}

pub(super) fn delta(delta: Delta) -> Value {
    match delta {
        Delta::Text(text) => json!({"content": text}),
        Delta::Reasoning(text) => json!({"reasoning_content": text}),
    }
}

fn finish_reason(reply: &Reply) -> &'static str {
    match reply.stop {
        Stop::Finished if reply.calls.is_empty() => "stop",
        Stop::Finished => "tool_calls",
        Stop::CutOff => "length",
        Stop::Refused => "content_filter",
    }
}

use std::collections::BTreeMap;

use serde_json::Value;

use crate::http::{Decoder, Progress, parse_event};
use crate::{Delta, ModelError, OnDelta, Reply, Stop, ToolCall};

#[derive(Default)]
pub(crate) struct Events {
    reply: Reply,
    /// By the stream's index.
    blocks: BTreeMap<u64, Value>,
    /// The API counts these apart from what was cached or written.
    plain_input: u64,
    ended: bool,
}

impl Decoder for Events {
    fn event(&mut self, data: &str, on_delta: OnDelta) -> Result<Progress, ModelError> {
        let mut event: Value = parse_event(data)?;
        let index = event["index"].as_u64().unwrap_or_default();
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => self.usage(&event["message"]["usage"]),
            "content_block_start" if event["content_block"].is_object() => {
                let block = event["content_block"].take();
                self.stream("text", block["text"].as_str().unwrap_or_default(), on_delta);
                return Ok(Progress::advanced_if(self.blocks.insert(index, block).is_none()));
            }
            "content_block_delta" => return Ok(self.delta(index, &event["delta"], on_delta)),
            "message_delta" => {
                self.usage(&event["usage"]);
                match event["delta"]["stop_reason"].as_str() {
                    None => return Ok(Progress::Idle),
                    Some("max_tokens" | "model_context_window_exceeded" | "pause_turn") => {
                        self.reply.stop = Stop::CutOff;
                    }
                    Some("refusal") => self.reply.stop = Stop::Refused,
                    Some(_) => {}
                }
                self.ended = true;
            }
            "message_stop" => {
                self.ended = true;
                return Ok(Progress::Done);
            }
            _ if event.get("error").is_some() => return Err(ModelError::in_stream(&event["error"])),
            _ => {}
        }
        Ok(Progress::Idle)
    }

    fn finish(mut self) -> Option<Reply> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        for block in self.blocks.values().filter(|block| block["type"] == "tool_use") {
            let streamed = Some(text(&block["partial_json"])).filter(|json| !json.is_empty());
            let arguments =
                streamed.unwrap_or_else(|| block.get("input").map(Value::to_string).unwrap_or_default());
            self.reply.calls.push(ToolCall { id: text(&block["id"]), name: text(&block["name"]), arguments });
        }
        if self.blocks.values().any(|block| block["type"] != "text" && block["type"] != "tool_use") {
            self.reply.replay.for_turn = self.blocks.into_values().collect();
        }
        self.ended.then_some(self.reply)
    }
}

impl Events {
    fn delta(&mut self, index: u64, delta: &Value, on_delta: OnDelta) -> Progress {
        let mut has_grown = false;
        for field in ["text", "thinking", "signature", "partial_json"] {
            let Some(more) = delta[field].as_str() else { continue };
            has_grown |= !more.is_empty();
            self.stream(field, more, on_delta);
            match self.blocks.get_mut(&index).map(|block| &mut block[field]) {
                Some(Value::String(so_far)) => so_far.push_str(more),
                Some(absent) => *absent = more.into(),
                None => {}
            }
        }
        Progress::advanced_if(has_grown)
    }

    fn stream(&mut self, field: &str, text: &str, on_delta: OnDelta) {
        match field {
            "text" => self.reply.say(text, on_delta),
            "thinking" if !text.is_empty() => on_delta(Delta::Reasoning(text)),
            _ => {}
        }
    }

    /// Later figures are totals, and may leave some out.
    fn usage(&mut self, reported: &Value) {
        let usage = &mut self.reply.usage;
        for (field, count) in [
            ("input_tokens", &mut self.plain_input),
            ("cache_read_input_tokens", &mut usage.cached),
            ("cache_creation_input_tokens", &mut usage.written),
            ("output_tokens", &mut usage.output),
        ] {
            *count = reported[field].as_u64().unwrap_or(*count);
        }
        usage.input = self.plain_input.saturating_add(usage.cached).saturating_add(usage.written);
    }
}

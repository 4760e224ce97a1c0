use serde_json::{Value, json};

use crate::http::{Decoder, Progress, parse_event};
use crate::{Delta, ModelError, OnDelta, Reply, Stop, ToolCall, Usage};

#[derive(Default)]
pub(crate) struct Events {
    reply: Reply,
    items: Vec<Value>,
    ended: bool,
}

impl Decoder for Events {
    fn event(&mut self, data: &str, on_delta: OnDelta) -> Result<Progress, ModelError> {
        let mut event: Value = parse_event(data)?;
        let delta = event["delta"].as_str().unwrap_or_default();
        let kind = event["type"].as_str().unwrap_or_default();
        // Reasoning that isn't shown has no deltas, but its items still begin and end.
        let progress = Progress::advanced_if(!delta.is_empty() || kind.starts_with("response.output_item."));
        match kind {
            "response.output_text.delta" => self.reply.say(delta, on_delta),
            "response.refusal.delta" => {
                self.reply.stop = Stop::Refused;
                self.reply.say(delta, on_delta);
            }
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                on_delta(Delta::Reasoning(delta));
            }
            "response.output_item.done" if event["item"].is_object() => self.items.push(event["item"].take()),
            "response.completed" => self.end(&event["response"]),
            "response.incomplete" => {
                let is_filtered = event["response"]["incomplete_details"]["reason"] == "content_filter";
                self.reply.stop = if is_filtered { Stop::Refused } else { Stop::CutOff };
                self.end(&event["response"]);
            }
            "response.failed" => return Err(ModelError::in_stream(&event["response"]["error"])),
            "error" | "" => return Err(ModelError::in_stream(event.get("error").unwrap_or(&event))),
            _ => {}
        }
        Ok(if self.ended { Progress::Done } else { progress })
    }

    fn finish(mut self) -> Option<Reply> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let call = |item: &Value| ToolCall {
            id: text(&item["call_id"]),
            name: text(&item["name"]),
            arguments: text(&item["arguments"]),
        };
        self.reply.calls =
            self.items.iter().filter(|item| item["type"] == "function_call").map(call).collect();
        if let Some(phase) = self.items.iter().rev().find_map(|item| item["phase"].as_str()) {
            self.reply.replay.lasting = json!({"phase": phase});
        }
        // With nothing stored on the other side, reasoning can go back only with its content.
        if self.items.iter().any(|item| item["type"] == "reasoning" && item["encrypted_content"].is_string())
        {
            self.reply.replay.for_turn = self.items.into();
        }
        self.ended.then_some(self.reply)
    }
}

impl Events {
    fn end(&mut self, response: &Value) {
        let count = |path| response["usage"].pointer(path).and_then(Value::as_u64).unwrap_or_default();
        self.reply.usage = Usage {
            input: count("/input_tokens"),
            cached: count("/input_tokens_details/cached_tokens"),
            written: count("/input_tokens_details/cache_write_tokens"),
            output: count("/output_tokens"),
            cost_usd: None,
        };
        if self.items.is_empty() {
            self.items.extend(
                response["output"].as_array().into_iter().flatten().filter(|item| item.is_object()).cloned(),
            );
        }
        self.ended = true;
    }
}

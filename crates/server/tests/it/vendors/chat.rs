//! The servers that speak Chat Completions. The model's name says whose rules apply.

use serde_json::{Value, json};

use super::{Checked, Move, Vendor, list, require};

pub(super) struct Chat;

impl Vendor for Chat {
    fn check(body: &Value) -> Result<Checked, String> {
        let (model, messages) = (body["model"].as_str().unwrap(), list(&body["messages"]));
        let turn_start = messages.iter().rposition(|message| message["role"] == "user").unwrap();
        let (mut blocks, mut unanswered) = (vec![body["tools"].to_string()], Vec::new());
        for (at, message) in messages.iter().enumerate() {
            let (role, calls) = (message["role"].as_str().unwrap(), list(&message["tool_calls"]));
            let before =
                at.checked_sub(1).map_or("none", |before| messages[before]["role"].as_str().unwrap());
            let alternates = matches!(
                (before, role),
                ("none", "system")
                    | ("system" | "assistant", "user")
                    | ("user" | "tool", "assistant")
                    | ("assistant" | "tool", "tool")
            );
            require!(alternates || model.contains("claude"), "the template refuses {role} after {before}");
            let answered = (!unanswered.is_empty()).then(|| unanswered.remove(0));
            require!(answered == message.get("tool_call_id"), "results must follow their calls");
            unanswered.extend(calls.iter().map(|call| &call["id"]));

            let (has_calls, is_in_loop) = (!calls.is_empty(), !calls.is_empty() && at > turn_start);
            let reasoning =
                json!([{"type": "reasoning.text", "index": 0, "text": "Let me see.", "signature": "signed"}]);
            let is_replayed = match model {
                "deepseek-reasoner" => {
                    !has_calls
                        || message["reasoning_content"].is_string()
                            && (!is_in_loop || message["reasoning_content"] == "Let me see.")
                }
                "gemini-3.5-flash" => {
                    !is_in_loop || calls[0]["extra_content"]["google"]["thought_signature"] == "signed"
                }
                "anthropic/claude-opus-5" => !is_in_loop || message["reasoning_details"] == reasoning,
                _ => true,
            };
            require!(is_replayed, "{model} wants its reasoning back");
            require!(
                model != "deepseek-reasoner" || !message.to_string().contains("image_url"),
                "{model} takes no images"
            );
            blocks.push(message.to_string().replace(r#","cache_control":{"type":"ephemeral"}"#, ""));
        }
        let ends = 1..=blocks.len();
        if !model.contains("claude") {
            return Ok(Checked { writes: ends.clone().collect(), reads: ends.collect(), blocks });
        }
        let writes: Vec<_> =
            ends.filter(|end| *end > 1 && messages[end - 2].to_string().contains("cache_control")).collect();
        require!(writes.len() <= 4, "at most 4 breakpoints");
        Ok(Checked {
            reads: writes.iter().flat_map(|end| (1..=*end).rev().take(10)).collect(),
            writes,
            blocks,
        })
    }

    fn progress(body: &Value) -> (String, usize) {
        let messages = list(&body["messages"]);
        let user = messages.iter().rposition(|message| message["role"] == "user").unwrap();
        (
            messages[user].to_string(),
            messages[user..].iter().filter(|message| message["role"] == "tool").count(),
        )
    }

    fn events(body: &Value, step: &Move, _: &str, (input, cached): (usize, usize)) -> Vec<Value> {
        let model = body["model"].as_str().unwrap();
        let mut deltas = Vec::from(["Let me ", "see."].map(|text| match model {
            "anthropic/claude-opus-5" => json!({"reasoning": text, "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": text}]}),
            "qwen" => json!({"reasoning": text}),
            _ => json!({"reasoning_content": text}),
        }));
        if model.contains("claude") {
            deltas.push(json!({"reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "", "signature": "signed"}]}));
        }
        let call = |(index, name): (usize, &&str)| {
            let function = json!({"name": "read_skill", "arguments": json!({"name": name}).to_string()});
            let signature = json!({"google": {"thought_signature": "signed"}});
            match model {
                "gemini-3.5-flash" => {
                    json!({"id": "", "function": function, "extra_content": (index == 0).then_some(signature)})
                }
                _ => json!({"index": index, "id": format!("read_skill:{index}"), "function": function}),
            }
        };
        match step {
            Move::Say(text) => deltas.push(json!({"content": text})),
            Move::Stall => deltas.push(json!({"content": "Hm"})),
            Move::Read(names) => {
                deltas.extend(names.iter().enumerate().map(|each| json!({"tool_calls": [call(each)]})));
            }
        }
        let usage = match model {
            "deepseek-reasoner" => json!({"prompt_tokens": input, "prompt_cache_hit_tokens": cached}),
            _ => json!({"prompt_tokens": input, "prompt_tokens_details": {"cached_tokens": cached}}),
        };
        let end = [
            json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}),
            json!({"choices": [], "usage": usage}),
        ];
        deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]})).chain(end).collect()
    }
}

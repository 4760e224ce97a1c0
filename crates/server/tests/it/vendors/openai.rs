use serde_json::{Value, json};

use super::{Checked, Move, Vendor, list, require};

pub(super) struct OpenAi;

impl Vendor for OpenAi {
    fn check(body: &Value) -> Result<Checked, String> {
        require!(
            body["store"] == false && body["include"] == json!(["reasoning.encrypted_content"]),
            "reasoning would be lost"
        );
        require!(
            list(&body["tools"]).iter().all(|tool| tool["name"].is_string() && tool["strict"] == false),
            "a tool is ill-formed"
        );
        let items = list(&body["input"]);
        let turn_start = items.iter().rposition(|item| item["role"] == "user").unwrap();
        let (mut blocks, mut unanswered, mut marks) = (vec![body["tools"].to_string()], Vec::new(), 0);
        for (at, item) in items.iter().enumerate() {
            let before = at.checked_sub(1).map_or(&Value::Null, |before| &items[before]);
            match item["type"].as_str().unwrap() {
                "function_call" => {
                    let has_reasoning = before["type"] == "reasoning" || before["type"] == "function_call";
                    require!(
                        has_reasoning || at < turn_start && item.get("id").is_none(),
                        "a call came without its reasoning"
                    );
                    unanswered.push(&item["call_id"]);
                }
                "function_call_output" => {
                    require!(
                        !unanswered.is_empty() && *unanswered.remove(0) == item["call_id"],
                        "an output has no call"
                    );
                }
                "reasoning" => {
                    let is_intact = item["encrypted_content"].as_str()
                        == item["id"].as_str().unwrap().strip_prefix("rs_");
                    require!(
                        is_intact && at + 1 < items.len(),
                        "reasoning must come back whole, with what followed it"
                    );
                }
                _ => {
                    require!(unanswered.is_empty(), "a call has no output");
                }
            }
            let mut item = item.clone();
            let prefix = if item["role"] == "assistant" { "output_" } else { "input_" };
            for part in item.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten() {
                require!(
                    part["type"].as_str().unwrap().starts_with(prefix),
                    "a part has the wrong type for its role"
                );
                if part.as_object_mut().unwrap().shift_remove("prompt_cache_breakpoint").is_some() {
                    require!(
                        body["model"] == "gpt-5.6" && prefix == "input_",
                        "a breakpoint isn't taken here"
                    );
                    marks += 1;
                }
            }
            blocks.push(item.to_string());
        }
        require!(
            unanswered.is_empty() && marks <= 3,
            "a call has no output, or there are too many breakpoints"
        );
        // The cache matches at the ends of messages.
        let ends: Vec<_> = (1..=blocks.len()).collect();
        Ok(Checked { blocks, writes: ends.clone(), reads: ends })
    }

    fn progress(body: &Value) -> (String, usize) {
        let items = list(&body["input"]);
        let user = items.iter().rposition(|item| item["role"] == "user").unwrap();
        (
            items[user].to_string(),
            items[user..].iter().filter(|item| item["type"] == "function_call_output").count(),
        )
    }

    fn events(_: &Value, step: &Move, seal: &str, (input, cached): (usize, usize)) -> Vec<Value> {
        let done = |item: Value| json!({"type": "response.output_item.done", "item": item});
        let say = |text: &str| {
            let item = json!({"type": "message", "role": "assistant", "phase": "final_answer", "content": [{"type": "output_text", "text": text}]});
            vec![json!({"type": "response.output_text.delta", "delta": text}), done(item)]
        };
        let call = |name: &&str| {
            let arguments = json!({"name": name}).to_string();
            done(
                json!({"type": "function_call", "id": "fc_1", "call_id": format!("call_{seal}{name}"), "name": "read_skill", "arguments": arguments}),
            )
        };
        let reasoning = json!({"type": "reasoning", "id": format!("rs_{seal}"), "summary": [], "encrypted_content": seal});
        let mut events = vec![
            json!({"type": "response.reasoning_summary_text.delta", "delta": "Let me see."}),
            done(reasoning),
        ];
        events.extend(match step {
            Move::Say(text) => say(text),
            Move::Stall => say("Hm"),
            Move::Read(names) => names.iter().map(call).collect(),
        });
        let usage = json!({"input_tokens": input, "input_tokens_details": {"cached_tokens": cached}, "output_tokens": 9});
        events.push(json!({"type": "response.completed", "response": {"usage": usage}}));
        events
    }
}

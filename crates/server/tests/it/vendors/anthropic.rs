use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Checked, Move, Vendor, list, require, seal};

const LOOK_BACK: usize = 20;

pub(super) struct Anthropic;

fn of_type<'a>(message: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    list(&message["content"]).iter().filter(move |block| block["type"] == kind)
}

impl Vendor for Anthropic {
    fn check(body: &Value) -> Result<Checked, String> {
        require!(body["max_tokens"].is_u64() && body.get("temperature").is_none(), "max_tokens is required");
        let (messages, mut ids) = (list(&body["messages"]), HashSet::new());
        let role = |at: usize| messages.get(at).map_or("none", |message| message["role"].as_str().unwrap());
        require!(
            role(0) == "user" && role(messages.len() - 1) != "assistant",
            "a user's message comes first and last"
        );
        for (at, message) in messages.iter().enumerate() {
            let before = at.checked_sub(1).map_or(&Value::Null, |before| &messages[before]);
            if role(at) == "system" {
                require!(body["model"] == "claude-opus-5", "this model takes no system message");
                require!(
                    before["role"] == "user" && matches!(role(at + 1), "assistant" | "none"),
                    "a system message is misplaced"
                );
            }
            let asked: Vec<_> = of_type(before, "tool_use").map(|block| &block["id"]).collect();
            let answered: Vec<_> =
                list(&message["content"]).iter().map_while(|block| block.get("tool_use_id")).collect();
            require!(
                asked == answered && answered.len() == of_type(message, "tool_result").count(),
                "results must follow their calls"
            );
            require!(
                of_type(message, "tool_use").all(|call| call["input"].is_object() && ids.insert(&call["id"])),
                "a call is ill-formed"
            );
            require!(
                of_type(message, "text").all(|block| !block["text"].as_str().unwrap().trim().is_empty()),
                "a text is blank"
            );
        }
        if let [.., call, results] = messages {
            let is_in_loop = list(&results["content"]).iter().all(|block| block["type"] == "tool_result");
            require!(
                !is_in_loop || call["content"][0]["type"] == "thinking",
                "thinking must come back within a tool loop"
            );
        }

        let mut checked = Checked::default();
        let in_messages = messages
            .iter()
            .flat_map(|message| list(&message["content"]).iter().map(|block| (&message["role"], block)));
        let in_front =
            list(&body["tools"]).iter().chain(list(&body["system"])).map(|block| (&Value::Null, block));
        for (role, block) in in_front.chain(in_messages) {
            let mut block = block.clone();
            let is_marked = block.as_object_mut().unwrap().shift_remove("cache_control").is_some();
            if block["type"] == "thinking" {
                let is_intact =
                    block["thinking"] == "Let me see." && block["signature"] == seal(&checked.blocks);
                require!(is_intact && !is_marked, "a thinking block is bound to what came before it");
            }
            checked.blocks.push(format!("{role}{block}"));
            if is_marked {
                let count = checked.blocks.len();
                checked.writes.push(count);
                checked.reads.extend((1..=count).rev().take(LOOK_BACK));
            }
        }
        require!(checked.writes.len() <= 4, "at most 4 breakpoints");
        Ok(checked)
    }

    fn progress(body: &Value) -> (String, usize) {
        let users = list(&body["messages"]).iter().filter(|message| message["role"] == "user");
        let blocks: Vec<_> = users
            .flat_map(|message| list(&message["content"]))
            .filter(|block| block["type"] != "image")
            .collect();
        let results = blocks.iter().rev().take_while(|block| block["type"] == "tool_result").count();
        (blocks[blocks.len() - 1 - results]["text"].to_string(), results)
    }

    fn events(_: &Value, step: &Move, seal: &str, (input, cached): (usize, usize)) -> Vec<Value> {
        let thinking = vec![
            json!({"type": "thinking_delta", "thinking": "Let me "}),
            json!({"type": "thinking_delta", "thinking": "see."}),
            json!({"type": "signature_delta", "signature": seal}),
        ];
        let say = |text: &str| {
            (json!({"type": "text", "text": ""}), vec![json!({"type": "text_delta", "text": text})])
        };
        let call = |name: &&str| {
            let halves = ["{\"name\": ", &format!("\"{name}\"}}")]
                .map(|json| json!({"type": "input_json_delta", "partial_json": json}));
            (
                json!({"type": "tool_use", "id": format!("toolu_{seal}{name}"), "name": "read_skill", "input": {}}),
                halves.to_vec(),
            )
        };
        let mut blocks = vec![(json!({"type": "thinking", "thinking": "", "signature": ""}), thinking)];
        match step {
            Move::Say(text) => blocks.push(say(text)),
            Move::Stall => blocks.push(say("Hm")),
            Move::Read(names) => blocks.extend([say("\n")].into_iter().chain(names.iter().map(call))),
        }
        let usage =
            json!({"input_tokens": input - cached, "cache_read_input_tokens": cached, "output_tokens": 1});
        let mut events =
            vec![json!({"type": "message_start", "message": {"usage": usage}}), json!({"type": "ping"})];
        for (index, (block, deltas)) in blocks.into_iter().enumerate() {
            events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
            events.extend(
                deltas
                    .iter()
                    .map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
            );
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        events.push(json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 9}}));
        events.push(json!({"type": "message_stop"}));
        events
    }
}

use serde_json::{Value, json};
use uuid::Uuid;

use crate::remote::{Content, Wire};
use crate::table::{BREAKPOINTS, NO_REASONING};
use crate::{Message, Replay, Request, ToolCall, cache};

pub(crate) fn encode(wire: &Wire, request: &Request) -> Vec<u8> {
    let mut body =
        json!({"model": wire.model, "stream": true, "store": false, "prompt_cache_key": cache_key(request)});
    if !wire.known.has(NO_REASONING) {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    if let Some(effort) = &wire.reasoning {
        body["reasoning"] = json!({"effort": effort, "summary": "auto"});
    }
    if let Some(most) = request.controls.limit(wire.max_output) {
        // The least that the API takes.
        body["max_output_tokens"] = most.max(16).into();
    }
    if let Some(call) = &request.controls.must_call {
        body["tool_choice"] = call.for_responses();
    }
    if let Some(format) = &request.controls.json {
        body["text"] = json!({"format": format.for_responses()});
    }
    if !request.tools.is_empty() {
        // Strict mode would make every optional parameter a required one.
        let tool = |t: &crate::ToolSpec| json!({"type": "function", "name": t.name, "description": t.description, "parameters": t.object_schema(), "strict": false});
        body["tools"] = request.tools.iter().map(tool).collect();
        if request.controls.tools_off {
            body["tool_choice"] = "none".into();
        }
    }
    body["input"] = input(wire, request).into();
    wire.finish(&body)
}

/// The same for a whole conversation, so that its requests reach the machine that has it cached.
fn cache_key(request: &Request) -> Uuid {
    let opening = request.messages.iter().find(|message| matches!(message, Message::User { .. }));
    let prefix = Uuid::new_v5(&Uuid::NAMESPACE_OID, request.lasting_system().as_bytes());
    Uuid::new_v5(&prefix, opening.map_or("", Message::text).as_bytes())
}

fn input(wire: &Wire, request: &Request) -> Vec<Value> {
    let takes_marks = wire.known.has(BREAKPOINTS);
    // The end of the request is marked by the API itself, and of the others only a user's message can be.
    let marks = cache::marks(request, false);
    let is_user = |at: &usize| matches!(request.messages[*at], Message::User { .. });
    let marked_users: Vec<_> =
        marks.iter().take(2).filter_map(|mark| (0..=*mark).rev().find(is_user)).collect();

    let mut items = Vec::new();
    if !request.system.is_empty() {
        let mut content: Vec<_> =
            [request.lasting_system()].into_iter().chain(request.turn_system()).map(input_text).collect();
        mark(content.first_mut().filter(|_| takes_marks));
        items.push(json!({"type": "message", "role": "developer", "content": content}));
    }
    for (at, message) in request.messages.iter().enumerate() {
        match message {
            Message::System { text } => {
                items.push(json!({"type": "message", "role": "developer", "content": [input_text(text)]}));
            }
            Message::User { .. } => {
                let mut content: Vec<_> = wire.content(message).iter().map(input_part).collect();
                mark(content.last_mut().filter(|_| takes_marks && marked_users.contains(&at)));
                items.push(json!({"type": "message", "role": "user", "content": content}));
            }
            Message::Assistant { text, calls, replay } => {
                items.extend(assistant_items(text, calls, wire.replay(replay)));
            }
            Message::Tool { call_id, .. } => {
                let output: Value = match &wire.content(message)[..] {
                    [Content::Text(text)] => (**text).into(),
                    several => several.iter().map(input_part).collect(),
                };
                items.push(json!({"type": "function_call_output", "call_id": call_id, "output": output}));
            }
        }
    }
    items
}

/// Within a tool loop, the items go back as they came, reasoning and all.
fn assistant_items(text: &str, calls: &[ToolCall], replay: Option<&Replay>) -> Vec<Value> {
    let mut calls = calls.iter().map(|call| {
        json!({"type": "function_call", "call_id": call.id, "name": call.safe_name(), "arguments": call.safe_arguments()})
    });
    if let Some(items) = replay.and_then(|replay| replay.for_turn.as_array()) {
        let item = |item: &Value| {
            let mut item = item.clone();
            if item["type"] == "function_call" {
                item.as_object_mut()?.append(calls.next()?.as_object_mut()?);
            }
            Some(item)
        };
        return items.iter().filter_map(item).collect();
    }
    let mut message =
        json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]});
    if let Some(phase) = replay.and_then(|replay| replay.lasting.get("phase")) {
        message["phase"] = phase.clone();
    }
    Some(message).filter(|_| !text.is_empty()).into_iter().chain(calls).collect()
}

fn input_text(text: &str) -> Value {
    json!({"type": "input_text", "text": text})
}

fn input_part(content: &Content) -> Value {
    match content {
        Content::Text(text) => input_text(text),
        Content::Pdf(file) => {
            json!({"type": "input_file", "filename": file.name, "file_data": file.blob.data_url()})
        }
        Content::Image(image) => {
            let detail = image.detail.as_deref().unwrap_or("auto");
            json!({"type": "input_image", "image_url": image.url(), "detail": detail})
        }
    }
}

fn mark(part: Option<&mut Value>) {
    if let Some(part) = part {
        part["prompt_cache_breakpoint"] = json!({"mode": "explicit"});
    }
}

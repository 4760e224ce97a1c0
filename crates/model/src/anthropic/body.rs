use serde_json::{Value, json};

use crate::remote::{Content, Wire};
use crate::{Image, Message, Replay, Request, ToolCall, cache};

pub(crate) fn encode(wire: &Wire, request: &Request) -> Vec<u8> {
    let max_tokens = request.controls.limit(wire.max_output.or(Some(wire.known.max_output.max(8192))));
    let mut body = json!({"model": wire.model, "max_tokens": max_tokens, "stream": true});
    // The API refuses to both think and be made to call a tool.
    if let Some(call) = &request.controls.must_call {
        body["tool_choice"] = call.for_anthropic();
    } else if let Some(effort) = &wire.reasoning {
        body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
        body["output_config"] = json!({"effort": effort});
    }
    if let Some(format) = request.controls.json.as_ref().and_then(crate::JsonFormat::for_anthropic) {
        body["output_config"]["format"] = format;
    }
    if !request.tools.is_empty() {
        let tool = |t: &crate::ToolSpec| json!({"name": t.name, "description": t.description, "input_schema": t.object_schema()});
        body["tools"] = request.tools.iter().map(tool).collect();
        if request.controls.tools_off {
            body["tool_choice"] = json!({"type": "none"});
        }
    }
    let mut system = Vec::from_iter(text_block(request.lasting_system()));
    mark(&mut system);
    system.extend(request.turn_system().and_then(text_block));
    if !system.is_empty() {
        body["system"] = system.into();
    }
    body["messages"] = messages(wire, request).into();
    wire.finish(&body)
}

fn messages(wire: &Wire, request: &Request) -> Vec<Value> {
    let marks = cache::marks(request, true);
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    let mut instructions = None;
    for (at, message) in request.messages.iter().enumerate() {
        let (role, mut blocks) = match message {
            Message::System { text } => {
                instructions = text_block(text);
                continue;
            }
            Message::User { .. } => ("user", blocks(&wire.content(message))),
            Message::Assistant { text, calls, replay } => {
                ("assistant", assistant_blocks(text, calls, wire.replay(replay)))
            }
            Message::Tool { call_id, is_error, .. } => {
                let content: Value = match &wire.content(message)[..] {
                    [Content::Text(text)] => if text.is_empty() { "(empty)" } else { text }.into(),
                    several => blocks(several).into(),
                };
                (
                    "user",
                    vec![
                        json!({"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": is_error}),
                    ],
                )
            }
        };
        if marks.contains(&at) {
            mark(&mut blocks);
        }
        match turns.last_mut() {
            Some((last, earlier)) if *last == role => earlier.append(&mut blocks),
            _ if blocks.is_empty() => {}
            _ => turns.push((role, blocks)),
        }
        // The API takes a system message only after a user's.
        turns.extend(instructions.take().map(|block| ("system", vec![block])));
    }
    turns.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect()
}

/// Within a tool loop, the blocks go back as they came, thinking and all.
fn assistant_blocks(text: &str, calls: &[ToolCall], replay: Option<&Replay>) -> Vec<Value> {
    let mut uses = calls.iter().map(|call| {
        json!({"type": "tool_use", "id": call.id, "name": call.safe_name(), "input": call.parse_arguments().unwrap_or_default()})
    });
    let Some(blocks) = replay.and_then(|replay| replay.for_turn.as_array()) else {
        return text_block(text).into_iter().chain(uses).collect();
    };
    let block = |block: &Value| match block["type"].as_str() {
        Some("tool_use") => uses.next(),
        Some("text") => text_block(block["text"].as_str()?),
        _ => Some(block.clone()),
    };
    blocks.iter().filter_map(block).collect()
}

fn blocks(content: &[Content]) -> Vec<Value> {
    let block = |content: &Content| match content {
        Content::Text(text) => text_block(text),
        Content::Image(image) => Some(image_block(image)),
        Content::Pdf(file) => {
            let source =
                json!({"type": "base64", "media_type": file.blob.media_type, "data": file.blob.base64()});
            Some(json!({"type": "document", "source": source, "title": file.name}))
        }
    };
    content.iter().filter_map(block).collect()
}

/// The API refuses a blank one.
fn text_block(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}))
}

fn image_block(image: &Image) -> Value {
    let source = match image.sent() {
        Some(blob) => json!({"type": "base64", "media_type": blob.media_type, "data": blob.base64()}),
        None => json!({"type": "url", "url": image.url()}),
    };
    json!({"type": "image", "source": source})
}

fn mark(blocks: &mut [Value]) {
    if let Some(last) = blocks.last_mut() {
        last["cache_control"] = json!({"type": "ephemeral"});
    }
}

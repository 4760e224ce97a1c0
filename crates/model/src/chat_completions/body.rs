use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use crate::remote::Wire;
use crate::{Api, Image, JsonFormat, Message, MustCall, Replay, Request, ToolCall, ToolSpec, cache};

/// Stands between two of a user's messages, as many chat templates insist that the roles alternate.
const NO_REPLY: &str = "(no reply)";

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    stream_options: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<Value>,
    messages: Vec<WireMessage<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: &'a ToolSpec,
}

#[derive(Default, Serialize)]
struct WireMessage<'a> {
    role: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
    content: Option<Content<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_details: Option<&'a Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Call<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(&'a str),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text {
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<Value>,
    },
    ImageUrl {
        image_url: &'a Image,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: &'a str,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a Value>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: Cow<'a, str>,
    arguments: &'a str,
}

pub(crate) fn encode(wire: &Wire, request: &Request) -> Vec<u8> {
    // OpenRouter passes breakpoints on to Anthropic, which caches nothing without them.
    let marks =
        (wire.api == Api::OpenRouter && wire.model.contains("claude")).then(|| cache::marks(request, false));
    let content = |texts, images, is_marked| content(texts, images, marks.is_some(), is_marked);
    let plain =
        |role, text| WireMessage { role, content: Some(Content::Text(text)), ..WireMessage::default() };

    let mut messages = Vec::with_capacity(request.messages.len() + 1);
    if !request.system.is_empty() {
        let mut system = content(
            vec![if marks.is_some() { request.lasting_system() } else { &request.system }],
            &[],
            true,
        );
        if let Content::Parts(parts) = &mut system {
            parts.extend(request.turn_system().map(|text| Part::Text { text, cache_control: None }));
        }
        messages.push(WireMessage { content: Some(system), ..plain("system", "") });
    }
    for (at, message) in request.messages.iter().enumerate() {
        // Anthropic takes them in a row, and a stand-in would lie past the breakpoint.
        let awaits_reply =
            marks.is_none() && messages.last().is_some_and(|last| matches!(last.role, "user" | "tool"));
        if awaits_reply && matches!(message, Message::User { .. } | Message::System { .. }) {
            messages.push(plain("assistant", NO_REPLY));
        }
        let is_marked = marks.as_ref().is_some_and(|marks| marks.contains(&at));
        let (texts, images) = wire.user_parts(message);
        let content = Some(content(texts, images, is_marked));
        messages.push(match message {
            Message::System { .. } => WireMessage { content, ..plain("system", "") },
            Message::User { .. } => WireMessage { content, ..plain("user", "") },
            Message::Tool { call_id, .. } => {
                WireMessage { content, tool_call_id: Some(call_id), ..plain("tool", "") }
            }
            Message::Assistant { text, calls, replay } => WireMessage {
                content: content.filter(|_| !text.is_empty() || calls.is_empty()),
                ..assistant(wire.api, calls, wire.replay(replay))
            },
        });
    }
    wire.finish(&Body {
        model: &wire.model,
        stream: true,
        stream_options: json!({"include_usage": true}),
        max_tokens: request.controls.limit(wire.max_output),
        reasoning_effort: wire.reasoning.as_deref(),
        tools: request.tools.iter().map(|function| Tool { function }).collect(),
        tool_choice: request.controls.must_call.as_ref().map(MustCall::for_chat),
        response_format: request.controls.json.as_ref().map(JsonFormat::for_chat),
        messages,
    })
}

/// With `as_parts` a text has one form whether it is marked or not, so that the prefix doesn't move.
fn content<'a>(texts: Vec<&'a str>, images: &'a [Image], as_parts: bool, is_marked: bool) -> Content<'a> {
    if let ([text], [], false) = (&texts[..], images, as_parts) {
        return Content::Text(text);
    }
    let last = texts.len() - 1;
    let mark = |at| (as_parts && is_marked && at == last).then(|| json!({"type": "ephemeral"}));
    let texts = texts.into_iter().enumerate().map(|(at, text)| Part::Text { text, cache_control: mark(at) });
    Content::Parts(texts.chain(images.iter().map(|image_url| Part::ImageUrl { image_url })).collect())
}

fn assistant<'a>(api: Api, calls: &'a [ToolCall], replay: Option<&'a Replay>) -> WireMessage<'a> {
    let kept =
        |field: &str| replay.and_then(|replay| replay.lasting.get(field).or(replay.for_turn.get(field)));
    let call = |(at, call): (usize, &'a ToolCall)| Call {
        id: &call.id,
        function: Function { name: call.safe_name(), arguments: call.safe_arguments() },
        extra_content: kept("extra_content").and_then(|each| each.get(at)).filter(|extra| !extra.is_null()),
    };
    // DeepSeek refuses a tool call without the field, as one from another model would be.
    let required = (api == Api::DeepSeek && !calls.is_empty()).then_some("");
    WireMessage {
        role: "assistant",
        reasoning_content: kept("reasoning_content").and_then(Value::as_str).or(required),
        reasoning: kept("reasoning").and_then(Value::as_str),
        reasoning_details: kept("reasoning_details"),
        tool_calls: calls.iter().enumerate().map(call).collect(),
        ..WireMessage::default()
    }
}

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use crate::remote::{Content, Wire};
use crate::{Api, JsonFormat, Message, MustCall, Replay, Request, ToolCall, ToolSpec, cache};

/// Stands between two of a user's messages, as many chat templates insist that the roles alternate.
const NO_REPLY: &str = "(no reply)";
/// A tool's result can hold only text, so its images follow in a user's message that starts with this.
const TOOL_IMAGES: &str = "These are the images that the tools gave.";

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
    content: Option<WireContent<'a>>,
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
enum WireContent<'a> {
    Text(Cow<'a, str>),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text {
        text: Cow<'a, str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<Value>,
    },
    ImageUrl {
        image_url: ImageUrl<'a>,
    },
    File {
        file: Value,
    },
}

#[derive(Serialize)]
struct ImageUrl<'a> {
    url: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<&'a str>,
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
    let controls = &request.controls;
    // Ollama ignores `tool_choice`, so the only way to switch its tools off is to leave them out.
    let tools = if controls.tools_off && wire.api == Api::Ollama { &[][..] } else { &request.tools };
    let no_call = (controls.tools_off && !tools.is_empty()).then(|| "none".into());
    wire.finish(&Body {
        model: &wire.model,
        stream: true,
        stream_options: json!({"include_usage": true}),
        max_tokens: controls.limit(wire.max_output),
        reasoning_effort: wire.reasoning.as_deref(),
        tools: tools.iter().map(|function| Tool { function }).collect(),
        tool_choice: no_call.or_else(|| controls.must_call.as_ref().map(MustCall::for_chat)),
        response_format: controls.json.as_ref().map(JsonFormat::for_chat),
        messages: messages(wire, request),
    })
}

fn messages<'a>(wire: &Wire, request: &'a Request) -> Vec<WireMessage<'a>> {
    // OpenRouter passes breakpoints on to Anthropic, which caches nothing without them.
    let marks =
        (wire.api == Api::OpenRouter && wire.model.contains("claude")).then(|| cache::marks(request, false));
    let with = |role, parts, is_marked| WireMessage {
        role,
        content: Some(content(parts, marks.is_some(), is_marked)),
        ..WireMessage::default()
    };
    let text = |text: &'a str| vec![Content::Text(text.into())];
    let add = |messages: &mut Vec<WireMessage<'a>>, message: WireMessage<'a>| {
        // Anthropic takes them in a row, and a stand-in would lie past the breakpoint.
        let awaits_reply =
            marks.is_none() && messages.last().is_some_and(|last| matches!(last.role, "user" | "tool"));
        if awaits_reply && matches!(message.role, "user" | "system") {
            messages.push(with("assistant", text(NO_REPLY), false));
        }
        messages.push(message);
    };

    let mut messages = Vec::with_capacity(request.messages.len() + 1);
    if !request.system.is_empty() {
        let lasting = if marks.is_some() { request.lasting_system() } else { &request.system };
        let mut system = with("system", text(lasting), true);
        if let Some(WireContent::Parts(parts)) = &mut system.content {
            let turn_text = request.turn_system();
            parts.extend(turn_text.map(|text| Part::Text { text: text.into(), cache_control: None }));
        }
        messages.push(system);
    }
    let mut tool_images = Vec::new();
    for (at, message) in request.messages.iter().enumerate() {
        let is_marked = marks.as_ref().is_some_and(|marks| marks.contains(&at));
        let mut parts = wire.content(message);
        let message = match message {
            Message::System { .. } => with("system", parts, is_marked),
            Message::User { .. } => with("user", parts, is_marked),
            Message::Tool { call_id, .. } => {
                tool_images.extend(parts.extract_if(.., |part| matches!(part, Content::Image(_))));
                // Several servers take only a plain string here.
                if parts.len() > 1 {
                    let texts: Vec<_> = parts.iter().filter_map(Content::text).collect();
                    parts = vec![Content::Text(texts.join("\n\n").into())];
                }
                WireMessage { tool_call_id: Some(call_id), ..with("tool", parts, is_marked) }
            }
            Message::Assistant { text, calls, replay } => WireMessage {
                content: with("", parts, is_marked).content.filter(|_| !text.is_empty() || calls.is_empty()),
                ..assistant(wire.api, calls, wire.replay(replay))
            },
        };
        add(&mut messages, message);
        if !tool_images.is_empty() && !matches!(request.messages.get(at + 1), Some(Message::Tool { .. })) {
            let parts = text(TOOL_IMAGES).into_iter().chain(tool_images.drain(..)).collect();
            add(&mut messages, with("user", parts, false));
        }
    }
    messages
}

/// With `as_parts` a text has one form whether it is marked or not, so that the prefix doesn't move.
fn content(mut parts: Vec<Content>, as_parts: bool, is_marked: bool) -> WireContent {
    if let ([Content::Text(text)], false) = (&mut parts[..], as_parts) {
        return WireContent::Text(std::mem::take(text));
    }
    let last_text = parts.iter().rposition(|part| matches!(part, Content::Text(_)));
    let mark = |at| (as_parts && is_marked && Some(at) == last_text).then(|| json!({"type": "ephemeral"}));
    let parts = parts.into_iter().enumerate().map(|(at, part)| match part {
        Content::Text(text) => Part::Text { text, cache_control: mark(at) },
        Content::Pdf(file) => {
            Part::File { file: json!({"filename": file.name, "file_data": file.blob.data_url()}) }
        }
        Content::Image(image) => {
            Part::ImageUrl { image_url: ImageUrl { url: image.url(), detail: image.detail.as_deref() } }
        }
    });
    WireContent::Parts(parts.collect())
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

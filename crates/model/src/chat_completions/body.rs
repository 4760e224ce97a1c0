use serde::Serialize;

use crate::{Image, Message, Profile, Request, ToolCall, ToolSpec};

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    stream_options: StreamOptions,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    messages: Vec<WireMessage<'a>>,
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: &'a ToolSpec,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
enum WireMessage<'a> {
    System {
        content: &'a str,
    },
    User {
        content: Content<'a>,
    },
    Assistant {
        content: Option<&'a str>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Call<'a>>,
    },
    Tool {
        tool_call_id: &'a str,
        content: &'a str,
    },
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
    Text { text: &'a str },
    ImageUrl { image_url: &'a Image },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: &'a str,
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: &'a str,
}

pub(super) fn encode(profile: &Profile, request: &Request) -> Vec<u8> {
    let system = (!request.system.is_empty()).then_some(WireMessage::System { content: &request.system });
    let body = Body {
        model: &profile.name,
        stream: true,
        stream_options: StreamOptions { include_usage: true },
        tools: request.tools.iter().map(|function| Tool { function }).collect(),
        messages: system.into_iter().chain(request.messages.iter().map(message)).collect(),
    };
    serde_json::to_vec(&body).expect("a request is plain data")
}

fn message(message: &Message) -> WireMessage<'_> {
    match message {
        Message::System { text } => WireMessage::System { content: text },
        Message::User { preface, text, images } if preface.is_empty() && images.is_empty() => {
            WireMessage::User { content: Content::Text(text) }
        }
        Message::User { preface, text, images } => {
            let texts = preface.iter().chain([text]).map(|text| Part::Text { text });
            let images = images.iter().map(|image_url| Part::ImageUrl { image_url });
            WireMessage::User { content: Content::Parts(texts.chain(images).collect()) }
        }
        Message::Assistant { text, calls } => WireMessage::Assistant {
            content: (!text.is_empty() || calls.is_empty()).then_some(text),
            tool_calls: calls.iter().map(call).collect(),
        },
        Message::Tool { call_id, text, .. } => WireMessage::Tool { tool_call_id: call_id, content: text },
    }
}

fn call(call: &ToolCall) -> Call<'_> {
    // Servers parse past arguments for their template, so one bad call would fail every later turn.
    let is_object = !call.arguments.trim().is_empty() && call.parse_arguments().is_ok();
    let arguments = if is_object { &call.arguments } else { "{}" };
    Call { id: &call.id, function: Function { name: &call.name, arguments } }
}

//! The frames that the server sends. The protocol repeats many fields inside `data`.

use axum::extract::ws::Message;
use jiff::Timestamp;
use knowhow::{Answer, Error, Event, Outcome};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use uuid::Uuid;

use super::directive::Directive;
use super::replies::Reply;

const CANCELLED: u16 = 499;

/// A frame from the server.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Event")]
pub(super) struct Frame<'a> {
    #[serde(flatten)]
    body: Body<'a>,
    /// Of the frame that this one answers. A turn that was given none has one made for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    request_id: Option<&'a str>,
    /// Milliseconds since 1970.
    timestamp: i64,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Body<'a> {
    /// Answers an action: 200, or 202 for a turn that has begun.
    ImmediateResponse {
        status: u16,
        data: Reply,
    },
    /// More of the reply.
    StreamToken {
        token: &'a str,
        data: Data<'a, Token<'a>>,
    },
    /// More of the model's thinking.
    StreamReasoning {
        token: &'a str,
        data: Data<'a, Token<'a>>,
    },
    /// A tool call, its progress or its result.
    StreamChunk {
        node: &'a str,
        data: Data<'a, Chunk<'a>>,
    },
    /// The turn waits for `confirm_tool_action`.
    WriteConfirmationRequired {
        data: Data<'a, Question<'a>>,
    },
    /// Ends a turn whose reply is stored.
    EventualResponse {
        status: u16,
        data: Data<'a, Ending<'a>>,
    },
    /// Ends a turn that was cancelled.
    Cancelled {
        status: u16,
        data: Data<'a, Status>,
    },
    /// Refuses an action, or ends a turn that failed.
    Error {
        error: Cause<'a>,
        data: Data<'a, Failure<'a>>,
    },
    /// Comes every 30 seconds during a turn.
    Keepalive {
        data: Data<'a, Nothing>,
    },
    Pong {
        data: Pong,
    },
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
struct Data<'a, T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    request_id: Option<&'a str>,
    #[serde(flatten)]
    rest: T,
}

#[derive(Serialize, JsonSchema)]
struct Token<'a> {
    token: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct Chunk<'a> {
    node: &'a str,
    state: State<'a>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct State<'a> {
    raw_response: ToolStep<'a>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
#[expect(clippy::enum_variant_names, reason = "they are the names on the wire")]
enum ToolStep<'a> {
    ToolCall { id: &'a str, name: &'a str, arguments: Value },
    ToolProgress { id: &'a str, name: &'a str, text: &'a str },
    ToolResult { id: &'a str, name: &'a str, is_error: bool, result: &'a str },
}

#[derive(Serialize, JsonSchema)]
struct Question<'a> {
    data: PendingCall<'a>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PendingCall<'a> {
    /// The tool's name.
    tool_id: &'a str,
    action_description: String,
}

#[derive(Serialize, JsonSchema)]
struct Ending<'a> {
    status: u16,
    data: Final<'a>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Final<'a> {
    message_id: Uuid,
    response: Response<'a>,
    needs_escalation: bool,
    /// Absent if the model reported none.
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Usage>,
    /// Absent if no file was delivered.
    #[serde(skip_serializing_if = "Option::is_none")]
    directive: Option<Directive>,
}

/// Only `responseParts` means anything: the protocol requires the rest, which is constant.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    #[serde(rename = "responseParts")]
    parts: &'a [String],
    customer_happiness_score: f32,
    needs_satisfaction_score: f32,
    request_summary: &'static str,
    resolution_status: &'static str,
    suggested_next_actions: [&'static str; 0],
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Usage {
    prompt_tokens: u64,
    completion_tokens: u64,
    #[serde(rename = "costUsd", skip_serializing_if = "Option::is_none")]
    cost: Option<f64>,
}

#[derive(Serialize, JsonSchema)]
struct Status {
    status: u16,
}

#[derive(Serialize, JsonSchema)]
struct Failure<'a> {
    error: Cause<'a>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
struct Cause<'a> {
    #[schemars(with = "String")]
    code: knowhow::Code,
    message: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct Nothing {}

#[derive(Serialize, JsonSchema)]
struct Pong {
    timestamp: i64,
}

fn encode(request_id: Option<&str>, body: Body) -> Message {
    let frame = Frame { body, request_id, timestamp: Timestamp::now().as_millisecond() };
    Message::text(serde_json::to_string(&frame).expect("a frame is plain data"))
}

pub(super) fn reply(request_id: Option<&str>, data: Reply) -> Message {
    let status = if matches!(data, Reply::Accepted {}) { 202 } else { 200 };
    encode(request_id, Body::ImmediateResponse { status, data })
}

pub(super) fn error(request_id: Option<&str>, error: &Error) -> Message {
    let error = Cause { code: error.code, message: &error.message };
    encode(request_id, Body::Error { error, data: Data { request_id, rest: Failure { error } } })
}

pub(super) fn pong(request_id: Option<&str>) -> Message {
    encode(request_id, Body::Pong { data: Pong { timestamp: Timestamp::now().as_millisecond() } })
}

pub(super) fn keepalive(request_id: &str) -> Message {
    let request_id = Some(request_id);
    encode(request_id, Body::Keepalive { data: Data { request_id, rest: Nothing {} } })
}

pub(super) fn of_turn(request_id: &str, event: &Event, directive: Option<Directive>) -> Message {
    let request_id = Some(request_id);
    let chunk = |node, raw_response| Body::StreamChunk {
        node,
        data: Data { request_id, rest: Chunk { node, state: State { raw_response } } },
    };
    let body = match event {
        Event::Text(token) => Body::StreamToken { token, data: Data { request_id, rest: Token { token } } },
        Event::Reasoning(token) => {
            Body::StreamReasoning { token, data: Data { request_id, rest: Token { token } } }
        }
        Event::Confirm(question) => {
            let data =
                PendingCall { tool_id: &question.call.name, action_description: question.description() };
            Body::WriteConfirmationRequired { data: Data { request_id, rest: Question { data } } }
        }
        Event::ToolCall(call) => {
            let arguments = call.shown_arguments();
            chunk(&call.name, ToolStep::ToolCall { id: &call.id, name: &call.name, arguments })
        }
        Event::Progress(knowhow::Progress { call_id, name, text }) => {
            chunk(name, ToolStep::ToolProgress { id: call_id, name, text })
        }
        Event::ToolResult(knowhow::ToolResult { call_id, name, text, is_error, .. }) => {
            chunk(name, ToolStep::ToolResult { id: call_id, name, is_error: *is_error, result: text })
        }
        Event::Delivered(_) => unreachable!("files go in the last frame"),
        Event::Ended(Outcome::Answered(answer)) => Body::EventualResponse {
            status: 200,
            data: Data { request_id, rest: Ending { status: 200, data: Final::of(answer, directive) } },
        },
        Event::Ended(Outcome::Cancelled) => Body::Cancelled {
            status: CANCELLED,
            data: Data { request_id, rest: Status { status: CANCELLED } },
        },
        Event::Ended(Outcome::Failed(cause)) => return error(request_id, &cause.clone().into()),
    };
    encode(request_id, body)
}

impl<'a> Final<'a> {
    fn of(answer: &'a Answer, directive: Option<Directive>) -> Self {
        let response = Response {
            parts: &answer.parts,
            customer_happiness_score: 0.5,
            needs_satisfaction_score: 0.5,
            request_summary: "",
            resolution_status: "in_progress",
            suggested_next_actions: [],
        };
        let usage = Usage {
            prompt_tokens: answer.usage.input,
            completion_tokens: answer.usage.output,
            cost: answer.usage.cost_usd,
        };
        let usage = (usage.prompt_tokens > 0 || usage.completion_tokens > 0).then_some(usage);
        Self { message_id: answer.message_id, response, needs_escalation: false, usage, directive }
    }
}

//! A turn over HTTP: as one JSON answer, or as server-sent events.

use axum::http::HeaderMap;
use axum::http::header::ACCEPT;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, NoContent, Response};
use axum::{Extension, Json};
use futures_util::stream;
use knowhow::model::{Part, Usage};
use knowhow::{
    Attachment, Error, Event, Page, PageRequest, Permission, Preview, Question, Seat, SentPrompt, Turn,
    TurnRecord, Uuid, answer_of,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Answer;
use super::extract::{As, JsonBody, Path, Query};
use super::openapi::{Api, Describe, Schemas};
use crate::TurnRequest;

const EVENTS: &str = "text/event-stream";

#[rustfmt::skip]
pub(super) fn add_to(api: &mut Api) {
    api.add("turn.run", "POST /conversations/{id}/turns", "Run a turn; with `stream`, as server-sent events", run);
    api.add("turn.list", "GET /conversations/{id}/turns", "Its turns with their usage, newest first", list);
    api.add("turn.prompt", "GET /conversations/{id}/turns/{turn}/prompt", "A turn's prompt, section by section", prompt);
    api.add("turn.usage", "GET /conversations/{id}/usage", "The usage of all its turns", usage);
    api.add("turn.follow", "GET /conversations/{id}/events", "The running turn's events, from the first", follow);
    api.add("turn.confirm", "POST /conversations/{id}/confirm", "Approve or refuse the waiting tool call", confirm);
    api.add("turn.cancel", "POST /conversations/{id}/cancel", "Stop the running turn, if there is one", cancel);
}

/// A turn's reply.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TurnAnswer {
    /// The turn's id.
    pub turn_id: Uuid,
    /// The id of its last message.
    pub message_id: Uuid,
    /// All that the agent said.
    pub text: String,
    /// What its tools delivered. `conversation.attachment` has the bytes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<Attachment>,
    /// Summed over the turn's model calls.
    pub usage: Usage,
}

/// The `data` of a server-sent event, whose name is the `type`. `answer` or `error` is the last.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[expect(missing_docs, reason = "the fields are named for what they are")]
pub enum TurnEvent {
    /// More of the reply.
    Text { text: String },
    /// More of the model's thinking.
    Reasoning { text: String },
    /// The turn waits for `turn.confirm` before it runs this call. Show the user its `preview`.
    Confirm { id: String, name: String, arguments: Value, preview: Preview },
    /// The agent calls a tool.
    ToolCall { id: String, name: String, arguments: Value },
    /// More of what the running tool has to show.
    ToolProgress { id: String, name: String, text: String },
    /// What the tool gave. `conversation.attachment` has the bytes of its images and files.
    ToolResult {
        id: String,
        name: String,
        text: String,
        is_error: bool,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attachments: Vec<Attachment>,
    },
    /// The files that go with the reply. They come just before the end, however the turn ends.
    Files { files: Vec<Attachment> },
    /// The reply is stored.
    Answer(TurnAnswer),
    /// The turn failed, or was cancelled.
    Error { error: Error },
}

impl From<knowhow::Answer> for TurnAnswer {
    fn from(answer: knowhow::Answer) -> Self {
        Self {
            turn_id: answer.turn_id,
            message_id: answer.message_id,
            text: answer.text(),
            files: answer.files.into_iter().map(Into::into).collect(),
            usage: answer.usage,
        }
    }
}

impl From<Event> for TurnEvent {
    fn from(event: Event) -> Self {
        match event {
            Event::Text(text) => Self::Text { text },
            Event::Reasoning(text) => Self::Reasoning { text },
            Event::Confirm(Question { call, preview }) => {
                Self::Confirm { preview, arguments: call.shown_arguments(), id: call.id, name: call.name }
            }
            Event::ToolCall(call) => {
                Self::ToolCall { arguments: call.shown_arguments(), id: call.id, name: call.name }
            }
            Event::Progress(knowhow::Progress { call_id, name, text }) => {
                Self::ToolProgress { id: call_id, name, text }
            }
            Event::ToolResult(knowhow::ToolResult { call_id, name, text, is_error, parts, .. }) => {
                let attachments = parts.iter().filter_map(Part::as_file).map(Into::into).collect();
                Self::ToolResult { id: call_id, name, text, is_error, attachments }
            }
            Event::Delivered(files) => Self::Files { files: files.into_iter().map(Into::into).collect() },
            Event::Ended(outcome) => answer_of(outcome)
                .map_or_else(|error| Self::Error { error }, |answer| Self::Answer(answer.into())),
        }
    }
}

/// A turn's events, or else an answer of another kind.
enum EventsOr<T> {
    /// One who only follows holds a seat. One who started the turn is counted by that.
    Events(Turn, Option<Seat>),
    Other(T),
}

impl<T: Describe> Describe for EventsOr<T> {
    fn describe(operation: &mut Value, schemas: &mut Schemas) {
        T::describe(operation, schemas);
        let data = json!({"type": "string", "contentMediaType": "application/json", "contentSchema": schemas.response::<TurnEvent>()});
        operation["responses"]["200"]["description"] = "The turn".into();
        operation["responses"]["200"]["content"][EVENTS]["x-itemSchema"] =
            json!({"type": "object", "properties": {"data": data}});
    }
}

impl<T: IntoResponse> IntoResponse for EventsOr<T> {
    fn into_response(self) -> Response {
        let next = async |(mut turn, seat): (Turn, Option<Seat>)| {
            let data = json!(TurnEvent::from(turn.next().await?));
            Some((sse::Event::default().event(data["type"].as_str()?).json_data(&data), (turn, seat)))
        };
        match self {
            Self::Events(turn, seat) => {
                Sse::new(stream::unfold((turn, seat), next)).keep_alive(KeepAlive::new()).into_response()
            }
            Self::Other(other) => other.into_response(),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Decision {
    approved: bool,
    /// The `id` of the `confirm` event. With it, a late answer can't approve another call.
    id: Option<String>,
}

async fn run(
    Extension(me): As,
    Path(id): Path<Uuid>,
    headers: HeaderMap,
    body: JsonBody<TurnRequest>,
) -> Answer<EventsOr<Json<TurnAnswer>>> {
    let request = body.read(Permission::Conversation(id)).await?;
    let streams =
        request.stream.unwrap_or_else(|| headers.get(ACCEPT).is_some_and(|accepted| accepted == EVENTS));
    let turn = me.send(id, request.into_input()).await?;
    Ok(if streams {
        EventsOr::Events(turn, None)
    } else {
        EventsOr::Other(Json(answer_of(turn.finish().await)?.into()))
    })
}

async fn list(
    Extension(me): As,
    Path(id): Path<Uuid>,
    Query(page): Query<PageRequest>,
) -> Answer<Json<Page<TurnRecord>>> {
    Ok(Json(me.turns(id, &page).await?))
}

async fn prompt(Extension(me): As, Path((id, turn)): Path<(Uuid, Uuid)>) -> Answer<Json<SentPrompt>> {
    Ok(Json(me.prompt(id, turn).await?))
}

async fn usage(Extension(me): As, Path(id): Path<Uuid>) -> Answer<Json<Usage>> {
    Ok(Json(me.usage(id).await?))
}

async fn follow(Extension(me): As, Path(id): Path<Uuid>) -> Answer<EventsOr<NoContent>> {
    let seat = me.seat()?;
    Ok(me
        .running_turn(id)
        .await?
        .map_or(EventsOr::Other(NoContent), |turn| EventsOr::Events(turn, Some(seat))))
}

async fn confirm(Extension(me): As, Path(id): Path<Uuid>, body: JsonBody<Decision>) -> Answer<NoContent> {
    let decision = body.read(Permission::Conversation(id)).await?;
    Ok(me.confirm(id, decision.id.as_deref(), decision.approved).await.map(|_| NoContent)?)
}

async fn cancel(Extension(me): As, Path(id): Path<Uuid>) -> Answer<NoContent> {
    if let Some(turn) = me.running_turn(id).await? {
        turn.cancel();
        turn.finish().await;
    }
    Ok(NoContent)
}

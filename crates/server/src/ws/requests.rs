//! The frames that clients send.

use knowhow::{Code, Error, PageRequest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::TurnRequest;
use crate::json::{self, into_typed};

/// It is repeated in every event of a turn.
const REQUEST_ID_BYTES: usize = 256;

/// A frame from a client. Fields that aren't named here are ignored.
#[derive(JsonSchema)]
#[serde(rename = "Action", rename_all = "camelCase")]
pub(super) struct Request {
    /// Comes back in every event that answers this frame.
    #[schemars(length(max = REQUEST_ID_BYTES))]
    pub(super) request_id: Option<String>,
    #[serde(flatten)]
    #[schemars(with = "Action")]
    pub(super) action: Result<Action, Error>,
}

#[derive(JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case")]
pub(super) enum Action {
    CreateConversationSession(CreateSession),
    SendMessage(SendMessage),
    GetSession(GetSession),
    GetConversationMessages(GetMessages),
    ListConversations(ListConversations),
    #[serde(rename = "confirm_tool_action")]
    Confirm(Confirm),
    Cancel(Cancel),
    Ping,
}

/// Opens a session on a new conversation, or on an earlier one.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct CreateSession {
    /// An agent's name or id. An unknown one gets the default agent.
    pub(super) agent_id: Option<String>,
    /// A conversation to resume.
    pub(super) conversation_id: Option<String>,
    pub(super) metadata: Option<Metadata>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Metadata {
    /// A new conversation's space, by name or id.
    pub(super) space: Option<String>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct SendMessage {
    pub(super) session_id: String,
    #[serde(flatten)]
    pub(super) turn: TurnRequest,
}

/// Describes a session. If it has a turn in progress, that turn's events follow, from the first.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct GetSession {
    pub(super) session_id: String,
}

/// Gives a page of messages, the newest first.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct GetMessages {
    pub(super) session_id: String,
    /// 50 if absent, and never over 100.
    limit: Option<usize>,
    /// The `nextCursor` of the page before. The Python client sends it as `before`.
    #[serde(alias = "before")]
    cursor: Option<String>,
}

impl GetMessages {
    pub(super) fn page(&self) -> PageRequest {
        PageRequest { cursor: self.cursor.clone(), limit: self.limit.map(|limit| limit.min(100)) }
    }
}

/// Gives a page of the caller's conversations, the latest first.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ListConversations {
    /// 50 if absent, and never over 200.
    limit: Option<usize>,
    /// The `nextCursor` of the page before.
    cursor: Option<String>,
    /// Text to look for in the title and the start of the first message.
    pub(super) query: Option<String>,
}

impl ListConversations {
    pub(super) fn page(&self) -> PageRequest {
        PageRequest { cursor: self.cursor.clone(), limit: self.limit.map(|limit| limit.min(200)) }
    }
}

/// Answers `write_confirmation_required`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Confirm {
    pub(super) session_id: String,
    pub(super) approved: bool,
}

/// Stops the turn with this `requestId`, or else the session's. With no such turn, nothing is sent.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Cancel {
    pub(super) session_id: Option<String>,
}

impl Request {
    /// Keeps the request id of a frame that is otherwise wrong, so that the client can place the error.
    pub(super) fn parse(text: &str) -> Self {
        let refuse = |message: String| Self { request_id: None, action: Err(Error::invalid(message)) };
        let mut frame = match json::parse(text.as_bytes(), json::VALUES) {
            Ok(Value::Object(frame)) => frame,
            Ok(_) => return refuse("A frame is a JSON object.".into()),
            Err(error) if error.is_data() => {
                return Self {
                    request_id: request_id_of(text),
                    ..refuse(format!("The frame is refused: {error}."))
                };
            }
            Err(error) => return refuse(format!("The frame isn't JSON: {error}.")),
        };
        let request_id = match frame.swap_remove("requestId") {
            None | Some(Value::Null) => None,
            Some(Value::String(id)) if id.len() <= REQUEST_ID_BYTES => Some(id),
            Some(_) => return refuse("`requestId` is a string of at most 256 bytes.".into()),
        };
        Self { request_id, action: Action::parse(frame) }
    }
}

impl Action {
    /// By hand, as serde's tagged enums and flattened fields can't say which field is wrong.
    fn parse(mut frame: Map<String, Value>) -> Result<Self, Error> {
        let Some(Value::String(action)) = frame.swap_remove("action") else {
            return Err(Error::invalid("A frame needs an `action`, as a string."));
        };
        match action.as_str() {
            "create_conversation_session" => into_typed(frame).map(Self::CreateConversationSession),
            "send_message" => {
                let GetSession { session_id } =
                    into_typed(frame.swap_remove_entry("sessionId").into_iter().collect())?;
                Ok(Self::SendMessage(SendMessage { session_id, turn: into_typed(frame)? }))
            }
            "get_session" => into_typed(frame).map(Self::GetSession),
            "get_conversation_messages" => into_typed(frame).map(Self::GetConversationMessages),
            "list_conversations" => into_typed(frame).map(Self::ListConversations),
            "confirm_tool_action" => into_typed(frame).map(Self::Confirm),
            "cancel" => into_typed(frame).map(Self::Cancel),
            "ping" => Ok(Self::Ping),
            _ => Err(Error::new(Code::UnsupportedAction, format!("There is no action \"{action:.64}\"."))),
        }
    }
}

/// Reads only the id of a frame that is too large to parse.
fn request_id_of(text: &str) -> Option<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Frame {
        request_id: String,
    }
    let id = serde_json::from_str::<Frame>(text).ok()?.request_id;
    (id.len() <= REQUEST_ID_BYTES).then_some(id)
}

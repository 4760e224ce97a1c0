//! The frames that clients send.

use knowhow::model::Image;
use knowhow::{Code, Error, PageRequest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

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

/// Starts a turn.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct SendMessage {
    pub(super) session_id: String,
    /// At most 1 MiB. It is stored exactly as it is.
    pub(super) message: String,
    /// A skill for this turn only. One that doesn't resolve refuses the turn; a blank one is none.
    pub(super) skill: Option<String>,
    /// Who answers this turn, if not the session's agent.
    pub(super) agent: Option<String>,
    /// One of the configured models.
    pub(super) model: Option<String>,
    /// With false, no tokens or chunks are sent.
    pub(super) stream: Option<bool>,
    /// Entries of `{url, detail?}`, with an https or base64 data URL. A malformed one is dropped.
    #[serde(default)]
    images: Value,
    /// Not supported: any entry refuses the turn.
    pub(super) files: Option<Vec<Value>>,
}

impl SendMessage {
    pub(super) fn images(&self) -> Vec<Image> {
        let image = |entry: &Value| {
            let detail = if entry["detail"].is_null() { None } else { Some(entry["detail"].as_str()?) };
            Image::new(entry["url"].as_str()?, detail)
        };
        self.images.as_array().into_iter().flatten().filter_map(image).collect()
    }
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
        let mut frame: Map<String, Value> = match serde_json::from_str(text) {
            Ok(frame) => frame,
            Err(error) if error.is_data() => return refuse("A frame is a JSON object.".into()),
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
    /// By hand, as serde's tagged enums can't say which field is wrong.
    fn parse(mut frame: Map<String, Value>) -> Result<Self, Error> {
        let Some(Value::String(action)) = frame.swap_remove("action") else {
            return Err(Error::invalid("A frame needs an `action`, as a string."));
        };
        match action.as_str() {
            "create_conversation_session" => fields(frame).map(Self::CreateConversationSession),
            "send_message" => fields(frame).map(Self::SendMessage),
            "get_session" => fields(frame).map(Self::GetSession),
            "get_conversation_messages" => fields(frame).map(Self::GetConversationMessages),
            "list_conversations" => fields(frame).map(Self::ListConversations),
            "confirm_tool_action" => fields(frame).map(Self::Confirm),
            "cancel" => fields(frame).map(Self::Cancel),
            "ping" => Ok(Self::Ping),
            _ => Err(Error::new(Code::UnsupportedAction, format!("There is no action \"{action:.64}\"."))),
        }
    }
}

fn fields<T: DeserializeOwned>(frame: Map<String, Value>) -> Result<T, Error> {
    serde_path_to_error::deserialize(frame)
        .map_err(|error| Error::invalid(format!("{:.300}", error.to_string())))
}

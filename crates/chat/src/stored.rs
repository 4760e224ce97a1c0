//! The form in which a message is stored.

use jiff::Timestamp;
use knowhow_model::{File, Message, Part, Replay, ToolCall};
use knowhow_store::{MessageRow, NewMessage, Role, StoreError};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::Citation;

/// What a stored message has besides its text.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Detail {
    /// Those that follow the text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) parts: Vec<Part>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) replay: Option<Replay>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) call_id: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_error: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) sources: Vec<Citation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) refused: Option<Refused>,
    /// The model that refused the images. Another may take them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) refused_by: Option<String>,
}

/// What a model's server wouldn't take of one turn. It is left out from then on, or every later turn would fail too.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Refused {
    Images,
    Message,
}

impl Detail {
    pub(crate) fn files(&self) -> Vec<File> {
        self.parts.iter().filter_map(Part::as_file).collect()
    }

    pub(crate) fn of(row: &MessageRow) -> Result<Self, StoreError> {
        let detail = row.detail.as_deref().map_or(Ok(Self::default()), serde_json::from_str);
        detail.map_err(|error| StoreError::Database(format!("message {} can't be read: {error}", row.id)))
    }

    /// The message with this detail, and `message`'s own added to it.
    pub(crate) fn with(self, message: Message, agent: &str, turn_id: Uuid) -> NewMessage {
        let split = |mut parts: Vec<Part>| match parts.first_mut() {
            Some(Part::Text(text)) => (std::mem::take(text), parts.split_off(1)),
            _ => (String::new(), parts),
        };
        let (role, text, detail) = match message {
            Message::User { parts, .. } => {
                let (text, parts) = split(parts);
                (Role::User, text, Self { parts, ..self })
            }
            Message::Assistant { text, calls, replay } => {
                let replay = Some(replay).filter(|replay| !replay.lasting.is_null());
                (Role::Assistant, text, Self { calls, replay, ..self })
            }
            Message::Tool { call_id, parts, is_error } => {
                let (text, parts) = split(parts);
                (Role::Tool, text, Self { parts, call_id, is_error, ..self })
            }
            Message::System { .. } => unreachable!("a turn's instructions are never stored"),
        };
        let blobs = detail.parts.iter().flat_map(Part::blobs);
        let blobs = blobs.map(|blob| (blob.digest.clone(), blob.bytes.clone())).collect();
        let row = MessageRow {
            position: 0,
            id: Uuid::now_v7(),
            turn_id,
            role,
            agent: agent.to_owned(),
            created_at: Timestamp::now(),
            source: detail.sources.first().filter(|_| !detail.is_error).map(|source| source.id.clone()),
            unfinished: false,
            detail: (detail != Self::default())
                .then(|| serde_json::to_string(&detail).expect("it is plain data")),
            text,
        };
        NewMessage {
            row,
            blobs,
            skills: detail.sources.iter().filter_map(|source| source.id.stored()).collect(),
        }
    }
}

/// A stored message's text, and then the rest.
pub(crate) fn all_parts(text: String, rest: Vec<Part>) -> Vec<Part> {
    [Part::Text(text)].into_iter().chain(rest).collect()
}

//! Messages as they are stored, and as one agent is shown them.

use jiff::Timestamp;
use knowhow_model::{Image, Message, ToolCall};
use knowhow_store::{MessageRow, Role, StoreError};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::fenced;

const NO_RESULT: &str = "The turn ended before this call gave a result. It may or may not have run.";

/// What a stored message has besides its text.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Detail {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    images: Vec<Image>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "String::is_empty")]
    call_id: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_error: bool,
}

pub(crate) fn to_row(message: Message, agent: &str, turn_id: Uuid) -> MessageRow {
    let none = Detail::default();
    let (role, text, detail) = match message {
        Message::User { text, images, .. } => (Role::User, text, Detail { images, ..none }),
        Message::Assistant { text, calls } => (Role::Assistant, text, Detail { calls, ..none }),
        Message::Tool { call_id, text, is_error } => (Role::Tool, text, Detail { call_id, is_error, ..none }),
        Message::System { .. } => unreachable!("a turn's instructions are never stored"),
    };
    let detail =
        (detail != Detail::default()).then(|| serde_json::to_string(&detail).expect("it is plain data"));
    let (id, created_at) = (Uuid::now_v7(), Timestamp::now());
    MessageRow {
        position: 0,
        id,
        turn_id,
        role,
        agent: agent.to_owned(),
        created_at,
        source: None,
        detail,
        text,
    }
}

/// The conversation as `agent` sees it: its own tool calls, and only the words of the others.
///
/// More rows only ever add to the result, which is what keeps the history cached.
pub(crate) fn seen_by(
    agent: &str,
    rows: impl IntoIterator<Item = MessageRow>,
) -> Result<Vec<Message>, StoreError> {
    let mut messages = Vec::new();
    let mut unanswered: Vec<String> = Vec::new();
    for row in rows {
        let detail: Detail =
            row.detail.as_deref().map_or(Ok(Detail::default()), serde_json::from_str).map_err(|error| {
                StoreError::Database(format!("message {} can't be read: {error}", row.id))
            })?;
        let (text, is_own) = (row.text, row.agent == agent);
        if row.role != Role::Tool {
            messages.extend(unanswered.drain(..).map(no_result));
        }
        match row.role {
            Role::User => messages.push(Message::User { preface: Vec::new(), text, images: detail.images }),
            Role::Assistant if is_own && !(text.is_empty() && detail.calls.is_empty()) => {
                unanswered.extend(detail.calls.iter().map(|call| call.id.clone()));
                messages.push(Message::Assistant { text, calls: detail.calls });
            }
            Role::Assistant if !text.is_empty() => {
                messages.push(Message::user(fenced(
                    "reply",
                    &format!(" from-agent=\"{}\"", row.agent),
                    &text,
                )));
            }
            Role::Tool if is_own => {
                unanswered.retain(|id| *id != detail.call_id);
                messages.push(Message::Tool { call_id: detail.call_id, text, is_error: detail.is_error });
            }
            Role::Assistant | Role::Tool => {}
        }
    }
    messages.extend(unanswered.into_iter().map(no_result));
    Ok(messages)
}

/// Providers refuse a call without a result, which a cancel or a crash leaves behind.
fn no_result(call_id: String) -> Message {
    Message::Tool { call_id, text: NO_RESULT.into(), is_error: true }
}

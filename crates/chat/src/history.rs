//! Messages as they are stored, and as one agent is shown them.

use std::collections::HashSet;

use jiff::Timestamp;
use knowhow_model::{Image, Message, Replay, ToolCall};
use knowhow_store::{MessageRow, Role, Store, StoreError, SummaryRow};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::fenced;
use crate::record::digest;

const NO_RESULT: &str = "The turn ended before this call gave a result. It may or may not have run.";
const READ_BEFORE: &str = "You have read this above, and it hasn't changed.";
const MESSAGE_REFUSED: &str = "[A message that the model's server refused is left out here.]";
const IMAGES_REFUSED: &str = "\n[This message had images, which the model's server refused.]";

/// What a stored message has besides its text.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Detail {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) images: Vec<Image>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replay: Option<Replay>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) call_id: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_error: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) refused: Option<Refused>,
}

/// What a model's server wouldn't take. It is left out from then on, or every later turn would fail too.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Refused {
    /// This turn's or, if it had none, all earlier ones.
    Images,
    Message,
}

impl Detail {
    pub(crate) fn of(row: &MessageRow) -> Result<Self, StoreError> {
        let detail = row.detail.as_deref().map_or(Ok(Self::default()), serde_json::from_str);
        detail.map_err(|error| StoreError::Database(format!("message {} can't be read: {error}", row.id)))
    }

    fn into_row(self, role: Role, text: String, agent: &str, turn_id: Uuid) -> MessageRow {
        let detail =
            (self != Self::default()).then(|| serde_json::to_string(&self).expect("it is plain data"));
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
}

pub(crate) fn to_row(message: Message, agent: &str, turn_id: Uuid) -> MessageRow {
    let none = Detail::default();
    let (role, text, detail) = match message {
        Message::User { text, images, .. } => (Role::User, text, Detail { images, ..none }),
        Message::Assistant { text, calls, replay } => (
            Role::Assistant,
            text,
            Detail { calls, replay: Some(replay).filter(|replay| !replay.lasting.is_null()), ..none },
        ),
        Message::Tool { call_id, text, is_error } => (Role::Tool, text, Detail { call_id, is_error, ..none }),
        Message::System { .. } => unreachable!("a turn's instructions are never stored"),
    };
    detail.into_row(role, text, agent, turn_id)
}

pub(crate) fn refusal_row(refused: Refused, text: String, agent: &str, turn_id: Uuid) -> MessageRow {
    Detail { refused: Some(refused), ..Detail::default() }.into_row(Role::Assistant, text, agent, turn_id)
}

/// What one agent has of a conversation: a summary, and the messages after it.
pub(crate) struct History {
    pub(crate) summary: Option<SummaryRow>,
    pub(crate) rows: Vec<MessageRow>,
}

impl History {
    /// As it was up to and including `position`.
    pub(crate) async fn read(
        store: &Store,
        conversation: Uuid,
        agent: &str,
        position: usize,
    ) -> Result<Self, StoreError> {
        let rows = store.unsummarized(conversation, agent, position).await?;
        let is_whole = rows.first().is_some_and(|first| first.position == 1);
        Ok(Self {
            summary: if is_whole { None } else { store.summary(conversation, agent, position).await? },
            rows,
        })
    }

    /// The agent sees its own tool calls, and only the words of the others.
    ///
    /// More rows only add to the result, which is what keeps the history cached.
    pub(crate) fn seen_by(self, agent: &str) -> Result<(Vec<Message>, Reads), StoreError> {
        let mut reads = Reads::default();
        let mut messages = Vec::from_iter(self.summary.map(summary_message));
        let mut unanswered: Vec<String> = Vec::new();
        let mut turn_start = 0;
        for row in self.rows {
            let detail = Detail::of(&row)?;
            let (text, is_own) = (row.text, row.agent == agent);
            if row.role != Role::Tool {
                messages.extend(unanswered.drain(..).map(no_result));
            }
            match row.role {
                Role::User => {
                    turn_start = messages.len();
                    messages.push(Message::User { preface: Vec::new(), text, images: detail.images });
                }
                Role::Assistant if is_own && detail.refused == Some(Refused::Images) => {
                    let _ = drop_images(&mut messages[turn_start..]) || drop_images(&mut messages);
                }
                Role::Assistant if is_own && detail.refused == Some(Refused::Message) => {
                    if let Some(message) = messages.get_mut(turn_start) {
                        *message = Message::user(MESSAGE_REFUSED);
                    }
                }
                Role::Assistant if is_own && !(text.is_empty() && detail.calls.is_empty()) => {
                    unanswered.extend(detail.calls.iter().map(|call| call.id.clone()));
                    messages.push(Message::Assistant {
                        text,
                        calls: detail.calls,
                        replay: detail.replay.unwrap_or_default(),
                    });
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
                    let text = reads.shown(row.source.as_deref(), text);
                    messages.push(Message::Tool { call_id: detail.call_id, text, is_error: detail.is_error });
                }
                Role::Assistant | Role::Tool => {}
            }
        }
        messages.extend(unanswered.into_iter().map(no_result));
        Ok((messages, reads))
    }
}

/// What has been looked up and is still in context.
#[derive(Default)]
pub(crate) struct Reads(HashSet<(String, String)>);

impl Reads {
    /// A second copy becomes a short note. The store has it whole, for when the first is compacted away.
    pub(crate) fn shown(&mut self, source: Option<&str>, text: String) -> String {
        if source.is_none_or(|source| self.0.insert((source.to_owned(), digest(&text)))) {
            text
        } else {
            READ_BEFORE.into()
        }
    }
}

fn summary_message(SummaryRow { text, pointers, .. }: SummaryRow) -> Message {
    let summary =
        format!("The conversation so far was shortened to this summary:\n{}", fenced("summary", "", &text));
    if pointers.is_empty() {
        return Message::user(summary);
    }
    Message::user(format!(
        "{summary}\nWhat these calls gave is no longer here. Call again for any that you still need:\n{pointers}"
    ))
}

/// Whether there were any.
fn drop_images(messages: &mut [Message]) -> bool {
    let mut any = false;
    for message in messages {
        if let Message::User { text, images, .. } = message
            && !std::mem::take(images).is_empty()
        {
            text.push_str(IMAGES_REFUSED);
            any = true;
        }
    }
    any
}

/// Providers refuse a call without a result, which a cancel or a crash leaves behind.
fn no_result(call_id: String) -> Message {
    Message::Tool { call_id, text: NO_RESULT.into(), is_error: true }
}

//! The stored messages, as one agent on one model is shown them.

use std::collections::HashSet;

use knowhow_model::{Message, Part};
use knowhow_store::{MessageRow, Reader, Role, Store, StoreError, SummaryRow};
use uuid::Uuid;

use crate::stored::{Detail, Refused, all_parts};
use crate::text::digest;
use crate::{fenced, images};

const NO_RESULT: &str = "The turn ended before this call gave a result. It may or may not have run.";
const READ_BEFORE: &str = "You have read this above, and it hasn't changed.";
const MESSAGE_REFUSED: &str = "[A message that the model's server refused is left out here.]";
pub(crate) const IMAGE_REFUSED: &str = "[An image is left out here, as the model's server refused it.]";
const GAPS: &str = "\nThe summary is incomplete: parts of the conversation are missing from it. \
    If you are asked about something that isn't in it, say so.";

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
        reader: Reader<'_>,
        position: usize,
    ) -> Result<Self, StoreError> {
        let rows = store.unsummarized(conversation, reader, position).await?;
        let is_whole = rows.first().is_some_and(|first| first.position == 1);
        Ok(Self {
            summary: if is_whole { None } else { store.summary(conversation, reader, position).await? },
            rows,
        })
    }

    /// The agent sees its own tool calls, and only the words of the others.
    ///
    /// More rows only add to the result, which is what keeps the history cached. The exceptions are a refusal, and
    /// old images that give way to new ones.
    pub(crate) fn seen_by(self, reader: Reader) -> Result<(Vec<Message>, Reads), StoreError> {
        let mut reads = Reads::default();
        let mut messages = Vec::from_iter(self.summary.map(summary_message));
        let mut unanswered: Vec<String> = Vec::new();
        let mut turn_start = 0;
        for row in self.rows {
            let Detail { parts, calls, replay, call_id, is_error, refused, refused_by, .. } =
                Detail::of(&row)?;
            let (text, is_own) = (row.text, row.agent == reader.agent);
            if row.role != Role::Tool {
                messages.extend(unanswered.drain(..).map(no_result));
            }
            if refused == Some(Refused::Images) && refused_by.map_or(is_own, |model| model == reader.model) {
                images::replace(&mut messages[turn_start..], |_| true, IMAGE_REFUSED);
            }
            match row.role {
                Role::User => {
                    turn_start = messages.len();
                    messages.push(Message::User { preface: Vec::new(), parts: all_parts(text, parts) });
                }
                Role::Assistant if is_own && refused == Some(Refused::Message) => {
                    if let Some(message) = messages.get_mut(turn_start) {
                        *message = Message::user(MESSAGE_REFUSED);
                    }
                }
                Role::Assistant if is_own && !(text.is_empty() && calls.is_empty()) => {
                    unanswered.extend(calls.iter().map(|call| call.id.clone()));
                    messages.push(Message::Assistant { text, calls, replay: replay.unwrap_or_default() });
                }
                Role::Assistant if !text.is_empty() => {
                    let from = format!(" from-agent=\"{}\"", row.agent);
                    messages.push(Message::user(fenced("reply", &from, &text)));
                }
                Role::Tool if is_own => {
                    unanswered.retain(|id| *id != call_id);
                    let mut parts = all_parts(text, parts);
                    reads.shorten(row.source, &mut parts);
                    messages.push(Message::Tool { call_id, parts, is_error });
                }
                Role::Assistant | Role::Tool => {}
            }
        }
        messages.extend(unanswered.into_iter().map(no_result));
        images::trim(&mut messages);
        Ok((messages, reads))
    }
}

/// What has been looked up and is still in context.
#[derive(Default)]
pub(crate) struct Reads(HashSet<(knowhow_store::SourceId, String)>);

impl Reads {
    /// A second copy of a result's text becomes a short note. The store has it whole, for when the first is
    /// compacted away.
    pub(crate) fn shorten(&mut self, source: Option<knowhow_store::SourceId>, result: &mut [Part]) {
        if let (Some(source), Some(Part::Text(text))) = (source, result.first_mut())
            && !self.0.insert((source, digest(text)))
        {
            *text = READ_BEFORE.into();
        }
    }
}

fn summary_message(SummaryRow { text, pointers, has_gaps, .. }: SummaryRow) -> Message {
    let (summary, gaps) = (fenced("summary", "", &text), if has_gaps { GAPS } else { "" });
    let summary = format!("The conversation so far was shortened to this summary:\n{summary}{gaps}");
    if pointers.is_empty() {
        return Message::user(summary);
    }
    Message::user(format!(
        "{summary}\nWhat these calls gave is no longer here. Call again for any that you still need:\n{pointers}"
    ))
}

/// Providers refuse a call without a result, which a cancel or a crash leaves behind.
fn no_result(call_id: String) -> Message {
    Message::tool(call_id, NO_RESULT, true)
}

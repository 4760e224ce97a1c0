//! Lets one process follow and steer a turn that another runs, through the database alone.
//!
//! The follower opens a relay and fills a mirror of the turn's log. The turn's own process looks for
//! relays while it has turns, with one query for all of them, and writes only for a turn that has one.

mod mirror;
mod source;

use std::time::Duration;

use knowhow_model::{File, ToolCall};
use serde::{Deserialize, Serialize};

pub(crate) use mirror::Mirrors;
pub(crate) use source::Source;

use crate::live::Questions;
use crate::{ChatError, Event, Outcome, Preview, Progress, Question, ToolResult};

/// How often each side looks.
pub(crate) const TICK: Duration = Duration::from_millis(100);

/// What happened in a turn since the batch before.
#[derive(Serialize, Deserialize)]
struct Batch {
    label: Option<String>,
    events: Vec<Relayed>,
    questions: Questions,
}

#[derive(Serialize, Deserialize)]
enum Relayed {
    Text(String),
    Reasoning(String),
    Confirm(ToolCall, Preview),
    ToolCall(ToolCall),
    Progress(Progress),
    /// Text that has sources is left out and read from its message, so that a purge has no other copy to find.
    ToolResult(ToolResult),
    Delivered(Vec<File>),
    /// Without a failure, the outcome is read from what the turn stored.
    Ended(Option<Failure>),
}

#[derive(Serialize, Deserialize)]
enum Failure {
    TooManySteps,
    CutOff,
    Refused,
    Model(String),
    Other(String),
}

impl From<Event> for Relayed {
    fn from(event: Event) -> Self {
        match event {
            Event::Text(text) => Self::Text(text),
            Event::Reasoning(text) => Self::Reasoning(text),
            Event::Confirm(Question { call, preview }) => Self::Confirm(call, preview),
            Event::ToolCall(call) => Self::ToolCall(call),
            Event::Delivered(files) => Self::Delivered(files),
            Event::Progress(progress) => Self::Progress(progress),
            Event::ToolResult(result) if result.sources.is_empty() => Self::ToolResult(result),
            Event::ToolResult(result) => Self::ToolResult(ToolResult { text: String::new(), ..result }),
            Event::Ended(Outcome::Answered(_) | Outcome::Cancelled) => Self::Ended(None),
            Event::Ended(Outcome::Failed(error)) => Self::Ended(Some(match error {
                ChatError::TooManySteps => Failure::TooManySteps,
                ChatError::CutOff => Failure::CutOff,
                ChatError::Refused => Failure::Refused,
                ChatError::Model(_) | ChatError::EmptyReply => Failure::Model(error.to_string()),
                _ => Failure::Other(error.to_string()),
            })),
        }
    }
}

impl Relayed {
    fn into_event(self) -> Option<Event> {
        Some(match self {
            Self::Text(text) => Event::Text(text),
            Self::Reasoning(text) => Event::Reasoning(text),
            Self::Confirm(call, preview) => Event::Confirm(Question { call, preview }),
            Self::ToolCall(call) => Event::ToolCall(call),
            Self::Delivered(files) => Event::Delivered(files),
            Self::Progress(progress) => Event::Progress(progress),
            Self::ToolResult(result) => Event::ToolResult(result),
            Self::Ended(failure) => Event::Ended(Outcome::Failed(match failure? {
                Failure::TooManySteps => ChatError::TooManySteps,
                Failure::CutOff => ChatError::CutOff,
                Failure::Refused => ChatError::Refused,
                Failure::Model(message) => ChatError::ModelElsewhere(message),
                Failure::Other(message) => ChatError::Elsewhere(message),
            })),
        })
    }
}

//! One follower's view of a running turn.

use std::sync::Arc;

use uuid::Uuid;

use crate::live::{Cursor, Live};
use crate::{Event, Outcome};

/// Follows a turn, and can steer it. Dropping it doesn't stop the turn.
#[derive(Clone)]
pub struct Turn {
    live: Arc<Live>,
    cursor: Cursor,
    shows_steps: bool,
    /// Reasoning, the arguments in a question, and a provider's own words in an error.
    shows_details: bool,
    paragraph: Paragraph,
}

/// Where tool steps are left out, a blank line stands between the texts before and after them.
#[derive(Clone, Copy, PartialEq)]
enum Paragraph {
    None,
    Open,
    Ended,
}

impl Turn {
    pub(crate) fn new(live: Arc<Live>) -> Self {
        Self {
            live,
            cursor: Cursor::default(),
            shows_steps: true,
            shows_details: true,
            paragraph: Paragraph::None,
        }
    }

    pub fn id(&self) -> Uuid {
        self.live.id
    }

    /// What the one who started the turn calls it, such as a request id.
    pub fn label(&self) -> Option<&str> {
        self.live.label.get().map(String::as_str)
    }

    /// Passes over what has happened so far, but for the end.
    #[must_use]
    pub fn from_now(self) -> Self {
        Self { cursor: self.live.now(), ..self }
    }

    /// Gives only the reply's text, the questions and the end, for someone who may not see how the agent works.
    #[must_use]
    pub fn answers_only(self) -> Self {
        Self { shows_details: false, ..self.without_steps() }
    }

    pub(crate) fn without_steps(self) -> Self {
        Self { shows_steps: false, ..self }
    }

    /// The next event, or `None` after [`Event::Ended`]. No event is lost if the future is dropped.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            let event = self.live.next(&mut self.cursor).await?;
            if let Some(event) = self.shown(event) {
                return Some(event);
            }
        }
    }

    fn shown(&mut self, event: Event) -> Option<Event> {
        match event {
            Event::Text(text) => {
                let is_new = std::mem::replace(&mut self.paragraph, Paragraph::Open) == Paragraph::Ended;
                Some(Event::Text(if is_new { format!("\n\n{text}") } else { text }))
            }
            Event::ToolCall(_) | Event::Progress(_) | Event::ToolResult(_) if !self.shows_steps => {
                if self.paragraph == Paragraph::Open {
                    self.paragraph = Paragraph::Ended;
                }
                None
            }
            event if self.shows_details => Some(event),
            Event::Delivered(files) => Some(Event::Delivered(files)),
            Event::Confirm(question) => Some(Event::Confirm(question.without_arguments())),
            Event::Ended(outcome) => Some(Event::Ended(self.shown_outcome(outcome))),
            Event::Reasoning(_) | Event::ToolCall(_) | Event::Progress(_) | Event::ToolResult(_) => None,
        }
    }

    fn shown_outcome(&self, outcome: Outcome) -> Outcome {
        match outcome {
            Outcome::Failed(error) if !self.shows_details => Outcome::Failed(error.without_details()),
            outcome => outcome,
        }
    }

    /// Answers the open [`Event::Confirm`]. False if there is none.
    pub fn confirm(&self, approved: bool) -> bool {
        self.live.answer(|_, _| true, approved).is_some()
    }

    /// Like [`confirm`](Self::confirm), but with a call's id, a late answer can't approve the call after it. It also
    /// waits to learn that no other answer came first, as can happen to a turn in another process.
    pub async fn decide(&self, id: Option<&str>, approved: bool) -> bool {
        match self.live.answer(|_, question| id.is_none_or(|id| question.call.id == id), approved) {
            Some(at) => self.live.is_accepted(at, approved).await,
            None => false,
        }
    }

    /// Stops the turn. What it has said so far is stored, and marked as unfinished.
    pub fn cancel(&self) {
        self.live.cancelled.cancel();
    }

    /// Waits for the end. With nobody to ask, it refuses every call that needs confirmation.
    pub async fn finish(mut self) -> Outcome {
        while let Some(event) = self.next().await {
            if let Event::Confirm(_) = event {
                self.live.refuse_unasked();
            }
        }
        let Some(outcome) = self.live.outcome() else { unreachable!("events run out only after the end") };
        self.shown_outcome(outcome)
    }
}

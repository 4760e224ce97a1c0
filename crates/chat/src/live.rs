//! A running turn's events. Any number of followers read one log, so a slow one costs no memory and
//! holds up nobody.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use knowhow_model::Delta;
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::{Event, Outcome, Question};

/// After a piece of text, more of it is gathered for this long: a frame costs far more than a word.
const GATHER: Duration = Duration::from_millis(20);

pub(crate) struct Live {
    pub(crate) id: Uuid,
    pub(crate) cancelled: CancellationToken,
    label: Option<String>,
    log: Mutex<Log>,
    on_change: Notify,
    on_new_event: Notify,
}

#[derive(Default)]
struct Log {
    /// Text that follows text lengthens the last event.
    events: Vec<Event>,
    /// The index of the `Confirm` event that waits for an answer.
    question: Option<(usize, oneshot::Sender<bool>)>,
}

impl Live {
    pub(crate) fn new(label: Option<String>) -> Self {
        Self {
            id: Uuid::now_v7(),
            cancelled: CancellationToken::new(),
            label,
            log: Mutex::default(),
            on_change: Notify::new(),
            on_new_event: Notify::new(),
        }
    }

    pub(crate) fn push(&self, event: Event) {
        self.log().events.push(event);
        self.announce();
    }

    pub(crate) fn push_delta(&self, delta: Delta) {
        let mut log = self.log();
        match (log.events.last_mut(), delta) {
            (_, Delta::Text("") | Delta::Reasoning("")) => {}
            (Some(Event::Text(text)), Delta::Text(more))
            | (Some(Event::Reasoning(text)), Delta::Reasoning(more)) => {
                text.push_str(more);
                drop(log);
                self.on_change.notify_waiters();
            }
            (_, Delta::Text(text) | Delta::Reasoning(text)) => {
                drop(log);
                let event = if matches!(delta, Delta::Text(_)) { Event::Text } else { Event::Reasoning };
                self.push(event(text.to_owned()));
            }
        }
    }

    /// Asks the followers to approve a call. The protocol has the question come before the call.
    pub(crate) fn ask(&self, question: Question) -> oneshot::Receiver<bool> {
        let call = question.call.clone();
        let (answer, answered) = oneshot::channel();
        let mut log = self.log();
        log.question = Some((log.events.len(), answer));
        log.events.extend([Event::Confirm(question), Event::ToolCall(call)]);
        drop(log);
        self.announce();
        answered
    }

    fn announce(&self) {
        self.on_change.notify_waiters();
        self.on_new_event.notify_waiters();
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Follows a turn, and can steer it. Dropping it doesn't stop the turn.
#[derive(Clone)]
pub struct Turn {
    live: Arc<Live>,
    /// The event to read next, and how many bytes of its text have been read.
    index: usize,
    offset: usize,
    gather_until: Instant,
}

enum Next {
    Event(Event),
    Gathering,
    Nothing,
    Over,
}

impl Turn {
    pub(crate) fn new(live: Arc<Live>) -> Self {
        Self { live, index: 0, offset: 0, gather_until: Instant::now() }
    }

    pub fn id(&self) -> Uuid {
        self.live.id
    }

    /// What the one who started the turn calls it, such as a request id.
    pub fn label(&self) -> Option<&str> {
        self.live.label.as_deref()
    }

    /// Passes over what has happened so far, but for the end.
    #[must_use]
    pub fn from_now(mut self) -> Self {
        let live = Arc::clone(&self.live);
        let log = live.log();
        self.index = log.events.len() - usize::from(matches!(log.events.last(), Some(Event::Ended(_))));
        self.offset = 0;
        if let Some(Event::Text(text) | Event::Reasoning(text)) = log.events.last() {
            (self.index, self.offset) = (self.index - 1, text.len());
        }
        self
    }

    /// The next event, or `None` after [`Event::Ended`]. No event is lost if the future is dropped.
    pub async fn next(&mut self) -> Option<Event> {
        let live = Arc::clone(&self.live);
        loop {
            let (change, new_event) = (live.on_change.notified(), live.on_new_event.notified());
            let next = self.read(&live.log());
            match next {
                Next::Event(event) => return Some(event),
                Next::Gathering => drop(timeout_at(self.gather_until, new_event).await),
                Next::Nothing => change.await,
                Next::Over => return None,
            }
        }
    }

    fn read(&mut self, log: &Log) -> Next {
        loop {
            let is_last = self.index + 1 == log.events.len();
            let event = match log.events.get(self.index) {
                None if matches!(log.events.last(), Some(Event::Ended(_))) => return Next::Over,
                None => return Next::Nothing,
                Some(event @ (Event::Text(text) | Event::Reasoning(text))) => {
                    if is_last && self.offset > 0 && Instant::now() < self.gather_until {
                        return Next::Gathering;
                    }
                    if self.offset < text.len() {
                        let unread = text[std::mem::replace(&mut self.offset, text.len())..].to_owned();
                        self.gather_until = Instant::now() + GATHER;
                        let kind =
                            if matches!(event, Event::Text(_)) { Event::Text } else { Event::Reasoning };
                        return Next::Event(kind(unread));
                    }
                    if is_last {
                        return Next::Nothing;
                    }
                    None
                }
                // One who comes late mustn't be asked what has been answered.
                Some(Event::Confirm(_))
                    if !log.question.as_ref().is_some_and(|(at, q)| *at == self.index && !q.is_closed()) =>
                {
                    None
                }
                Some(event) => Some(event.clone()),
            };
            (self.index, self.offset) = (self.index + 1, 0);
            if let Some(event) = event {
                return Next::Event(event);
            }
        }
    }

    /// Answers the open [`Event::Confirm`]. False if there is none.
    pub fn confirm(&self, approved: bool) -> bool {
        self.confirm_call(None, approved)
    }

    /// Like [`confirm`](Self::confirm), but with a call's id, a late answer can't approve the call after it.
    pub fn confirm_call(&self, id: Option<&str>, approved: bool) -> bool {
        let Log { events, question } = &mut *self.live.log();
        let is_meant =
            |event: &Event| matches!(event, Event::Confirm(q) if id.is_none_or(|id| q.call.id == id));
        question
            .take_if(|(at, _)| is_meant(&events[*at]))
            .is_some_and(|(_, answer)| answer.send(approved).is_ok())
    }

    /// Stops the turn. What it has streamed of an unfinished message isn't stored.
    pub fn cancel(&self) {
        self.live.cancelled.cancel();
    }

    /// Waits for the end. With nobody to ask, it refuses every call that needs confirmation.
    pub async fn finish(mut self) -> Outcome {
        while let Some(event) = self.next().await {
            if let Event::Confirm(_) = event {
                self.confirm(false);
            }
        }
        match self.live.log().events.last() {
            Some(Event::Ended(outcome)) => outcome.clone(),
            _ => unreachable!("events run out only after the end"),
        }
    }
}

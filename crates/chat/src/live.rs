//! A running turn's events. Any number of followers read one log, so a slow one costs no memory and
//! holds up nobody.

use std::sync::{Arc, OnceLock};

use knowhow_model::Delta;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, oneshot};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::{Event, Outcome, Question};

pub(crate) struct Live {
    pub(crate) id: Uuid,
    pub(crate) cancelled: CancellationToken,
    pub(crate) label: OnceLock<String>,
    /// Whether it only reflects the log of another process, event for event.
    is_mirror: bool,
    log: Mutex<Log>,
    on_change: Notify,
}

#[derive(Default)]
struct Log {
    /// Text that follows text lengthens the last event.
    events: Vec<Event>,
    /// The index of the `Confirm` event that waits for an answer.
    question: Option<(usize, oneshot::Sender<bool>)>,
    answers: Vec<(usize, bool)>,
    /// What a mirror last heard.
    heard: Option<Questions>,
}

/// Where a turn's questions stand, by the indexes of their events.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Questions {
    open: Option<usize>,
    answers: Vec<(usize, bool)>,
}

/// The event to read next, and how many bytes of its text have been read.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor {
    index: usize,
    offset: usize,
}

impl Log {
    fn has_ended(&self) -> bool {
        matches!(self.events.last(), Some(Event::Ended(_)))
    }

    fn open_question(&self) -> Option<usize> {
        self.question.as_ref().filter(|(_, answer)| !answer.is_closed()).map(|(at, _)| *at)
    }

    /// The next event for a follower. Text is all that has come since the last, so a slow one gets fewer pieces.
    fn read(&self, cursor: &mut Cursor) -> Option<Event> {
        loop {
            let event = match self.events.get(cursor.index)? {
                event @ (Event::Text(text) | Event::Reasoning(text)) if cursor.offset < text.len() => {
                    return Some(with_text(
                        event,
                        &text[std::mem::replace(&mut cursor.offset, text.len())..],
                    ));
                }
                // It may still grow.
                Event::Text(_) | Event::Reasoning(_) if cursor.index + 1 == self.events.len() => return None,
                Event::Text(_) | Event::Reasoning(_) => None,
                // One who comes late mustn't be asked what has been answered.
                Event::Confirm(_) if self.open_question() != Some(cursor.index) => None,
                event => Some(event.clone()),
            };
            *cursor = Cursor { index: cursor.index + 1, offset: 0 };
            if event.is_some() {
                return event;
            }
        }
    }

    fn end(&self) -> Cursor {
        match self.events.last() {
            Some(Event::Text(text) | Event::Reasoning(text)) => {
                Cursor { index: self.events.len() - 1, offset: text.len() }
            }
            _ => Cursor { index: self.events.len(), offset: 0 },
        }
    }
}

impl Live {
    pub(crate) fn new(label: Option<String>) -> Self {
        Self {
            id: Uuid::now_v7(),
            cancelled: CancellationToken::new(),
            label: label.map(OnceLock::from).unwrap_or_default(),
            is_mirror: false,
            log: Mutex::default(),
            on_change: Notify::new(),
        }
    }

    pub(crate) fn mirror(id: Uuid) -> Self {
        Self { id, is_mirror: true, ..Self::new(None) }
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.log.lock().has_ended()
    }

    pub(crate) fn push(&self, event: Event) {
        self.log.lock().events.push(event);
        self.on_change.notify_waiters();
    }

    pub(crate) fn push_delta(&self, delta: Delta) {
        let mut log = self.log.lock();
        match (log.events.last_mut(), delta) {
            (_, Delta::Text("") | Delta::Reasoning("")) => return,
            (Some(Event::Text(text)), Delta::Text(more))
            | (Some(Event::Reasoning(text)), Delta::Reasoning(more)) => text.push_str(more),
            (_, Delta::Text(text)) => log.events.push(Event::Text(text.into())),
            (_, Delta::Reasoning(text)) => log.events.push(Event::Reasoning(text.into())),
        }
        drop(log);
        self.on_change.notify_waiters();
    }

    /// Asks the followers to approve a call. The protocol has the question come before the call.
    pub(crate) fn ask(&self, question: Question) -> oneshot::Receiver<bool> {
        let call = question.call.clone();
        let (answer, answered) = oneshot::channel();
        let mut log = self.log.lock();
        log.question = Some((log.events.len(), answer));
        log.events.extend([Event::Confirm(question), Event::ToolCall(call)]);
        drop(log);
        self.on_change.notify_waiters();
        answered
    }

    /// Answers the open question if it is the one that is meant, and gives its index.
    pub(crate) fn answer(
        &self,
        is_meant: impl Fn(usize, &Question) -> bool,
        approved: bool,
    ) -> Option<usize> {
        let Log { events, question, answers, .. } = &mut *self.log.lock();
        let (at, answer) =
            question.take_if(|(at, _)| matches!(&events[*at], Event::Confirm(q) if is_meant(*at, q)))?;
        answer.send(approved).ok()?;
        answers.push((at, approved));
        Some(at)
    }

    /// What a mirror needs to catch up from `cursor`, which is moved to the end.
    pub(crate) fn since(&self, cursor: &mut Cursor) -> (Vec<Event>, Questions) {
        let log = self.log.lock();
        let Cursor { index, offset } = std::mem::replace(cursor, log.end());
        let unread = log.events[index..].iter().enumerate().filter_map(|(at, event)| match event {
            Event::Text(text) | Event::Reasoning(text) if at == 0 => {
                (offset < text.len()).then(|| with_text(event, &text[offset..]))
            }
            _ => Some(event.clone()),
        });
        (unread.collect(), Questions { open: log.open_question(), answers: log.answers.clone() })
    }

    /// Takes in what [`since`](Self::since) gave. If a question has opened, it gives where its answer will arrive.
    pub(crate) fn reflect(
        &self,
        events: Vec<Event>,
        questions: Questions,
    ) -> Option<(usize, oneshot::Receiver<bool>)> {
        let mut log = self.log.lock();
        for event in events {
            match (log.events.last_mut(), event) {
                (Some(Event::Text(text)), Event::Text(more))
                | (Some(Event::Reasoning(text)), Event::Reasoning(more)) => {
                    text.push_str(&more);
                }
                (_, event) => log.events.push(event),
            }
        }
        let (open, mut opened) = (questions.open, None);
        if log.heard.replace(questions).and_then(|before| before.open) != open {
            let (answer, answered) = oneshot::channel();
            (log.question, opened) = (open.map(|at| (at, answer)), open.map(|at| (at, answered)));
        }
        drop(log);
        self.on_change.notify_waiters();
        opened
    }

    /// Waits until a mirror has heard from the turn's own process. False if it ends without.
    pub(crate) async fn first_batch(&self) -> bool {
        self.until(|log| (log.heard.is_some() || log.has_ended()).then_some(log.heard.is_some())).await
    }

    async fn until<T>(&self, mut check: impl FnMut(&Log) -> Option<T>) -> T {
        loop {
            let change = self.on_change.notified();
            if let Some(found) = check(&self.log.lock()) {
                return found;
            }
            change.await;
        }
    }
}

fn with_text(like: &Event, text: &str) -> Event {
    if let Event::Text(_) = like { Event::Text(text.into()) } else { Event::Reasoning(text.into()) }
}

/// Follows a turn, and can steer it. Dropping it doesn't stop the turn.
#[derive(Clone)]
pub struct Turn {
    live: Arc<Live>,
    cursor: Cursor,
}

impl Turn {
    pub(crate) fn new(live: Arc<Live>) -> Self {
        Self { live, cursor: Cursor::default() }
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
    pub fn from_now(mut self) -> Self {
        let live = Arc::clone(&self.live);
        let log = live.log.lock();
        self.cursor = log.end();
        self.cursor.index -= usize::from(log.has_ended());
        self
    }

    /// The next event, or `None` after [`Event::Ended`]. No event is lost if the future is dropped.
    pub async fn next(&mut self) -> Option<Event> {
        let Self { live, cursor } = self;
        live.until(|log| log.read(cursor).map(Some).or_else(|| log.has_ended().then_some(None))).await
    }

    /// Answers the open [`Event::Confirm`]. False if there is none.
    pub fn confirm(&self, approved: bool) -> bool {
        self.answer(None, approved).is_some()
    }

    /// Like [`confirm`](Self::confirm), but with a call's id, a late answer can't approve the call after it. It also
    /// waits to learn that no other answer came first, as can happen to a turn in another process.
    pub async fn decide(&self, id: Option<&str>, approved: bool) -> bool {
        let Some(at) = self.answer(id, approved) else { return false };
        let settled = |log: &Log| {
            let heard = log.heard.as_ref().filter(|heard| heard.open != Some(at) || log.has_ended())?;
            Some(heard.answers.contains(&(at, approved)))
        };
        !self.live.is_mirror || self.live.until(settled).await
    }

    fn answer(&self, id: Option<&str>, approved: bool) -> Option<usize> {
        self.live.answer(|_, question| id.is_none_or(|id| question.call.id == id), approved)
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
        match self.live.log.lock().events.last() {
            Some(Event::Ended(outcome)) => outcome.clone(),
            _ => unreachable!("events run out only after the end"),
        }
    }
}

//! A running turn's events. Any number of followers read one log, so a slow one costs no memory and
//! holds up nobody.

use std::sync::OnceLock;
use std::time::Duration;

use knowhow_model::Delta;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::{Event, Outcome, Question};

/// After an answer, the next question waits this long. An answer needn't name its call, so a double click or a
/// frame that is sent twice would otherwise approve a call that nobody has seen.
const QUESTION_GAP: Duration = Duration::from_millis(500);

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
    /// When a person last answered.
    answered_at: Option<Instant>,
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

    fn answer(&mut self, is_meant: impl Fn(usize, &Question) -> bool, approved: bool) -> Option<usize> {
        let is_it =
            |(at, _): &mut (usize, _)| matches!(&self.events[*at], Event::Confirm(q) if is_meant(*at, q));
        let (at, answer) = self.question.take_if(is_it)?;
        answer.send(approved).ok()?;
        self.answers.push((at, approved));
        Some(at)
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
    pub(crate) async fn ask(&self, question: Question) -> oneshot::Receiver<bool> {
        let answered_at = self.log.lock().answered_at;
        if let Some(answered_at) = answered_at {
            tokio::time::sleep_until(answered_at + QUESTION_GAP).await;
        }
        let call = question.call.clone();
        let (answer, answered) = oneshot::channel();
        let mut log = self.log.lock();
        log.question = Some((log.events.len(), answer));
        log.events.extend([Event::Confirm(question), Event::ToolCall(call)]);
        drop(log);
        self.on_change.notify_waiters();
        answered
    }

    /// Refuses the open question for a follower who has nobody to ask, and so can't answer twice by mistake.
    pub(crate) fn refuse_unasked(&self) {
        self.log.lock().answer(|_, _| true, false);
    }

    /// Answers the open question if it is the one that is meant, and gives its index.
    pub(crate) fn answer(
        &self,
        is_meant: impl Fn(usize, &Question) -> bool,
        approved: bool,
    ) -> Option<usize> {
        let mut log = self.log.lock();
        let at = log.answer(is_meant, approved)?;
        log.answered_at = Some(Instant::now());
        Some(at)
    }

    /// Whether the answer that was given to the question `at` is the one that counts. For a mirror, another may
    /// have come first.
    pub(crate) async fn is_accepted(&self, at: usize, approved: bool) -> bool {
        let settled = |log: &Log| {
            let heard = log.heard.as_ref().filter(|heard| heard.open != Some(at) || log.has_ended())?;
            Some(heard.answers.contains(&(at, approved)))
        };
        !self.is_mirror || self.until(settled).await
    }

    /// Where the next event will be read. An end that has come is still to be read.
    pub(crate) fn now(&self) -> Cursor {
        let log = self.log.lock();
        let Cursor { index, offset } = log.end();
        Cursor { index: index - usize::from(log.has_ended()), offset }
    }

    /// The event at `cursor`, which is moved on, or `None` after the end.
    pub(crate) async fn next(&self, cursor: &mut Cursor) -> Option<Event> {
        self.until(|log| log.read(cursor).map(Some).or_else(|| log.has_ended().then_some(None))).await
    }

    pub(crate) fn outcome(&self) -> Option<Outcome> {
        if let Some(Event::Ended(outcome)) = self.log.lock().events.last() {
            Some(outcome.clone())
        } else {
            None
        }
    }

    /// The reply's text from `cursor` on.
    pub(crate) fn text_since(&self, mut cursor: Cursor) -> String {
        let text = |event| if let Event::Text(text) = event { Some(text) } else { None };
        self.since(&mut cursor).0.into_iter().filter_map(text).collect()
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

//! Starts turns, and owns them until they end.

use std::collections::{HashMap, HashSet};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use knowhow_model::{Message, OnDelta, Part, Reply, Request};
use knowhow_store::{Conflict, Lease, NewMessage, NewPrefix, NewTurn, Store, StoreError};
use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use tokio::sync::oneshot;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;
use tracing::Instrument;
use uuid::Uuid;

use crate::conversation::Stored;
use crate::live::Live;
use crate::record::Ending;
use crate::relay::{Mirrors, Source, TICK};
use crate::run::{End, Run};
use crate::showing::Showing;
use crate::stored::{Detail, Refused};
use crate::telemetry::{Metrics, Observation, record_failure, turn_span};
use crate::tool_calls::Toolbox;
use crate::{ChatError, Event, Files, Given, Outcome, Seat, Seats, Turn, TurnSpec, images, intake, one_line};

const TITLE_CHARS: usize = 80;
const MESSAGE_IMAGES: usize = 100;
/// How soon a write is tried again while the database is unavailable.
const RETRY: Duration = Duration::from_millis(250);

/// How long a turn's claims and questions last.
#[derive(Debug, Clone, Copy)]
pub struct Timing {
    /// A running turn renews its lease, so this is how long a crash blocks a conversation.
    pub lease: Duration,
    /// A confirmation that nobody has answered by then is refused.
    pub confirmation: Duration,
}

impl Default for Timing {
    fn default() -> Self {
        Self { lease: Duration::from_secs(12), confirmation: Duration::from_mins(5) }
    }
}

/// Runs turns.
pub struct Chat {
    store: Store,
    timing: Timing,
    running: Mutex<Running>,
    mirrors: Mirrors,
    seats: Arc<Seats>,
    metrics: Arc<Metrics>,
    /// Closed once a shutdown begins.
    tasks: TaskTracker,
    out_of_grace: CancellationToken,
    stopped: CancellationToken,
}

#[derive(Default)]
struct Running {
    /// This process's turns, by conversation.
    turns: HashMap<Uuid, Arc<Live>>,
    is_relaying: bool,
}

/// What a turn stores before it runs.
struct Opening {
    space_id: Uuid,
    turn: NewTurn,
    prefix: NewPrefix,
}

/// A turn's right to run.
struct Admission {
    seat: Seat,
    /// Keeps a shutdown waiting from before the turn has a task.
    _task: TaskTrackerToken,
}

impl Chat {
    /// Each user may run `user_turns` at once.
    pub fn new(store: Store, timing: Timing, user_turns: usize, registry: &mut Registry) -> Arc<Self> {
        Arc::new(Self {
            store,
            timing,
            running: Mutex::default(),
            mirrors: Mirrors::default(),
            seats: Seats::new(user_turns, "turns", registry),
            metrics: Metrics::new(registry),
            tasks: TaskTracker::new(),
            out_of_grace: CancellationToken::new(),
            stopped: CancellationToken::new(),
        })
    }

    fn admit(&self, user: Uuid) -> Result<Admission, ChatError> {
        let task = self.tasks.token();
        if self.is_shutting_down() {
            return Err(ChatError::ShuttingDown);
        }
        Ok(Admission {
            seat: self.seats.take(user).ok_or(ChatError::TooManyTurns(self.seats.most))?,
            _task: task,
        })
    }

    /// Returns once the user's message is stored. After an error, nothing is. `label` is what [`Turn::label`] gives.
    pub async fn start(
        self: &Arc<Self>,
        mut spec: TurnSpec,
        label: Option<String>,
    ) -> Result<Turn, ChatError> {
        if spec.info.message.trim().is_empty() && spec.parts.iter().flat_map(Part::blobs).next().is_none() {
            return Err(ChatError::EmptyMessage);
        }
        let count = spec.parts.iter().filter(|part| part.image().is_some()).count();
        if count > MESSAGE_IMAGES {
            return Err(ChatError::TooManyImages(count));
        }
        let admission = self.admit(spec.info.user.id)?;
        images::scale(&mut spec.parts).await;
        if spec.parts.iter().any(images::is_too_large) {
            return Err(ChatError::ImageTooLarge);
        }
        if spec.parts.iter().any(|part| matches!(part, Part::File(_))) {
            Box::pin(intake::take_in(&self.store, spec.info.conversation_id, &mut spec.parts)).await?;
        }
        let first_file =
            spec.parts.iter().find_map(Part::as_file).filter(|_| spec.info.message.trim().is_empty());
        let title = one_line(first_file.as_ref().map_or(&spec.info.message, |file| &file.name), TITLE_CHARS);
        let prompt = spec.prompt(|_| true).await?;
        let TurnSpec { mut info, model, .. } = spec;
        let (live, profile) = (Arc::new(Live::new(label)), model.profile());
        let conversation = Stored {
            store: self.store.clone(),
            lease: Lease { conversation_id: info.conversation_id, turn_id: live.id, term: self.timing.lease },
            agent: info.agent.name.clone(),
            model: profile.name.clone(),
            context: profile.context,
            showing: Showing {
                folder: prompt.attachments_folder.clone(),
                context: profile.context,
                takes_pdfs: profile.takes_pdfs,
            },
        };
        info.files = Files::new(self.store.clone(), conversation.lease);
        let ((prefix, setup), span) = (prompt.record(profile), turn_span(&info, profile));
        let Some(message) = prompt.request.messages.last().cloned() else {
            unreachable!("a prompt ends with the user's message")
        };
        let turn = NewTurn {
            title,
            message: conversation.new_message(message, Detail::default()),
            prefix: prefix.row.digest.clone(),
            setup,
        };
        let opening = Box::new(Opening { space_id: info.space.id, turn, prefix });
        let run = Run {
            conversation,
            live: Arc::clone(&live),
            toolbox: Toolbox::new(prompt.tools, info, Some(self.timing.confirmation)),
            client_tools: HashSet::new(),
            model: self.metrics.observe(model),
            tally: Mutex::default(),
        };
        // The task makes the claim, so that a caller who goes away can't leave one without a turn.
        let (began, has_begun) = oneshot::channel();
        self.tasks.spawn(
            Arc::clone(self).own(run, prompt.request, opening, admission.seat, began).instrument(span),
        );
        has_begun.await.map_err(|_| ChatError::Panicked)??;
        Ok(Turn::new(live))
    }

    /// A turn of a conversation that the caller keeps. It stores nothing, and dropping the future ends it.
    pub async fn complete(
        &self,
        spec: TurnSpec,
        given: Given,
        on_delta: OnDelta<'_>,
    ) -> Result<Reply, ChatError> {
        let _admission = self.admit(spec.info.user.id)?;
        let observation = Observation::begin(&self.metrics, turn_span(&spec.info, spec.model.profile()));
        let spec = TurnSpec { model: self.metrics.observe(spec.model), ..spec };
        let work = spec.complete(given, on_delta).instrument(observation.span.clone());
        let reply =
            self.out_of_grace.run_until_cancelled(Box::pin(work)).await.ok_or(ChatError::ShuttingDown)?;
        observation.end(reply.as_ref().map(|reply| reply.usage));
        reply
    }

    /// The conversation's turn from its first event, in whichever process. `leased` is the turn that has its lease.
    pub async fn running_turn(
        &self,
        conversation_id: Uuid,
        leased: Option<Uuid>,
    ) -> Result<Option<Turn>, StoreError> {
        let ours = self.live(conversation_id).filter(|live| leased.is_none_or(|id| id == live.id));
        let live = match (ours, leased) {
            (None, Some(id)) => Box::pin(self.mirrors.of(&self.store, conversation_id, id)).await?,
            (ours, _) => ours,
        };
        Ok(live.map(Turn::new))
    }

    /// Refuses new turns, gives running ones `grace` to end, and then cancels them, which frees their conversations.
    pub async fn shut_down(&self, grace: Duration) {
        self.tasks.close();
        let mut patience = grace;
        while tokio::time::timeout(patience, self.tasks.wait()).await.is_err() {
            self.out_of_grace.cancel();
            self.running.lock().turns.values().for_each(|live| live.cancelled.cancel());
            patience = Duration::from_millis(100);
        }
        self.stopped.cancel();
    }

    pub fn is_shutting_down(&self) -> bool {
        self.tasks.is_closed()
    }

    /// Ends once a shutdown is over.
    pub fn stopped(&self) -> impl Future<Output = ()> + use<> {
        self.stopped.clone().cancelled_owned()
    }

    async fn own(
        self: Arc<Self>,
        run: Run<Stored>,
        request: Request,
        opening: Box<Opening>,
        seat: Seat,
        began: oneshot::Sender<Result<(), ChatError>>,
    ) {
        let (lease, live) = (run.conversation.lease, &run.live);
        if let Err(error) = Box::pin(self.begin(lease, *opening)).await {
            let error = error.into();
            record_failure(&tracing::Span::current(), &error);
            drop(seat);
            let _ = began.send(Err(error));
            return;
        }
        let observation = Observation::begin(&self.metrics, tracing::Span::current());
        self.register(lease.conversation_id, live);
        let _ = began.send(Ok(()));

        let failed = |error: ChatError| End { halt: Some(error.into()), ..End::default() };
        let mut end = tokio::select! {
            biased;
            end = AssertUnwindSafe(run.converse(request)).catch_unwind() => {
                end.unwrap_or_else(|_| failed(ChatError::Panicked))
            }
            () = self.hold(lease) => failed(ChatError::Superseded),
        };
        Box::pin(async {
            // The tools get to end even if the lease is lost.
            let held = self.hold(lease).then(|()| std::future::pending());
            tokio::select! { biased; () = run.end_tools(&mut end) => {}, () = held => {} }
        })
        .await;
        let outcome = Box::pin(self.finish(&run, end)).await;
        match &outcome {
            Outcome::Answered(answer) => observation.end(Ok(answer.usage)),
            Outcome::Cancelled => drop(observation),
            Outcome::Failed(error) => {
                tracing::warn!(conversation = %lease.conversation_id, turn = %live.id, "a turn failed: {error}");
                observation.end(Err(error));
            }
        }
        let mut running = self.running.lock();
        if running.turns.get(&lease.conversation_id).is_some_and(|current| current.id == live.id) {
            running.turns.remove(&lease.conversation_id);
        }
        drop((running, seat));
        live.push(Event::Ended(outcome));
    }

    async fn begin(
        &self,
        lease: Lease,
        Opening { space_id, turn, prefix }: Opening,
    ) -> Result<(), StoreError> {
        match self.store.begin_turn(lease, turn.clone(), true).await {
            Err(StoreError::Conflict(Conflict::NoPrefix)) => {
                self.store.add_prefix(space_id, prefix).await?;
                self.store.begin_turn(lease, turn, false).await
            }
            begun => begun,
        }
    }

    /// Stores the last message and how the turn ended, and frees the conversation.
    async fn finish(&self, run: &Run<Stored>, mut end: End) -> Outcome {
        let (text, replay) = (std::mem::take(&mut end.last.text), std::mem::take(&mut end.last.replay));
        let refused_by = (end.refused == Some(Refused::Images)).then(|| run.conversation.model.clone());
        let parts = end.files.iter().cloned().map(Part::File).collect();
        let detail = Detail { parts, refused: end.refused, refused_by, ..Detail::default() };
        let mut last =
            run.conversation.new_message(Message::Assistant { text, calls: Vec::new(), replay }, detail);
        let outcome = run.outcome(&end, last.row.id);
        let (is_answered, has_text) = (matches!(outcome, Outcome::Answered(_)), !last.row.text.is_empty());
        last.row.unfinished = !is_answered;
        let last =
            (is_answered || has_text || !end.files.is_empty() || end.refused.is_some()).then_some(last);
        let ending = Ending::new(&outcome, *run.tally.lock(), end.refused.is_some());
        let ending = serde_json::to_string(&ending).expect("it is plain data");
        match self.end(run.conversation.lease, last, ending).await {
            Err(error) if is_answered || matches!(outcome, Outcome::Failed(ChatError::CutOff)) => {
                Outcome::Failed(error.into())
            }
            Ok(()) if !end.files.is_empty() => {
                run.live.push(Event::Delivered(end.files));
                outcome
            }
            _ => outcome,
        }
    }

    /// A reply has been paid for, so it waits out a restart of the database.
    async fn end(&self, lease: Lease, last: Option<NewMessage>, ending: String) -> Result<(), StoreError> {
        let deadline = Instant::now() + lease.term;
        loop {
            match self.store.end_turn(lease, last.clone(), ending.clone()).await {
                Err(StoreError::Unavailable(_)) if Instant::now() < deadline => {
                    tokio::time::sleep(RETRY).await;
                }
                ended => return ended,
            }
        }
    }

    /// Renews the lease, and returns only if it is lost.
    async fn hold(&self, lease: Lease) {
        let mut has_failed = false;
        loop {
            tokio::time::sleep(if has_failed { RETRY } else { lease.term / 3 }).await;
            match self.store.continue_turn(lease, None).await {
                Ok(()) => has_failed = false,
                Err(StoreError::Conflict(Conflict::LeaseLost)) => return,
                Err(_) if has_failed => {}
                Err(error) => {
                    tracing::warn!("a turn's lease wasn't renewed: {error}");
                    has_failed = true;
                }
            }
        }
    }

    fn register(self: &Arc<Self>, conversation_id: Uuid, live: &Arc<Live>) {
        let mut running = self.running.lock();
        running.turns.insert(conversation_id, Arc::clone(live));
        if !std::mem::replace(&mut running.is_relaying, true) {
            self.tasks.spawn(Arc::clone(self).relay());
        }
    }

    /// Serves other processes' followers for as long as this one has turns.
    async fn relay(self: Arc<Self>) {
        let mut source = Source::default();
        loop {
            tokio::time::sleep(TICK).await;
            {
                let mut running = self.running.lock();
                if running.turns.is_empty() && source.is_idle() {
                    running.is_relaying = false;
                    return;
                }
            }
            source.tick(&self.store, |conversation_id| self.live(conversation_id)).await;
        }
    }

    fn live(&self, conversation_id: Uuid) -> Option<Arc<Live>> {
        self.running.lock().turns.get(&conversation_id).cloned()
    }
}

//! Starts turns, and owns them until they end.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use knowhow_model::{Image, Model, Placement, Request};
use knowhow_store::{Conflict, Lease, PrefixRow, Store, StoreError};
use tokio::sync::oneshot;
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use crate::live::Live;
use crate::prompt::Prompt;
use crate::record::{Ending, TurnStatus};
use crate::run::{End, Run};
use crate::tool_calls::Toolbox;
use crate::{
    Addition, ChatError, Context, Event, MESSAGE_BYTES, Outcome, Tool, Turn, TurnInfo, history, one_line,
};

const TITLE_CHARS: usize = 80;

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

/// All that a turn is made from.
pub struct TurnSpec {
    pub info: TurnInfo,
    pub images: Vec<Image>,
    pub label: Option<String>,
    pub model: Arc<dyn Model>,
    pub placement: Placement,
    /// Their text goes in the prompt in this order.
    pub contexts: Vec<Arc<dyn Context>>,
    pub tools: Vec<Arc<dyn Tool>>,
}

impl TurnSpec {
    /// Asks each context, and lays out what they give. It takes the images and the tools.
    pub(crate) async fn prompt(&mut self) -> Result<Prompt, ChatError> {
        let Self { info, images, placement, contexts, tools, .. } = self;
        if info.message.len() > MESSAGE_BYTES {
            return Err(ChatError::MessageTooLong(info.message.len()));
        }
        let mut additions = Vec::new();
        for context in contexts {
            additions.push(context.add(info).await.map_err(|error| ChatError::Context(error.to_string()))?);
        }
        tools.retain(|tool| tool.is_offered(info));
        additions.push(Addition { tools: std::mem::take(tools), ..Addition::default() });
        Prompt::new(additions, *placement, info.message.clone(), std::mem::take(images))
    }
}

/// Runs turns. Clones share them.
#[derive(Clone)]
pub struct Chat {
    store: Store,
    timing: Timing,
    /// This process's turns, by conversation.
    running: Arc<Mutex<HashMap<Uuid, Arc<Live>>>>,
    tasks: TaskTracker,
}

impl Chat {
    pub fn new(store: Store, timing: Timing) -> Self {
        Self { store, timing, running: Arc::default(), tasks: TaskTracker::new() }
    }

    /// Returns once the user's message is stored. After an error, nothing is.
    pub async fn start(&self, mut spec: TurnSpec) -> Result<Turn, ChatError> {
        if spec.info.message.trim().is_empty() {
            return Err(ChatError::EmptyMessage);
        }
        let prompt = spec.prompt().await?;
        let TurnSpec { info, label, model, .. } = spec;
        let record = prompt.record(&model.profile().name);
        let live = Arc::new(Live::new(label));
        let run = Run {
            store: self.store.clone(),
            lease: Lease { conversation_id: info.conversation_id, turn_id: live.id, term: self.timing.lease },
            live: Arc::clone(&live),
            toolbox: Toolbox::new(prompt.tools, self.timing.confirmation),
            info: Arc::new(info),
            model,
            usage: Mutex::default(),
            first_call: std::sync::OnceLock::new(),
        };
        // The task makes the claim, so that a caller who goes away can't leave one without a turn.
        let (began, has_begun) = oneshot::channel();
        self.tasks.spawn(self.clone().own(run, prompt.request, record, began));
        has_begun.await.map_err(|_| ChatError::Panicked)??;
        Ok(Turn::new(live))
    }

    /// The conversation's turn, from its first event, if this process is running one.
    pub fn running_turn(&self, conversation_id: Uuid) -> Option<Turn> {
        self.running().get(&conversation_id).cloned().map(Turn::new)
    }

    /// Gives running turns `grace` to end, and then cancels them, which frees their conversations.
    pub async fn shut_down(&self, grace: Duration) {
        self.tasks.close();
        let mut patience = grace;
        while tokio::time::timeout(patience, self.tasks.wait()).await.is_err() {
            self.running().values().for_each(|live| live.cancelled.cancel());
            patience = Duration::from_millis(100);
        }
    }

    async fn own(
        self,
        run: Run,
        request: Request,
        (prefix, setup): (PrefixRow, String),
        began: oneshot::Sender<Result<(), ChatError>>,
    ) {
        let Run { lease, ref live, ref info, .. } = run;
        let message = request.messages.last().cloned().expect("a prompt ends with the user's message");
        let (title, row) =
            (one_line(&info.message, TITLE_CHARS), history::to_row(message, &info.agent.name, lease.turn_id));
        if let Err(error) = self.store.begin_turn(lease, &title, row, prefix, setup).await {
            let _ = began.send(Err(error.into()));
            return;
        }
        self.running().insert(lease.conversation_id, Arc::clone(live));
        let _ = began.send(Ok(()));

        let End { outcome, last, was_refused } = tokio::select! {
            biased;
            () = live.cancelled.cancelled() => Outcome::Cancelled.into(),
            ended = AssertUnwindSafe(run.converse(request)).catch_unwind() => {
                ended.unwrap_or(Err(ChatError::Panicked)).unwrap_or_else(|error| Outcome::Failed(error).into())
            }
            () = self.hold(lease) => Outcome::Failed(ChatError::Superseded).into(),
        };
        let status = match outcome {
            Outcome::Answered(_) => TurnStatus::Answered,
            Outcome::Cancelled => TurnStatus::Cancelled,
            Outcome::Failed(_) => TurnStatus::Failed,
        };
        let first_call = run.first_call.get().copied().filter(|first| *first != run.usage());
        let ending = serde_json::to_string(&Ending { status, usage: run.usage(), first_call, was_refused })
            .expect("it is plain data");
        let outcome = match (self.store.end_turn(lease, last, ending).await, outcome) {
            (Err(error), Outcome::Answered(_) | Outcome::Failed(ChatError::CutOff)) => {
                Outcome::Failed(error.into())
            }
            (_, outcome) => outcome,
        };
        if let Outcome::Failed(error) = &outcome {
            tracing::warn!(conversation = %lease.conversation_id, "a turn failed: {error}");
        }
        let mut running = self.running();
        if running.get(&lease.conversation_id).is_some_and(|current| current.id == live.id) {
            running.remove(&lease.conversation_id);
        }
        drop(running);
        live.push(Event::Ended(outcome));
    }

    /// Renews the lease, and returns only if it is lost.
    async fn hold(&self, lease: Lease) {
        loop {
            tokio::time::sleep(lease.term / 3).await;
            match self.store.continue_turn(lease, None).await {
                Ok(()) => {}
                Err(StoreError::Conflict(Conflict::LeaseLost)) => return,
                Err(error) => tracing::warn!("a turn's lease wasn't renewed: {error}"),
            }
        }
    }

    fn running(&self) -> MutexGuard<'_, HashMap<Uuid, Arc<Live>>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

//! The side of a process that follows another's turn.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use knowhow_store::{Role, Store, StoreError};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::Instant;
use uuid::Uuid;

use super::{Batch, Relayed, TICK};
use crate::live::Live;
use crate::record::{Ending, TurnStatus};
use crate::stored::Detail;
use crate::{Answer, ChatError, Event, Outcome};

/// How long a follower waits for the turn so far. A process that is alive answers in a tick.
const FIRST_BATCH: Duration = Duration::from_secs(2);
/// How long after its lease is gone a turn's last batch may still come.
const LAST_BATCH: Duration = Duration::from_secs(1);
const TICKS_PER_LEASE_CHECK: u32 = 4;

/// The turns of other processes that this one follows, by their ids.
#[derive(Default)]
pub(crate) struct Mirrors {
    logs: Arc<Mutex<HashMap<Uuid, Arc<Live>>>>,
    tasks: Mutex<JoinSet<()>>,
}

impl Mirrors {
    /// The turn's log, once it has caught up. `None` if the turn ended first.
    pub(crate) async fn of(
        &self,
        store: &Store,
        conversation_id: Uuid,
        turn_id: Uuid,
    ) -> Result<Option<Arc<Live>>, StoreError> {
        store.open_relay(conversation_id, turn_id).await?;
        let live = Arc::clone(
            self.logs.lock().entry(turn_id).or_insert_with(|| self.start(store, conversation_id, turn_id)),
        );
        let was_heard = tokio::time::timeout(FIRST_BATCH, live.first_batch()).await;
        Ok((was_heard != Ok(false)).then_some(live))
    }

    fn start(&self, store: &Store, conversation_id: Uuid, turn_id: Uuid) -> Arc<Live> {
        let live = Arc::new(Live::mirror(turn_id));
        let mirror = Mirror {
            store: store.clone(),
            conversation_id,
            live: Arc::clone(&live),
            batches: 0,
            question: None,
            answer: None,
            is_cancel_sent: false,
            unleased_since: None,
        };
        let mut tasks = self.tasks.lock();
        while tasks.try_join_next().is_some() {}
        tasks.spawn(mirror.run(Arc::clone(&self.logs)));
        live
    }
}

struct Mirror {
    store: Store,
    conversation_id: Uuid,
    live: Arc<Live>,
    /// How many have been read.
    batches: usize,
    /// The open question, and where a follower's answer to it arrives.
    question: Option<(usize, oneshot::Receiver<bool>)>,
    /// An answer that is yet to be passed on.
    answer: Option<(usize, bool)>,
    is_cancel_sent: bool,
    unleased_since: Option<Instant>,
}

impl Mirror {
    async fn run(mut self, logs: Arc<Mutex<HashMap<Uuid, Arc<Live>>>>) {
        for tick in 0_u32.. {
            let mut done = self.exchange().await;
            if tick.is_multiple_of(TICKS_PER_LEASE_CHECK) {
                done = done.and(self.check_lease().await);
            }
            if let Err(error) = done {
                tracing::debug!("another replica's turn couldn't be followed: {error}");
            }
            {
                let mut logs = logs.lock();
                // Only the map and this task hold it. That is seen first, so that no later wish can be missed.
                let is_unfollowed = Arc::strong_count(&self.live) == 2 && !self.has_wish();
                if is_unfollowed || self.live.has_ended() {
                    logs.remove(&self.live.id);
                    return;
                }
            }
            tokio::time::sleep(TICK).await;
        }
    }

    fn has_wish(&mut self) -> bool {
        if let Some((at, answered)) = &mut self.question
            && let Ok(approved) = answered.try_recv()
        {
            self.answer = Some((*at, approved));
        }
        self.answer.is_some() || self.live.cancelled.is_cancelled() && !self.is_cancel_sent
    }

    /// Passes on what the followers wish, and takes in what is new.
    async fn exchange(&mut self) -> Result<(), StoreError> {
        let id = self.live.id;
        if self.has_wish() {
            if self.live.cancelled.is_cancelled() {
                self.store.relay_cancel(id).await?;
                self.is_cancel_sent = true;
            } else if let Some((question, approved)) = self.answer {
                self.store.relay_answer(id, question, approved).await?;
            }
            self.answer = None;
        }
        for batch in self.store.batches(id, self.batches).await? {
            let Batch { label, events, questions } = serde_json::from_str(&batch).map_err(unreadable)?;
            let is_stored_end = matches!(events.last(), Some(Relayed::Ended(None)));
            let mut events: Vec<_> = events.into_iter().filter_map(Relayed::into_event).collect();
            self.read_cited_results(&mut events).await?;
            if is_stored_end {
                events.push(Event::Ended(self.stored_outcome().await?));
            }
            if let Some(label) = label {
                self.live.label.get_or_init(|| label);
            }
            self.question = self.live.reflect(events, questions).or(self.question.take());
            self.batches += 1;
        }
        Ok(())
    }

    async fn read_cited_results(&self, events: &mut [Event]) -> Result<(), StoreError> {
        let cited = events.iter_mut().filter_map(|event| match event {
            Event::ToolResult(result) if !result.sources.is_empty() => Some(result),
            _ => None,
        });
        let mut cited: HashMap<_, _> = cited.map(|result| (result.call_id.clone(), result)).collect();
        if cited.is_empty() {
            return Ok(());
        }
        // The next turn may have begun already.
        for row in self.store.last_turns(self.conversation_id, None, 2).await? {
            if let Some(result) =
                cited.get_mut(&Detail::of(&row)?.call_id).filter(|_| row.turn_id == self.live.id)
            {
                result.text = row.text;
            }
        }
        Ok(())
    }

    /// Ends the mirror of a turn that is over without a word.
    async fn check_lease(&mut self) -> Result<(), StoreError> {
        let conversation = self.store.conversation(self.conversation_id).await?;
        if self.live.has_ended() || conversation.is_some_and(|row| row.running_turn == Some(self.live.id)) {
            self.unleased_since = None;
        } else if self.batches == 0
            || self.unleased_since.get_or_insert_with(Instant::now).elapsed() > LAST_BATCH
        {
            self.live.push(Event::Ended(self.stored_outcome().await?));
        }
        Ok(())
    }

    async fn stored_outcome(&self) -> Result<Outcome, StoreError> {
        let turns = self.store.turns(self.conversation_id).await?;
        // Its conversation has been deleted.
        let Some(ours) = turns.iter().find(|turn| turn.id == self.live.id) else {
            return Ok(Outcome::Cancelled);
        };
        let Some(ending) = &ours.ending else { return Ok(Outcome::Failed(ChatError::Interrupted)) };
        let Ending { status, usage, error, .. } = serde_json::from_str(ending).map_err(unreadable)?;
        Ok(match status {
            TurnStatus::Answered => {
                let mut rows = self.store.history(self.conversation_id).await?;
                rows.retain(|row| row.turn_id == ours.id && row.role == Role::Assistant);
                let message_id = rows.last().map(|last| last.id).unwrap_or_default();
                let files = rows.last().map(Detail::of).transpose()?.unwrap_or_default().files();
                let parts = rows.into_iter().map(|row| row.text).filter(|text| !text.is_empty()).collect();
                Outcome::Answered(Answer {
                    conversation_id: self.conversation_id,
                    turn_id: ours.id,
                    message_id,
                    parts,
                    files,
                    usage,
                })
            }
            TurnStatus::Cancelled => Outcome::Cancelled,
            _ => Outcome::Failed(ChatError::ModelElsewhere(error.unwrap_or_default())),
        })
    }
}

#[expect(clippy::needless_pass_by_value, reason = "it is passed to `map_err`")]
fn unreadable(error: serde_json::Error) -> StoreError {
    StoreError::Database(format!("a turn can't be read: {error}"))
}

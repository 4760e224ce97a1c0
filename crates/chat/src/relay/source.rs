//! The side of the process that runs the turn.

use std::collections::HashMap;
use std::sync::Arc;

use knowhow_store::{Store, StoreError};
use uuid::Uuid;

use super::{Batch, Relayed};
use crate::live::{Cursor, Live, Questions};

/// This process's turns that have a relay, by their ids.
#[derive(Default)]
pub(crate) struct Source(HashMap<Uuid, Feed>);

struct Feed {
    live: Arc<Live>,
    cursor: Cursor,
    questions: Option<Questions>,
    /// How many batches have been made.
    count: usize,
    /// The latest, until it is known to be stored.
    unsent: Option<String>,
    has_ended: bool,
}

impl Source {
    pub(crate) fn is_idle(&self) -> bool {
        self.0.is_empty()
    }

    /// Does what the followers wish, and tells them what is new. `running` gives a conversation's turn.
    pub(crate) async fn tick(&mut self, store: &Store, running: impl Fn(Uuid) -> Option<Arc<Live>>) {
        if let Err(error) = self.listen(store, running).await.and(self.tell(store).await) {
            tracing::debug!("other replicas couldn't be heard or told: {error}");
        }
        // A follower who misses the end reads it from the turn's record.
        self.0.retain(|_, feed| !feed.live.has_ended() || !feed.has_ended && feed.unsent.is_none());
    }

    async fn listen(
        &mut self,
        store: &Store,
        running: impl Fn(Uuid) -> Option<Arc<Live>>,
    ) -> Result<(), StoreError> {
        let relays = store.relays().await?;
        for relay in &relays {
            let Some(live) = running(relay.conversation_id).filter(|live| live.id == relay.turn_id) else {
                continue;
            };
            if relay.cancelled {
                live.cancelled.cancel();
            }
            if let Some((question, approved)) = relay.question.zip(relay.approved) {
                live.answer(|at, _| at == question, approved);
            }
            self.0.entry(live.id).or_insert_with(|| Feed::new(live));
        }
        if relays.iter().any(|relay| relay.is_spent) {
            store.delete_spent_relays().await?;
        }
        Ok(())
    }

    async fn tell(&mut self, store: &Store) -> Result<(), StoreError> {
        let batches: Vec<_> = self.0.values_mut().filter_map(Feed::next).collect();
        if !batches.is_empty() {
            store.add_batches(batches).await?;
            self.0.values_mut().for_each(|feed| feed.unsent = None);
        }
        Ok(())
    }
}

impl Feed {
    fn new(live: Arc<Live>) -> Self {
        Self { live, cursor: Cursor::default(), questions: None, count: 0, unsent: None, has_ended: false }
    }

    fn next(&mut self) -> Option<(Uuid, usize, String)> {
        if self.unsent.is_none() {
            let (events, questions) = self.live.since(&mut self.cursor);
            if events.is_empty() && self.questions.as_ref() == Some(&questions) {
                return None;
            }
            let events: Vec<_> = events.into_iter().map(Relayed::from).collect();
            self.has_ended = matches!(events.last(), Some(Relayed::Ended(_)));
            self.questions = Some(questions.clone());
            let batch = Batch { label: self.live.label.get().cloned(), events, questions };
            self.unsent = Some(serde_json::to_string(&batch).expect("a batch is plain data"));
            self.count += 1;
        }
        Some((self.live.id, self.count - 1, self.unsent.clone()?))
    }
}

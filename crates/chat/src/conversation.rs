//! Where a turn's messages are kept: in the store, or only in the request.

use knowhow_model::{Message, Model, Part, Request, Usage};
use knowhow_store::{Conflict, Lease, NewMessage, Reader, Store, StoreError};

use crate::compaction::Compaction;
use crate::history::{History, Reads};
use crate::showing::Showing;
use crate::stored::Detail;
use crate::tokens::{message_tokens, request_tokens};
use crate::{ChatError, Citation, PURGED, images};

/// A request whose first `history` messages are from earlier turns.
pub(crate) struct Draft {
    pub(crate) request: Request,
    pub(crate) history: usize,
    pub(crate) reads: Reads,
}

/// What the turn loop needs of a conversation.
pub(crate) trait Conversation: Sync {
    /// Puts the history before the turn's own messages.
    async fn open(&self, request: Request) -> Result<Draft, ChatError>;

    /// Keeps a step's message. If one of its `sources` has been purged, a stand-in replaces both.
    async fn append(&self, _message: &mut Message, _sources: &mut Vec<Citation>) -> Result<(), ChatError> {
        Ok(())
    }

    async fn load_images(&self, _messages: &mut [Message]) -> Result<(), ChatError> {
        Ok(())
    }

    /// Shortens the history to suit a model that holds `context` tokens, and says whether it could.
    async fn compact(&self, _: &mut Draft, _context: usize, _: &Summarizer<'_>) -> Result<bool, ChatError> {
        Ok(false)
    }
}

pub(crate) struct Summarizer<'a> {
    pub(crate) model: &'a dyn Model,
    pub(crate) on_usage: &'a (dyn Fn(Usage) + Sync),
}

/// A conversation that the client keeps, and sends whole. So many of the request's messages are from earlier turns.
pub(crate) struct InMemory(pub(crate) usize);

impl Conversation for InMemory {
    async fn open(&self, request: Request) -> Result<Draft, ChatError> {
        Ok(Draft { request, history: self.0, reads: Reads::default() })
    }
}

/// A conversation in the store, as one turn holds it.
pub(crate) struct Stored {
    pub(crate) store: Store,
    pub(crate) lease: Lease,
    pub(crate) agent: String,
    pub(crate) model: String,
    /// How many tokens the model holds.
    pub(crate) context: usize,
    pub(crate) showing: Showing,
}

impl Stored {
    pub(crate) fn new_message(&self, message: Message, detail: Detail) -> NewMessage {
        detail.with(message, &self.agent, self.lease.turn_id)
    }

    fn reader(&self) -> Reader<'_> {
        Reader { agent: &self.agent, model: &self.model, context: self.context }
    }

    async fn history(&self) -> Result<History, StoreError> {
        History::read(&self.store, self.lease.conversation_id, self.reader(), usize::MAX).await
    }

    /// The history before this turn, and the turn's position.
    async fn earlier(&self) -> Result<(History, usize), ChatError> {
        let mut history = self.history().await?;
        let start = history.rows.iter().position(|row| row.turn_id == self.lease.turn_id);
        let start = start.ok_or(ChatError::Superseded)?;
        let position = history.rows[start].position;
        history.rows.truncate(start);
        Ok((history, position))
    }
}

impl Conversation for Stored {
    async fn open(&self, mut request: Request) -> Result<Draft, ChatError> {
        let (messages, reads) = self.earlier().await?.0.seen_by(self.reader())?;
        let history = messages.len();
        request.messages.splice(..0, messages);
        Box::pin(self.showing.show(&self.store, &mut request.messages)).await?;
        Ok(Draft { request, history, reads })
    }

    async fn append(&self, message: &mut Message, sources: &mut Vec<Citation>) -> Result<(), ChatError> {
        loop {
            let new =
                self.new_message(message.clone(), Detail { sources: sources.clone(), ..Detail::default() });
            match self.store.continue_turn(self.lease, Some(new)).await {
                Err(StoreError::Conflict(Conflict::Purged)) => {
                    message.parts_mut()[0] = Part::Text(PURGED.into());
                    sources.clear();
                }
                stored => return Ok(stored?),
            }
        }
    }

    async fn load_images(&self, messages: &mut [Message]) -> Result<(), ChatError> {
        Ok(images::load(&self.store, messages).await?)
    }

    async fn compact(
        &self,
        draft: &mut Draft,
        context: usize,
        Summarizer { model, on_usage }: &Summarizer<'_>,
    ) -> Result<bool, ChatError> {
        let fixed = request_tokens(&draft.request) - message_tokens(&draft.request.messages[..draft.history]);
        let (earlier, position) = self.earlier().await?;
        let compaction = Compaction {
            model: *model,
            agent: &self.agent,
            showing: &self.showing,
            context,
            fixed,
            on_usage: *on_usage,
        };
        let Some(summary) = compaction.summarize(earlier, position).await? else { return Ok(false) };
        self.store.add_summary(self.lease, self.reader(), summary).await?;

        // This turn's steps are read again too: their reasoning is bound to what came before it, and a
        // result that was a note may now be the only copy.
        let (mut messages, reads) = self.history().await?.seen_by(self.reader())?;
        let is_user = |message: &Message| matches!(message, Message::User { .. });
        let opening = draft.request.messages.iter().rposition(is_user).unwrap_or_default();
        let start = messages.iter().rposition(is_user).unwrap_or_default();
        self.showing.show(&self.store, &mut messages[..start]).await?;
        messages.splice(start..=start, draft.request.messages.drain(draft.history..=opening));
        (draft.request.messages, draft.history, draft.reads) = (messages, start, reads);
        Ok(true)
    }
}

//! The turn loop: ask the model, run its tools, and ask again.

use std::sync::{Arc, OnceLock};

use knowhow_model::{Message, Model, ModelError, Reply, Request, Stop, ToolCall, Usage};
use knowhow_store::{Lease, MessageRow, Store};
use parking_lot::Mutex;

use crate::compaction::{Compaction, check_fit, message_tokens, request_tokens};
use crate::history::{self, History, Reads, Refused};
use crate::live::Live;
use crate::tool_calls::{Called, Toolbox, give_unique_ids};
use crate::{Answer, ChatError, Event, Outcome, TOOL_STEPS, ToolResult, TurnInfo};

/// A prompt that takes this much of the context is compacted. The rest is for the answer, and for a poor estimate.
const FULL_PERCENT: usize = 80;
/// How often one request is compacted because its server says that it is too long.
const REFITS: usize = 2;

pub(crate) struct Run {
    pub(crate) store: Store,
    pub(crate) lease: Lease,
    pub(crate) live: Arc<Live>,
    pub(crate) toolbox: Toolbox,
    pub(crate) info: Arc<TurnInfo>,
    pub(crate) model: Arc<dyn Model>,
    /// Outside the loop's future, so that a cancelled turn's is known too.
    pub(crate) usage: Mutex<Usage>,
    pub(crate) first_call: OnceLock<Usage>,
}

/// How a turn ended, and its last message, which is stored together with the lease's release.
pub(crate) struct End {
    pub(crate) outcome: Outcome,
    pub(crate) last: Option<MessageRow>,
    pub(crate) was_refused: bool,
}

impl From<Outcome> for End {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, last: None, was_refused: false }
    }
}

/// A request whose first `history` messages are from earlier turns.
struct Draft {
    request: Request,
    history: usize,
    reads: Reads,
}

impl Run {
    pub(crate) async fn converse(&self, request: Request) -> Result<End, ChatError> {
        let (messages, reads) = self.earlier().await?.0.seen_by(&self.info.agent.name)?;
        let mut draft = Draft { request, history: messages.len(), reads };
        draft.request.messages.splice(..0, messages);

        let mut parts = Vec::new();
        for step in 0.. {
            let Reply { text, mut calls, stop, replay, .. } = match self.ask(&mut draft).await {
                Ok(reply) if reply.stop == Stop::Refused => {
                    return Ok(self.refusal(Refused::Message, reply.text, ChatError::Refused));
                }
                Ok(reply) => reply,
                Err(error) => {
                    return draft
                        .blamed_for(&error)
                        .map(|what| self.refusal(what, String::new(), error.clone()))
                        .ok_or(error);
                }
            };
            parts.extend(Some(text.clone()).filter(|text| !text.is_empty()));
            // A call in an unfinished answer may lack its end, so it isn't run.
            if calls.is_empty() || stop != Stop::Finished {
                let row = self.row(Message::Assistant { text, calls: Vec::new(), replay });
                let outcome = match stop {
                    Stop::Finished => Outcome::Answered(Answer {
                        turn_id: self.lease.turn_id,
                        message_id: row.id,
                        parts,
                        usage: self.usage(),
                    }),
                    _ => Outcome::Failed(ChatError::CutOff),
                };
                return Ok(End { last: Some(row), ..outcome.into() });
            }
            if step == TOOL_STEPS {
                break;
            }
            give_unique_ids(&mut calls, &draft.request.messages);
            // Stored before they run, so that no crash can hide a call that took effect.
            let message = Message::Assistant { text, calls: calls.clone(), replay };
            self.store.continue_turn(self.lease, Some(self.row(message.clone()))).await?;
            draft.request.messages.push(message);
            for call in calls {
                self.answer(call, &mut draft).await?;
            }
        }
        Err(ChatError::TooManySteps)
    }

    fn refusal(&self, what: Refused, text: String, error: ChatError) -> End {
        let last = Some(history::refusal_row(what, text, &self.info.agent.name, self.lease.turn_id));
        End { outcome: Outcome::Failed(error), last, was_refused: true }
    }

    pub(crate) fn usage(&self) -> Usage {
        *self.usage.lock()
    }

    fn add_usage(&self, more: Usage) {
        *self.usage.lock() += more;
    }

    async fn ask(&self, draft: &mut Draft) -> Result<Reply, ChatError> {
        let context = self.model.profile().context;
        let size = request_tokens(&draft.request);
        // In a tool loop it would cost the model its reasoning so far, so there it waits until it must.
        let is_in_loop = matches!(draft.request.messages.last(), Some(Message::Tool { .. }));
        if size > if is_in_loop { context } else { context.saturating_mul(FULL_PERCENT) / 100 } {
            match Box::pin(self.compact(draft, context)).await {
                Err(ChatError::Model(error)) if size < context => {
                    tracing::warn!("a compaction failed, and will be tried again: {error}");
                }
                compacted => drop(compacted?),
            }
        }
        check_fit(&draft.request, self.model.profile())?;
        let mut refits = 0;
        loop {
            match self.model.complete(&draft.request, &mut |delta| self.live.push_delta(delta)).await {
                // The estimate was low, or the model holds less than it was said to.
                Err(ModelError::ContextFull(said)) if refits < REFITS => {
                    let context = context.min(request_tokens(&draft.request)) * 3 / 4;
                    if !Box::pin(self.compact(draft, context)).await? {
                        return Err(ModelError::ContextFull(said).into());
                    }
                    refits += 1;
                }
                reply => {
                    let reply = reply?;
                    self.add_usage(reply.usage);
                    let _ = self.first_call.set(reply.usage);
                    return Ok(reply);
                }
            }
        }
    }

    /// Whether it made the history shorter.
    async fn compact(&self, draft: &mut Draft, context: usize) -> Result<bool, ChatError> {
        let agent = &self.info.agent.name;
        let fixed = request_tokens(&draft.request) - message_tokens(&draft.request.messages[..draft.history]);
        let (earlier, position) = self.earlier().await?;
        let compaction = Compaction {
            model: &*self.model,
            agent,
            context,
            fixed,
            on_usage: &|usage| self.add_usage(usage),
        };
        let Some(summary) = compaction.summarize(earlier, position).await? else { return Ok(false) };
        self.store.add_summary(self.lease, agent, summary).await?;

        // This turn's steps are read again too: their reasoning is bound to what came before it, and a
        // result that was a note may now be the only copy.
        let history = History::read(&self.store, self.lease.conversation_id, agent, usize::MAX).await?;
        let (mut messages, reads) = history.seen_by(agent)?;
        let is_user = |message: &Message| matches!(message, Message::User { .. });
        let opening = draft.request.messages.iter().rposition(is_user).unwrap_or_default();
        let start = messages.iter().rposition(is_user).unwrap_or_default();
        messages.splice(start..=start, draft.request.messages.drain(draft.history..=opening));
        (draft.request.messages, draft.history, draft.reads) = (messages, start, reads);
        Ok(true)
    }

    /// The history before this turn, and the turn's position.
    async fn earlier(&self) -> Result<(History, usize), ChatError> {
        let mut history =
            History::read(&self.store, self.lease.conversation_id, &self.info.agent.name, usize::MAX).await?;
        let start = history
            .rows
            .iter()
            .position(|row| row.turn_id == self.lease.turn_id)
            .ok_or(ChatError::Superseded)?;
        let position = history.rows[start].position;
        history.rows.truncate(start);
        Ok((history, position))
    }

    async fn answer(&self, call: ToolCall, draft: &mut Draft) -> Result<(), ChatError> {
        let Called { text, is_error, source } = self.toolbox.call(&call, &self.live, &self.info).await;
        let result = |text| Message::Tool { call_id: call.id.clone(), text, is_error };
        let shown = draft.reads.shown(source.as_deref(), text.clone());
        self.store.continue_turn(self.lease, Some(MessageRow { source, ..self.row(result(text)) })).await?;
        draft.request.messages.push(result(shown.clone()));
        self.live.push(Event::ToolResult(ToolResult {
            call_id: call.id,
            name: call.name,
            text: shown,
            is_error,
        }));
        Ok(())
    }

    fn row(&self, message: Message) -> MessageRow {
        history::to_row(message, &self.info.agent.name, self.lease.turn_id)
    }
}

impl Draft {
    fn blamed_for(&self, error: &ChatError) -> Option<Refused> {
        let ChatError::Model(
            ModelError::Failed(said)
            | ModelError::Status { status: 400 | 413 | 415 | 422 | 500, message: said },
        ) = error
        else {
            return None;
        };
        let said = said.to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| said.contains(word));
        let has_images = self
            .request
            .messages
            .iter()
            .any(|m| matches!(m, Message::User { images, .. } if !images.is_empty()));
        if has_images && says(&["image", "vision input", "multimodal"]) {
            return Some(Refused::Images);
        }
        says(&["content exists risk", "content management policy", "content policy", "usage policy"])
            .then_some(Refused::Message)
    }
}

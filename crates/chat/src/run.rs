//! The turn loop: ask the model, run its tools, and ask again.

use std::collections::HashSet;
use std::sync::Arc;

use knowhow_model::{
    Blame, Delta, File, Image, Message, Model, ModelError, Part, Reply, Request, Stop, ToolCall, Usage,
};
use parking_lot::Mutex;

use crate::conversation::{Conversation, Draft, Summarizer};
use crate::history::IMAGE_REFUSED;
use crate::live::Live;
use crate::loop_guard::LoopGuard;
use crate::stored::Refused;
use crate::tokens::{check_fit, request_tokens};
use crate::tool_calls::{Called, Toolbox, give_unique_ids};
use crate::{Answer, ChatError, Event, Outcome, STEP_CALLS, ToolResult, images, showing};

/// A prompt that takes this much of the context is compacted. The rest is for the answer, and for a poor estimate.
const FULL_PERCENT: usize = 80;
/// How often one request is compacted because its server says that it is too long.
const REFITS: usize = 2;

pub(crate) struct Run<C> {
    pub(crate) conversation: C,
    pub(crate) live: Arc<Live>,
    pub(crate) toolbox: Toolbox,
    /// The tools that the client runs. A call of one ends the turn.
    pub(crate) client_tools: HashSet<String>,
    pub(crate) model: Arc<dyn Model>,
    /// Outside the loop's future, so that it is known however the turn ends.
    pub(crate) tally: Mutex<Tally>,
}

#[derive(Default, Clone, Copy)]
pub(crate) struct Tally {
    pub(crate) usage: Usage,
    pub(crate) first_call: Option<Usage>,
    /// Whether images that an earlier request had were left out.
    pub(crate) dropped_images: bool,
}

/// What a turn has come to.
#[derive(Default)]
pub(crate) struct End {
    /// What the agent said in each step.
    pub(crate) said: Vec<String>,
    /// The model's last message, which isn't kept yet. After a halt, it has the text that was streamed.
    pub(crate) last: Reply,
    pub(crate) halt: Option<Halt>,
    pub(crate) refused: Option<Refused>,
    pub(crate) files: Vec<File>,
}

/// Why a turn ended before its model did.
#[derive(Clone)]
pub(crate) enum Halt {
    Cancelled,
    Failed(ChatError),
}

impl<E: Into<ChatError>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl<C: Conversation> Run<C> {
    pub(crate) async fn converse(&self, request: Request) -> End {
        let mut end = End::default();
        end.halt = self.steps(request, &mut end).await.err();
        end
    }

    /// Ends the tools' work. What went wrong in that becomes the end of the reply, which every client shows.
    pub(crate) async fn end_tools(&self, end: &mut End) {
        for failure in self.toolbox.end_turn().await {
            let has_text = !end.last.text.trim().is_empty();
            let more = if has_text { format!("\n\n{failure}") } else { failure };
            self.live.push_delta(Delta::Text(&more));
            end.last.text.push_str(&more);
            match end.said.last_mut().filter(|_| has_text) {
                Some(last) => last.push_str(&more),
                None => end.said.push(more),
            }
        }
        end.files = self.toolbox.info.files.take_delivered();
    }

    pub(crate) fn outcome(&self, end: &End, message_id: uuid::Uuid) -> Outcome {
        match (end.halt.clone(), end.last.stop) {
            (Some(Halt::Cancelled), _) => Outcome::Cancelled,
            (Some(Halt::Failed(error)), _) => Outcome::Failed(error),
            (None, Stop::CutOff) => Outcome::Failed(ChatError::CutOff),
            (None, Stop::Refused) => Outcome::Failed(ChatError::Refused),
            (None, Stop::Finished) => {
                let (turn_id, usage) = (self.live.id, self.tally.lock().usage);
                Outcome::Answered(Answer {
                    conversation_id: self.toolbox.info.conversation_id,
                    turn_id,
                    message_id,
                    parts: end.said.clone(),
                    files: end.files.clone(),
                    usage,
                })
            }
        }
    }

    async fn steps(&self, request: Request, end: &mut End) -> Result<(), Halt> {
        let (mut draft, mut guard) = (self.conversation.open(request).await?, LoopGuard::default());
        loop {
            let start = self.live.now();
            let asked = self.unless_cancelled(self.ask(&mut draft, end.said.is_empty())).await;
            let mut reply = asked.and_then(|reply| Ok(reply?)).inspect_err(|halt| {
                end.last.text = self.live.text_since(start);
                end.refused = refused_part(halt, &draft);
            })?;
            end.said.extend(Some(reply.text.clone()).filter(|text| !text.trim().is_empty()));
            let tools_off = draft.request.controls.tools_off;
            if tools_off && !reply.calls.is_empty() && reply.text.trim().is_empty() {
                return Err(ChatError::TooManySteps.into());
            }
            // A call in an unfinished answer may lack its end, so it isn't run.
            reply.calls.retain(|_| reply.stop == Stop::Finished && !tools_off);
            give_unique_ids(&mut reply.calls, &draft.request.messages);
            if reply.calls.iter().all(|call| self.client_tools.contains(&call.name)) {
                end.refused = (reply.stop == Stop::Refused).then_some(Refused::Message);
                end.last = reply;
                return Ok(());
            }
            Box::pin(self.run_calls(reply, &mut draft, &mut guard)).await?;
        }
    }

    /// Only waits are cut short. A write is always seen through, so what is stored is known.
    async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T, Halt> {
        tokio::select! {
            biased;
            () = self.live.cancelled.cancelled() => Err(Halt::Cancelled),
            done = work => Ok(done),
        }
    }

    /// The model's next message. If the server objects to the request, it is sent again with less.
    async fn ask(&self, draft: &mut Draft, needs_words: bool) -> Result<Reply, ChatError> {
        let profile = self.model.profile();
        self.tally.lock().dropped_images |= images::trim(&mut draft.request.messages);
        self.make_room(draft).await?;
        check_fit(&draft.request, profile)?;
        let (mut refits, mut was_empty) = (0, false);
        loop {
            if profile.takes_images {
                self.conversation.load_images(&mut draft.request.messages).await?;
            }
            let start = self.live.now();
            let error =
                match self.model.complete(&draft.request, &mut |delta| self.live.push_delta(delta)).await {
                    Ok(reply) => {
                        let mut tally = self.tally.lock();
                        tally.usage += reply.usage;
                        tally.first_call.get_or_insert(reply.usage);
                        let is_empty = reply.stop == Stop::Finished
                            && reply.calls.is_empty()
                            && reply.text.trim().is_empty();
                        match (is_empty && needs_words, std::mem::replace(&mut was_empty, true)) {
                            (false, _) => return Ok(reply),
                            (true, false) => continue,
                            (true, true) => return Err(ChatError::EmptyReply),
                        }
                    }
                    Err(error) => error,
                };
            // Words that have been shown can't be taken back.
            let can_retry = self.live.text_since(start).is_empty();
            if !can_retry || !Box::pin(self.lighten(draft, &error, &mut refits)).await? {
                return Err(error.into());
            }
        }
    }

    async fn make_room(&self, draft: &mut Draft) -> Result<(), ChatError> {
        let (context, size) = (self.model.profile().context, request_tokens(&draft.request));
        // In a tool loop it would cost the model its reasoning so far, so there it waits until it must.
        let is_in_loop = matches!(draft.request.messages.last(), Some(Message::Tool { .. }));
        if size <= if is_in_loop { context } else { context.saturating_mul(FULL_PERCENT) / 100 } {
            return Ok(());
        }
        match Box::pin(self.compact(draft, context)).await {
            Err(ChatError::Model(error)) if size < context => {
                tracing::warn!("a compaction failed, and will be tried again: {error}");
                Ok(())
            }
            compacted => compacted.map(drop),
        }
    }

    /// Leaves out of this turn's requests what `error` may be about, and says whether there was any.
    async fn lighten(
        &self,
        draft: &mut Draft,
        error: &ModelError,
        refits: &mut usize,
    ) -> Result<bool, ChatError> {
        let blame = error.blame();
        // Servers have many words for a PDF that is damaged, locked or has too many pages.
        let may_be_pdf = blame != Some(Blame::Images)
            && matches!(error, ModelError::Status { status: 400 | 413 | 422, .. })
            || matches!(error, ModelError::ContextFull(_));
        if may_be_pdf && showing::leave_out_pdfs(&mut draft.request.messages) {
            tracing::warn!("a turn goes on without its PDFs: {error}");
            return Ok(true);
        }
        if matches!(blame, Some(Blame::Images | Blame::Size)) {
            // A link that has gone dead is the likeliest cause.
            let is_link = |image: &Image| blame == Some(Blame::Images) && image.sent().is_none();
            let earlier = &mut draft.request.messages[..draft.history];
            if images::replace(earlier, is_link, IMAGE_REFUSED)
                || images::replace(earlier, |_| true, IMAGE_REFUSED)
            {
                tracing::warn!("a turn goes on without earlier images: {error}");
                self.tally.lock().dropped_images = true;
                return Ok(true);
            }
        }
        // The estimate was low, or the model or its server holds less than it was said to.
        let is_too_long =
            matches!(error, ModelError::ContextFull(_)) || blame == Some(Blame::Size) && !has_images(draft);
        if !is_too_long || *refits == REFITS {
            return Ok(false);
        }
        *refits += 1;
        self.compact(draft, self.model.profile().context.min(request_tokens(&draft.request)) * 3 / 4).await
    }

    async fn compact(&self, draft: &mut Draft, context: usize) -> Result<bool, ChatError> {
        let summarizer =
            Summarizer { model: &*self.model, on_usage: &|usage| self.tally.lock().usage += usage };
        self.conversation.compact(draft, context, &summarizer).await
    }

    async fn run_calls(&self, reply: Reply, draft: &mut Draft, guard: &mut LoopGuard) -> Result<(), Halt> {
        let Reply { text, mut calls, replay, .. } = reply;
        let mut notes = Vec::from_iter((calls.len() > STEP_CALLS).then(|| {
            format!("[You made {} calls at once. Only the first {STEP_CALLS} were run.]", calls.len())
        }));
        calls.truncate(STEP_CALLS);
        // Kept before they run, so that no crash can hide a call that took effect.
        let mut message = Message::Assistant { text, calls: calls.clone(), replay };
        self.conversation.append(&mut message, &mut Vec::new()).await?;
        draft.request.messages.push(message);

        guard.begin_step();
        let mut calls = calls.into_iter().peekable();
        while let Some(call) = calls.next() {
            let mut called = if self.client_tools.contains(&call.name) {
                Called::too_early()
            } else {
                self.unless_cancelled(self.toolbox.call(&call, &self.live)).await?
            };
            guard.note(&call, called.is_error, !called.sources.is_empty());
            if calls.peek().is_none() {
                if let Some(reason) = guard.verdict() {
                    draft.request.controls.tools_off = true;
                    draft.request.controls.must_call = None;
                    notes.push(format!(
                        "[{reason}, so your tools are off for this turn. Answer the user now.]"
                    ));
                }
                called.parts.extend(notes.drain(..).map(Part::Text));
            }
            self.keep_result(call, called, draft).await?;
        }
        Ok(())
    }

    async fn keep_result(&self, call: ToolCall, called: Called, draft: &mut Draft) -> Result<(), ChatError> {
        let Called { parts, is_error, mut sources } = called;
        let mut message = Message::Tool { call_id: call.id.clone(), parts, is_error };
        self.conversation.append(&mut message, &mut sources).await?;
        let source = sources.first().filter(|_| !is_error).map(|source| source.id.clone());
        draft.reads.shorten(source, message.parts_mut());
        let (text, parts) =
            (message.text().to_owned(), message.parts()[1..].iter().map(Part::unloaded).collect());
        let result = ToolResult { call_id: call.id, name: call.name, text, parts, sources, is_error };
        draft.request.messages.push(message);
        self.live.push(Event::ToolResult(result));
        Ok(())
    }
}

fn has_images(draft: &Draft) -> bool {
    draft.request.messages[draft.history..].iter().flat_map(Message::parts).any(|part| part.image().is_some())
}

/// What of this turn the model's server wouldn't take.
fn refused_part(halt: &Halt, draft: &Draft) -> Option<Refused> {
    let Halt::Failed(ChatError::Model(error)) = halt else { return None };
    match error.blame()? {
        Blame::Images | Blame::Size => has_images(draft).then_some(Refused::Images),
        Blame::Message => Some(Refused::Message),
    }
}

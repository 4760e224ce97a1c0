//! A turn of a conversation that the caller keeps. It has a turn's prompt and tools, and stores nothing.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use knowhow_model::{Controls, Delta, Message, OnDelta, Reply, Stop, ToolSpec};

use crate::compaction::check_fit;
use crate::live::Live;
use crate::prompt::Prompt;
use crate::tool_calls::{Called, Toolbox, give_unique_ids};
use crate::{ChatError, TOOL_STEPS, TurnSpec};

const NOT_YET: &str = "This call wasn't run, as it came together with one that is answered first. Make it again if you still need it.";
const GAP: &str = "\n\n";

/// What the caller has of the conversation, around its last message from the user.
#[derive(Debug, Clone, Default)]
pub struct Given {
    pub before: Vec<Message>,
    /// Calls of the caller's tools, and their results.
    pub after: Vec<Message>,
    /// The caller runs these.
    pub tools: Vec<ToolSpec>,
    pub controls: Controls,
}

impl TurnSpec {
    /// Runs its own tools until the model answers, or calls one of the caller's. The reply has the text and
    /// the usage of every step.
    pub(crate) async fn complete(mut self, given: Given, on_delta: OnDelta<'_>) -> Result<Reply, ChatError> {
        let theirs: HashSet<_> = given.tools.iter().map(|tool| tool.name.clone()).collect();
        // Nobody can be asked here.
        self.tools.retain(|tool| !tool.needs_confirmation() && !theirs.contains(&tool.spec().name));
        let Prompt { tools, mut request, .. } = self.prompt().await?;
        request.tools.extend(given.tools);
        let mut names = HashSet::new();
        if let Some(twin) = request.tools.iter().find(|tool| !names.insert(&tool.name)) {
            return Err(ChatError::ToolNamedTwice(twin.name.clone()));
        }
        request.messages.splice(..0, given.before);
        request.messages.extend(given.after);
        request.controls = given.controls;

        let (toolbox, unfollowed) = (Toolbox::new(tools, Duration::ZERO), Live::new(None));
        let (info, profile, mut whole) = (Arc::new(self.info), self.model.profile(), Reply::default());
        for _ in 0..=TOOL_STEPS {
            check_fit(&request, profile)?;
            let mut needs_gap = !whole.text.is_empty();
            let mut pass_on = |delta: Delta<'_>| {
                if matches!(delta, Delta::Text(text) if !text.is_empty()) && std::mem::take(&mut needs_gap) {
                    on_delta(Delta::Text(GAP));
                }
                on_delta(delta);
            };
            let Reply { text, mut calls, stop, usage, replay } =
                self.model.complete(&request, &mut pass_on).await?;
            whole.text.extend([if whole.text.is_empty() || text.is_empty() { "" } else { GAP }, &text]);
            whole.usage += usage;
            // A call in an unfinished answer may lack its end.
            calls.retain(|_| stop == Stop::Finished);
            give_unique_ids(&mut calls, &request.messages);
            if calls.iter().all(|call| theirs.contains(&call.name)) {
                return Ok(Reply { calls, stop, ..whole });
            }
            request.messages.push(Message::Assistant { text, calls: calls.clone(), replay });
            for call in calls {
                // The caller would never send our results back, so the model acts on them now.
                let (text, is_error) = if theirs.contains(&call.name) {
                    (NOT_YET.to_owned(), true)
                } else {
                    let Called { text, is_error, .. } = toolbox.call(&call, &unfollowed, &info).await;
                    (text, is_error)
                };
                request.messages.push(Message::Tool { call_id: call.id, text, is_error });
            }
        }
        Err(ChatError::TooManySteps)
    }
}

//! A turn of a conversation that the caller keeps. It runs the same loop, and stores nothing.

use std::collections::HashSet;
use std::sync::Arc;

use knowhow_model::{Controls, Delta, Message, OnDelta, Reply, ToolSpec};
use parking_lot::Mutex;
use uuid::Uuid;

use crate::conversation::InMemory;
use crate::live::Live;
use crate::prompt::Prompt;
use crate::run::{End, Halt, Run};
use crate::tool_calls::Toolbox;
use crate::{ChatError, Event, Turn, TurnSpec};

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
        let client_tools: HashSet<_> = given.tools.iter().map(|tool| tool.name.clone()).collect();
        // Nobody can be asked here.
        let Prompt { tools, mut request, .. } = self
            .prompt(|tool| !tool.needs_confirmation() && !client_tools.contains(&tool.spec().name))
            .await?;
        request.tools.extend(given.tools);
        let mut names = HashSet::new();
        if let Some(twin) = request.tools.iter().find(|tool| !names.insert(&tool.name)) {
            return Err(ChatError::ToolNamedTwice(twin.name.clone()));
        }
        let conversation = InMemory(given.before.len());
        request.messages.splice(..0, given.before);
        request.messages.extend(given.after);
        request.controls = given.controls;

        let (live, toolbox) = (Arc::new(Live::new(None)), Toolbox::new(tools, self.info, None));
        let mut turn = Turn::new(Arc::clone(&live)).without_steps();
        let run =
            Run { conversation, live, toolbox, client_tools, model: self.model, tally: Mutex::default() };
        let converse = async {
            let mut end = run.converse(request).await;
            run.end_tools(&mut end).await;
            run.live.push(Event::Ended(run.outcome(&end, Uuid::nil())));
            end
        };
        let pass_on = async {
            while let Some(event) = turn.next().await {
                match event {
                    Event::Text(text) => on_delta(Delta::Text(&text)),
                    Event::Reasoning(text) => on_delta(Delta::Reasoning(&text)),
                    _ => {}
                }
            }
        };
        match tokio::join!(converse, pass_on).0 {
            End { halt: Some(Halt::Failed(error)), .. } => Err(error),
            End { said, last, .. } => {
                Ok(Reply { text: said.join("\n\n"), usage: run.tally.lock().usage, ..last })
            }
        }
    }
}

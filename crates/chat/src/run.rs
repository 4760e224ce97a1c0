//! The turn loop: ask the model, run its tools, and ask again.

use std::collections::HashSet;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use knowhow_model::{Image, Message, Model, Request, Stop, ToolCall, Usage};
use knowhow_store::{Lease, MessageRow, Store};

use crate::live::Live;
use crate::prompt::Prompt;
use crate::{
    Answer, ChatError, Event, MESSAGE_BYTES, Outcome, TOOL_STEPS, Tool, ToolResult, TurnInfo, history,
};

pub(crate) struct Run {
    pub(crate) store: Store,
    pub(crate) lease: Lease,
    pub(crate) confirmation_timeout: Duration,
    pub(crate) live: Arc<Live>,
    pub(crate) prompt: Prompt,
    pub(crate) info: Arc<TurnInfo>,
    pub(crate) model: Arc<dyn Model>,
}

impl Run {
    /// Gives the outcome and the last message, which is stored together with the lease's release.
    pub(crate) async fn converse(
        mut self,
        images: Vec<Image>,
    ) -> Result<(Outcome, Option<MessageRow>), ChatError> {
        let rows = self.store.history(self.lease.conversation_id).await?;
        let earlier = rows.into_iter().filter(|row| row.turn_id != self.lease.turn_id);
        let history = history::seen_by(&self.info.agent.name, earlier)?;
        let mut request = self.prompt.request(history, self.info.message.clone(), images);

        let (mut parts, mut usage) = (Vec::new(), Usage::default());
        for step in 0.. {
            let mut reply = self.model.complete(&request, &mut |delta| self.live.push_delta(delta)).await?;
            usage += reply.usage;
            parts.extend(Some(reply.text.clone()).filter(|text| !text.is_empty()));
            // A call in an unfinished answer may lack its end, so it isn't run.
            if reply.calls.is_empty() || reply.stop != Stop::Finished {
                let row = self.row(Message::assistant(reply.text));
                let outcome = match reply.stop {
                    Stop::Finished => Outcome::Answered(Answer { message_id: row.id, parts, usage }),
                    Stop::CutOff => Outcome::Failed(ChatError::CutOff),
                    Stop::Refused => Outcome::Failed(ChatError::Refused),
                };
                return Ok((outcome, Some(row)));
            }
            if step == TOOL_STEPS {
                break;
            }
            give_unique_ids(&mut reply.calls, &request);
            // Stored before they run, so that no crash can hide a call that took effect.
            self.append(
                &mut request,
                Message::Assistant { text: reply.text, calls: reply.calls.clone() },
                None,
            )
            .await?;
            for call in reply.calls {
                self.answer(call, &mut request).await?;
            }
        }
        Err(ChatError::TooManySteps)
    }

    async fn answer(&self, call: ToolCall, request: &mut Request) -> Result<(), ChatError> {
        let result = self.run_tool(&call).await;
        let is_error = result.is_err();
        let (Ok(mut text) | Err(mut text)) = result;
        if text.len() > MESSAGE_BYTES {
            text.truncate(text.floor_char_boundary(MESSAGE_BYTES));
            text.push_str("\n[The result was cut here, at the limit of 1 MiB.]");
        }
        let source = self
            .tool(&call)
            .zip(call.parse_arguments().ok())
            .and_then(|(tool, arguments)| tool.source(&arguments.into()));
        self.append(
            request,
            Message::Tool { call_id: call.id.clone(), text: text.clone(), is_error },
            source,
        )
        .await?;
        self.live.push(Event::ToolResult(ToolResult { call_id: call.id, name: call.name, text, is_error }));
        Ok(())
    }

    /// An error here is for the model to read.
    async fn run_tool(&self, call: &ToolCall) -> Result<String, String> {
        let tool = self.tool(call);
        let arguments = call.parse_arguments();
        if tool.is_some_and(|tool| tool.needs_confirmation()) && arguments.is_ok() {
            match tokio::time::timeout(self.confirmation_timeout, self.live.ask(call)).await {
                Ok(Ok(true)) => {}
                Ok(_) => return Err("The user declined this call, so it was not run.".into()),
                Err(_) => return Err("Nobody confirmed this call in time, so it was not run.".into()),
            }
        } else {
            self.live.push(Event::ToolCall(call.clone()));
        }
        let tool = tool.ok_or_else(|| self.no_such_tool(&call.name))?;
        let arguments =
            arguments.map_err(|error| format!("The arguments must be a JSON object: {error}."))?;
        match AssertUnwindSafe(tool.call(arguments.into(), Arc::clone(&self.info))).catch_unwind().await {
            Ok(result) => result.map_err(|error| error.to_string()),
            Err(_) => Err("The tool crashed.".into()),
        }
    }

    fn tool(&self, call: &ToolCall) -> Option<&Arc<dyn Tool>> {
        self.prompt.tools.iter().find(|tool| tool.spec().name == call.name)
    }

    fn no_such_tool(&self, name: &str) -> String {
        let names: Vec<_> = self.prompt.tools.iter().map(|tool| tool.spec().name.as_str()).collect();
        let yours = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        format!("No tool {name:?} here. Yours: {yours}.")
    }

    async fn append(
        &self,
        request: &mut Request,
        message: Message,
        source: Option<String>,
    ) -> Result<(), ChatError> {
        self.store
            .continue_turn(self.lease, Some(MessageRow { source, ..self.row(message.clone()) }))
            .await?;
        request.messages.push(message);
        Ok(())
    }

    fn row(&self, message: Message) -> MessageRow {
        history::to_row(message, &self.info.agent.name, self.lease.turn_id)
    }
}

/// Some servers give no id, or number each answer's calls from zero. Others refuse such a history.
fn give_unique_ids(calls: &mut [ToolCall], request: &Request) {
    let earlier = request.messages.iter().filter_map(|message| match message {
        Message::Tool { call_id, .. } => Some(call_id.as_str()),
        _ => None,
    });
    let mut taken: HashSet<_> = earlier.collect();
    for call in calls {
        if call.id.is_empty() || taken.contains(call.id.as_str()) {
            call.id = ToolCall::new_id();
        }
        taken.insert(&call.id);
    }
}

//! Runs a model's tool calls. Whatever goes wrong is the model's to read.

use std::collections::HashSet;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use knowhow_model::{Message, Part, ToolCall};
use parking_lot::Mutex;
use serde_json::Value;
use tracing::Instrument;

use crate::live::Live;
use crate::stored::all_parts;
use crate::telemetry::{record_error, tool_span};
use crate::{
    Citation, Event, MESSAGE_BYTES, Output, Preview, Question, Role, Tool, ToolError, TurnInfo, images,
};

/// How long a tool may keep its turn from ending.
const ENDING: Duration = Duration::from_mins(10);
const UNANSWERED: &str = "Nobody confirmed this call in time, so it was not run.";
const TOO_EARLY: &str = "This call wasn't run, as it came together with one that is answered first. Make it again if you still need it.";

/// One turn's tools.
pub(crate) struct Toolbox {
    tools: Vec<Arc<dyn Tool>>,
    pub(crate) info: TurnInfo,
    confirmation_timeout: Duration,
    is_unattended: AtomicBool,
    called: Mutex<Vec<Arc<dyn Tool>>>,
}

pub(crate) struct Called {
    /// The first is its text.
    pub(crate) parts: Vec<Part>,
    pub(crate) is_error: bool,
    pub(crate) sources: Vec<Citation>,
}

impl Called {
    /// For a call of the client's tool that came with calls of ours. The client would never send our results back,
    /// so the model acts on those first.
    pub(crate) fn too_early() -> Self {
        Self { parts: vec![Part::Text(TOO_EARLY.into())], is_error: true, sources: Vec::new() }
    }
}

/// Ends a call's output also when its turn is cancelled, so that no progress follows the turn's end.
struct Ending<'a>(&'a Output);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.take();
    }
}

impl Toolbox {
    /// With no `confirmation_timeout`, nobody can be asked.
    pub(crate) fn new(
        tools: Vec<Arc<dyn Tool>>,
        info: TurnInfo,
        confirmation_timeout: Option<Duration>,
    ) -> Self {
        let is_unattended = AtomicBool::new(confirmation_timeout.is_none());
        let confirmation_timeout = confirmation_timeout.unwrap_or_default();
        Self { tools, info, confirmation_timeout, is_unattended, called: Mutex::default() }
    }

    /// Lets each tool that was called end its work, and gives a sentence for each that failed to.
    pub(crate) async fn end_turn(&self) -> Vec<String> {
        let (called, mut failures) = (std::mem::take(&mut *self.called.lock()), Vec::new());
        for tool in called {
            let ended =
                tokio::time::timeout(ENDING, guarded(tool.end_turn(Arc::new(self.info.clone())))).await;
            if let Err(cause) = ended.unwrap_or_else(|_| Err("It took over 10 minutes.".into())) {
                let name = &tool.spec().name;
                tracing::warn!("the tool {name} failed at the end of a turn: {cause}");
                failures.push(match self.info.role {
                    Role::Guest => "[Some of this turn's work couldn't be finished or saved.]".into(),
                    _ => format!(
                        "[The tool {name} couldn't finish its work: {}]",
                        crate::one_line(&cause, 2000)
                    ),
                });
            }
        }
        failures
    }

    fn note_called(&self, tool: &Arc<dyn Tool>) {
        let mut called = self.called.lock();
        if !called.iter().any(|other| Arc::ptr_eq(other, tool)) {
            called.push(Arc::clone(tool));
        }
    }

    pub(crate) async fn call(&self, call: &ToolCall, live: &Arc<Live>) -> Called {
        let is_known = self.tools.iter().any(|tool| tool.spec().name == call.name);
        let span = tool_span(if is_known { &call.name } else { "unknown" }, &call.id);
        let info = Arc::new(TurnInfo { output: Output::new(call, live), ..self.info.clone() });
        let _ending = Ending(&info.output);
        let attempted = self.attempt(call, live, &info).instrument(span.clone()).await;
        let is_error = attempted.as_ref().inspect_err(|_| record_error(&span, "tool_error")).is_err();
        let (Ok(mut text) | Err(mut text)) = attempted;
        if text.len() > MESSAGE_BYTES {
            text.truncate(text.floor_char_boundary(MESSAGE_BYTES));
            text.push_str("\n[The result was cut here, at the limit of 1 MiB.]");
        }
        let mut given = info.output.take();
        images::scale(&mut given.parts).await;
        Called { parts: all_parts(text, given.parts), is_error, sources: given.sources }
    }

    async fn attempt(&self, call: &ToolCall, live: &Live, info: &Arc<TurnInfo>) -> Result<String, String> {
        let announce = || live.push(Event::ToolCall(call.clone()));
        let (tool, arguments) = self.find(call).inspect_err(|_| announce())?;
        if tool.needs_confirmation_for(&arguments, info) {
            let proposal = guarded(tool.propose(&arguments, info)).await.inspect_err(|_| announce())?;
            let (preview, action) = proposal.map(|proposal| (proposal.preview, proposal.action)).unzip();
            let preview = preview.unwrap_or_else(|| Preview::of_arguments(call));
            self.ask(Question { call: call.clone(), preview }, live).await?;
            if let Some(action) = action {
                self.note_called(tool);
                return guarded(action).await;
            }
        } else {
            announce();
        }
        self.note_called(tool);
        guarded(tool.call(arguments, Arc::clone(info))).await
    }

    fn find(&self, call: &ToolCall) -> Result<(&Arc<dyn Tool>, Value), String> {
        let tool = self.tools.iter().find(|tool| tool.spec().name == call.name);
        let tool = tool.ok_or_else(|| self.no_such_tool(&call.name))?;
        let arguments = call
            .parse_arguments()
            .map_err(|error| format!("The arguments must be a JSON object: {error}."))?;
        Ok((tool, arguments.into()))
    }

    async fn ask(&self, question: Question, live: &Live) -> Result<(), &'static str> {
        // The user is away. When they are back, their answer mustn't approve a call that they haven't seen.
        if self.is_unattended.load(Ordering::Relaxed) {
            live.push(Event::ToolCall(question.call));
            return Err(UNANSWERED);
        }
        match tokio::time::timeout(self.confirmation_timeout, live.ask(question).await).await {
            Ok(Ok(true)) => Ok(()),
            Ok(_) => Err("The user declined this call, so it was not run."),
            Err(_) => {
                self.is_unattended.store(true, Ordering::Relaxed);
                Err(UNANSWERED)
            }
        }
    }

    fn no_such_tool(&self, name: &str) -> String {
        let names: Vec<_> = self.tools.iter().map(|tool| tool.spec().name.as_str()).collect();
        let yours = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        format!("No tool {name:?} here. Yours: {yours}.")
    }
}

async fn guarded<T>(work: impl Future<Output = Result<T, ToolError>>) -> Result<T, String> {
    let result = AssertUnwindSafe(work).catch_unwind().await.map_err(|_| "The tool crashed.")?;
    result.map_err(|error| error.to_string())
}

/// Some servers give no id, an odd one, or number each answer's calls from zero. Others refuse such a history.
pub(crate) fn give_unique_ids(calls: &mut [ToolCall], earlier: &[Message]) {
    let earlier = earlier.iter().filter_map(|message| match message {
        Message::Tool { call_id, .. } => Some(call_id.as_str()),
        _ => None,
    });
    let mut taken: HashSet<_> = earlier.collect();
    for call in calls {
        if !call.has_safe_id() || taken.contains(call.id.as_str()) {
            call.id = ToolCall::new_id();
        }
        taken.insert(&call.id);
    }
}

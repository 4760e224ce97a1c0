//! Runs a model's tool calls. Whatever goes wrong is the model's to read.

use std::collections::HashSet;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use knowhow_model::{Message, ToolCall};

use crate::live::Live;
use crate::{Event, MESSAGE_BYTES, Tool, TurnInfo};

pub(crate) struct Toolbox {
    pub(crate) tools: Vec<Arc<dyn Tool>>,
    pub(crate) confirmation_timeout: Duration,
}

pub(crate) struct Called {
    pub(crate) text: String,
    pub(crate) is_error: bool,
    pub(crate) source: Option<String>,
}

impl Toolbox {
    pub(crate) async fn call(&self, call: &ToolCall, live: &Live, info: &Arc<TurnInfo>) -> Called {
        let (mut text, is_error, source) = match self.attempt(call, live, info).await {
            Ok((text, source)) => (text, false, source),
            Err(text) => (text, true, None),
        };
        if text.len() > MESSAGE_BYTES {
            text.truncate(text.floor_char_boundary(MESSAGE_BYTES));
            text.push_str("\n[The result was cut here, at the limit of 1 MiB.]");
        }
        Called { text, is_error, source }
    }

    async fn attempt(
        &self,
        call: &ToolCall,
        live: &Live,
        info: &Arc<TurnInfo>,
    ) -> Result<(String, Option<String>), String> {
        let tool = self.tools.iter().find(|tool| tool.spec().name == call.name);
        let arguments = call.parse_arguments();
        if tool.is_some_and(|tool| tool.needs_confirmation()) && arguments.is_ok() {
            match tokio::time::timeout(self.confirmation_timeout, live.ask(call)).await {
                Ok(Ok(true)) => {}
                Ok(_) => return Err("The user declined this call, so it was not run.".into()),
                Err(_) => return Err("Nobody confirmed this call in time, so it was not run.".into()),
            }
        } else {
            live.push(Event::ToolCall(call.clone()));
        }
        let tool = tool.ok_or_else(|| self.no_such_tool(&call.name))?;
        let arguments =
            arguments.map_err(|error| format!("The arguments must be a JSON object: {error}."))?.into();
        let source = tool.source(&arguments);
        match AssertUnwindSafe(tool.call(arguments, Arc::clone(info))).catch_unwind().await {
            Ok(result) => result.map(|text| (text, source)).map_err(|error| error.to_string()),
            Err(_) => Err("The tool crashed.".into()),
        }
    }

    fn no_such_tool(&self, name: &str) -> String {
        let names: Vec<_> = self.tools.iter().map(|tool| tool.spec().name.as_str()).collect();
        let yours = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        format!("No tool {name:?} here. Yours: {yours}.")
    }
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

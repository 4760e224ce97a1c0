//! Ends a tool loop that leads nowhere, so that the user still gets an answer.

use std::collections::HashSet;

use knowhow_model::ToolCall;

use crate::TOOL_STEPS;

/// Steps in a row that only repeat earlier calls. With the first try and the answer, that is five calls of the model.
const REPEATS: usize = 3;
/// Steps in a row in which every call failed, however they differed.
const FAILURES: usize = 10;

#[derive(Default)]
pub(crate) struct LoopGuard {
    /// The calls that would teach the model nothing if it made them again: failures, and texts that it has looked up.
    spent: HashSet<(String, String)>,
    steps: usize,
    steps_without_news: usize,
    steps_without_success: usize,
}

impl LoopGuard {
    pub(crate) fn begin_step(&mut self) {
        self.steps += 1;
        self.steps_without_news += 1;
        self.steps_without_success += 1;
    }

    pub(crate) fn note(&mut self, call: &ToolCall, is_error: bool, is_lookup: bool) {
        let is_spent = is_error || is_lookup;
        if !is_spent || self.spent.insert((call.name.clone(), call.shown_arguments().to_string())) {
            self.steps_without_news = 0;
        }
        if !is_error {
            self.steps_without_success = 0;
        }
    }

    /// Why the tools are now to be switched off, in words for the model.
    pub(crate) fn verdict(&self) -> Option<&'static str> {
        if self.steps_without_news >= REPEATS {
            Some("You keep making the same calls")
        } else if self.steps_without_success >= FAILURES {
            Some("Your calls keep failing")
        } else {
            (self.steps >= TOOL_STEPS).then_some("You have reached the limit of tool steps")
        }
    }
}

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ToolCall;

/// A piece of a reply, as it streams.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delta<'a> {
    Text(&'a str),
    /// Thinking, which is shown apart and is no part of the answer.
    Reasoning(&'a str),
}

pub type OnDelta<'a> = &'a mut (dyn for<'d> FnMut(Delta<'d>) + Send);

/// All that a model answered to one request.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub stop: Stop,
    pub usage: Usage,
    pub replay: Replay,
}

impl Reply {
    pub(crate) fn say(&mut self, text: &str, on_delta: OnDelta) {
        if !text.is_empty() {
            on_delta(Delta::Text(text));
            self.text.push_str(text);
        }
    }
}

/// What a provider wants back with a message of its own, such as signed reasoning. Only its adapter reads it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replay {
    /// No other model is sent it.
    pub model: String,
    /// Sent back in every later request.
    pub lasting: Value,
    /// Sent back until the turn ends. It may be bound to this turn's text, so it is never stored.
    #[serde(skip)]
    pub for_turn: Value,
}

/// Why a model stopped.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Stop {
    /// It was done, or wants its tool calls answered.
    #[default]
    Finished,
    /// It ran out of output tokens or context.
    CutOff,
    /// It or its provider declined to answer.
    Refused,
}

/// Token counts, as the provider reports them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// The whole prompt, including what was cached or written.
    pub input: u64,
    /// The part of the input that was read from the cache.
    pub cached: u64,
    /// The part of the input that was written to the cache, where that is billed.
    pub written: u64,
    pub output: u64,
    /// `None` unless the price of every call is known.
    pub cost_usd: Option<f64>,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.cost_usd = match (*self == Self::default(), other == Self::default()) {
            (true, _) => other.cost_usd,
            (_, true) => self.cost_usd,
            _ => self.cost_usd.zip(other.cost_usd).map(|(ours, theirs)| ours + theirs),
        };
        self.input = self.input.saturating_add(other.input);
        self.cached = self.cached.saturating_add(other.cached);
        self.written = self.written.saturating_add(other.written);
        self.output = self.output.saturating_add(other.output);
    }
}

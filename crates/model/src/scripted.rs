use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Delta, Model, ModelError, OnDelta, Placement, Profile, Reply, Request, ToolCall};

/// A model for tests. It plays its script in order, and records what it was sent.
///
/// Clones share both, so keep one to look at after the app has the other. Past the script's end it fails.
#[derive(Debug, Clone)]
pub struct ScriptedModel {
    profile: Profile,
    state: Arc<Mutex<State>>,
}

#[derive(Debug, Default)]
struct State {
    script: VecDeque<Step>,
    requests: Vec<Request>,
}

#[derive(Debug)]
enum Step {
    Answer(Result<Box<Reply>, ModelError>),
    Stall(String),
    BreakOff(String, ModelError),
}

impl Default for ScriptedModel {
    fn default() -> Self {
        Self { profile: Profile::new("scripted"), state: Arc::default() }
    }
}

impl ScriptedModel {
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the name that a turn chooses it by.
    #[must_use]
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.profile.name = name.into();
        self
    }

    #[must_use]
    pub fn placement(mut self, placement: Placement) -> Self {
        self.profile.placement = placement;
        self
    }

    /// Sets how many input tokens it claims to hold.
    #[must_use]
    pub fn context(mut self, tokens: usize) -> Self {
        self.profile.context = tokens;
        self
    }

    /// Adds a step that streams `text` word by word.
    #[must_use]
    pub fn say(self, text: impl Into<String>) -> Self {
        self.reply(Reply { text: text.into(), ..Reply::default() })
    }

    /// Adds a step that calls one tool, with `arguments` in JSON.
    #[must_use]
    pub fn call(self, tool: impl Into<String>, arguments: impl std::fmt::Display) -> Self {
        let call = ToolCall { id: ToolCall::new_id(), name: tool.into(), arguments: arguments.to_string() };
        self.reply(Reply { calls: vec![call], ..Reply::default() })
    }

    #[must_use]
    pub fn reply(self, reply: Reply) -> Self {
        self.then(Step::Answer(Ok(Box::new(reply))))
    }

    #[must_use]
    pub fn fail(self, message: impl Into<String>) -> Self {
        self.fail_with(ModelError::Failed(message.into()))
    }

    #[must_use]
    pub fn fail_with(self, error: ModelError) -> Self {
        self.then(Step::Answer(Err(error)))
    }

    /// Adds a step that streams `text` and then waits until its turn is cancelled.
    #[must_use]
    pub fn stall(self, text: impl Into<String>) -> Self {
        self.then(Step::Stall(text.into()))
    }

    /// Adds a step that streams `text` and then fails.
    #[must_use]
    pub fn break_off(self, text: impl Into<String>, error: ModelError) -> Self {
        self.then(Step::BreakOff(text.into(), error))
    }

    /// Every request so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().requests.clone()
    }

    fn then(self, step: Step) -> Self {
        self.state.lock().script.push_back(step);
        self
    }
}

#[async_trait::async_trait]
impl Model for ScriptedModel {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    async fn complete(&self, request: &Request, on_delta: OnDelta<'_>) -> Result<Reply, ModelError> {
        let step = {
            let mut state = self.state.lock();
            state.requests.push(request.clone());
            state.script.pop_front()
        };
        let mut stream = |text: &str| text.split_inclusive(' ').for_each(|word| on_delta(Delta::Text(word)));
        match step {
            Some(Step::Answer(answer)) => answer.map(|reply| *reply).inspect(|reply| stream(&reply.text)),
            Some(Step::Stall(text)) => {
                stream(&text);
                std::future::pending().await
            }
            Some(Step::BreakOff(text, error)) => {
                stream(&text);
                Err(error)
            }
            None => Err(ModelError::Failed("the script has run out".into())),
        }
    }
}

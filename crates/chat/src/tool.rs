use std::sync::Arc;

use futures_util::future::BoxFuture;
use knowhow_model::ToolSpec;
use serde_json::Value;

use crate::{Preview, TurnInfo};

/// Any error. The model is shown its message.
pub type ToolError = Box<dyn std::error::Error + Send + Sync>;

/// Something that an agent can call.
#[async_trait::async_trait]
pub trait Tool: Send + Sync {
    fn spec(&self) -> &ToolSpec;

    /// Tools lead the cached prompt, so the answer should hold for a whole conversation.
    fn is_offered(&self, _turn: &TurnInfo) -> bool {
        true
    }

    /// Whether the user must approve its calls. Say no only for a tool that changes nothing.
    fn needs_confirmation(&self) -> bool {
        true
    }

    /// The same for one call, for a tool that asks only about some.
    fn needs_confirmation_for(&self, _arguments: &Value, _turn: &TurnInfo) -> bool {
        self.needs_confirmation()
    }

    /// For a tool that needs confirmation, and whose arguments don't show what it will do. The user is shown the
    /// proposal, which then runs in place of [`call`](Self::call). After an error, nobody is asked.
    async fn propose(&self, _arguments: &Value, _turn: &TurnInfo) -> Result<Option<Proposal>, ToolError> {
        Ok(None)
    }

    /// `arguments` is a JSON object that a model wrote: it may not keep to the schema. The result starts with the
    /// text that is returned, and goes on with what is attached to [`turn.output`](TurnInfo::output).
    async fn call(&self, arguments: Value, turn: Arc<TurnInfo>) -> Result<String, ToolError>;

    /// Runs once after a turn that called this tool, before its reply is stored, also if it was cancelled or failed.
    /// It may still use [`turn.files`](TurnInfo::files). An error is shown at the end of the reply.
    async fn end_turn(&self, _turn: Arc<TurnInfo>) -> Result<(), ToolError> {
        Ok(())
    }
}

/// A change that has been worked out, and waits for the user's approval.
pub struct Proposal {
    pub(crate) preview: Preview,
    pub(crate) action: BoxFuture<'static, Result<String, ToolError>>,
}

impl Proposal {
    /// `action` runs only if the user approves `preview`, and should do exactly what that shows.
    pub fn new(
        preview: Preview,
        action: impl Future<Output = Result<String, ToolError>> + Send + 'static,
    ) -> Self {
        Self { preview, action: Box::pin(action) }
    }
}

type Function = dyn Fn(Value, Arc<TurnInfo>) -> BoxFuture<'static, Result<String, ToolError>> + Send + Sync;

/// A [`Tool`] made from a closure. It asks for confirmation unless it is [`read_only`](Self::read_only).
pub struct FnTool {
    spec: ToolSpec,
    read_only: bool,
    function: Box<Function>,
}

impl FnTool {
    /// `parameters` is the JSON Schema of the arguments.
    pub fn new<F>(
        name: impl Into<String>,
        description: impl Into<String>,
        parameters: Value,
        function: impl Fn(Value, Arc<TurnInfo>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<String, ToolError>> + Send + 'static,
    {
        Self {
            spec: ToolSpec { name: name.into(), description: description.into(), parameters },
            read_only: false,
            function: Box::new(move |arguments, turn| Box::pin(function(arguments, turn))),
        }
    }

    /// Lets it run without asking the user.
    #[must_use]
    pub fn read_only(self) -> Self {
        Self { read_only: true, ..self }
    }
}

#[async_trait::async_trait]
impl Tool for FnTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn needs_confirmation(&self) -> bool {
        !self.read_only
    }

    async fn call(&self, arguments: Value, turn: Arc<TurnInfo>) -> Result<String, ToolError> {
        (self.function)(arguments, turn).await
    }
}

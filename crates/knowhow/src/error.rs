use knowhow_catalog::ActionError;
use knowhow_chat::ChatError;
use knowhow_store::{Conflict, StoreError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The result of an operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refusal or failure, in the form that every front end passes on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// For programs.
    pub code: Code,
    /// For people: the cause, and what to do instead.
    pub message: String,
}

/// What kind of [`Error`] it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    /// The input is ill-formed, breaks a rule or is past a limit.
    ValidationError,
    /// The socket has no such action.
    UnsupportedAction,
    /// The token is missing or isn't valid.
    Unauthorized,
    /// The caller can see it, and may not do this to it.
    Forbidden,
    /// There is no such route or turn.
    NotFound,
    /// The skill is unknown, forbidden or ill-named: the three are never told apart.
    SkillNotFound,
    /// There is no such agent.
    AgentNotFound,
    /// The caller has no such space.
    SpaceNotFound,
    /// The caller has no such session.
    SessionNotFound,
    /// The caller has no such conversation.
    ConversationNotFound,
    /// The skill or the conversation has no such file.
    FileNotFound,
    /// There is no such user.
    UserNotFound,
    /// The caller has no such token.
    TokenNotFound,
    /// The name is in use.
    NameTaken,
    /// Someone has changed it since the caller read it.
    StaleRevision,
    /// An archived space takes no change and no turn.
    SpaceArchived,
    /// A conversation has one turn at a time.
    TurnInProgress,
    /// No tool call is waiting for an answer.
    NoPendingConfirmation,
    /// The turn was cancelled.
    Cancelled,
    /// The agent went on calling tools after they were switched off, and gave no answer.
    ToolStepLimit,
    /// The model couldn't be reached, or failed.
    ModelError,
    /// The answer stopped at the model's limit.
    ModelCutOff,
    /// The model declined to answer.
    ModelRefused,
    /// The turn's server stopped before it ended.
    TurnInterrupted,
    /// The caller is at their cap on connections or running turns.
    TooMany,
    /// The server is full or shutting down, or its database is out of reach. Try again.
    Unavailable,
    /// The database or the server failed.
    InternalError,
}

impl Error {
    /// An error of the kind `code`.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub(crate) fn unauthorized() -> Self {
        Self::new(Code::Unauthorized, "This needs a valid token.")
    }

    /// A [`Code::ValidationError`].
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::ValidationError, message)
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        let code =
            if let StoreError::Unavailable(_) = error { Code::Unavailable } else { Code::InternalError };
        Self::new(code, error.to_string())
    }
}

impl From<ActionError> for Error {
    fn from(error: ActionError) -> Self {
        let code = match error {
            ActionError::Invalid(_) | ActionError::Input(_) | ActionError::Archive(_) | ActionError::Full => {
                Code::ValidationError
            }
            ActionError::AppHasName(_) | ActionError::SpaceHasName(_) => Code::NameTaken,
            ActionError::Stale => Code::StaleRevision,
            ActionError::Gone => Code::SkillNotFound,
            ActionError::Archived => Code::SpaceArchived,
            ActionError::Store(error) => return error.into(),
        };
        Self::new(code, error.to_string())
    }
}

impl From<ChatError> for Error {
    fn from(error: ChatError) -> Self {
        let code = match error {
            ChatError::EmptyMessage
            | ChatError::MessageTooLong(_)
            | ChatError::TooManyImages(_)
            | ChatError::ImageTooLarge
            | ChatError::TooManyFiles(_)
            | ChatError::FileTooLarge(_)
            | ChatError::UnreadableFile { .. } => Code::ValidationError,
            ChatError::NoUpload(_) => Code::FileNotFound,
            ChatError::TurnInProgress => Code::TurnInProgress,
            ChatError::TooManySteps => Code::ToolStepLimit,
            ChatError::CutOff => Code::ModelCutOff,
            ChatError::Refused => Code::ModelRefused,
            ChatError::Model(_) | ChatError::ModelElsewhere(_) | ChatError::EmptyReply => Code::ModelError,
            ChatError::Interrupted => Code::TurnInterrupted,
            ChatError::TooManyTurns(_) => Code::TooMany,
            ChatError::ShuttingDown => Code::Unavailable,
            ChatError::Store(error) => return error.into(),
            ChatError::Superseded
            | ChatError::ToolNamedTwice(_)
            | ChatError::Context(_)
            | ChatError::Panicked
            | ChatError::Elsewhere(_) => Code::InternalError,
        };
        Self::new(code, error.to_string())
    }
}

/// A caller's own text in a message: quoted, and never long.
pub(crate) fn quoted(text: &str) -> String {
    format!("{:?}", knowhow_chat::one_line(text, 130))
}

pub(crate) fn name_taken(error: StoreError, kind: &str, name: &str) -> Error {
    match error {
        StoreError::Conflict(Conflict::NameTaken) => Error::new(
            Code::NameTaken,
            format!("There is a {kind} named {} already. Choose another name.", quoted(name)),
        ),
        other => other.into(),
    }
}

use knowhow_model::ModelError;
use knowhow_store::{Conflict, StoreError};

/// Why a turn didn't start, or didn't end in a whole reply.
#[derive(Debug, Clone, thiserror::Error)]
pub enum ChatError {
    #[error("The message is empty.")]
    EmptyMessage,
    #[error("A message holds at most 1 MiB, and this one has {0} bytes.")]
    MessageTooLong(usize),
    #[error("A message holds at most 100 images, and this one has {0}.")]
    TooManyImages(usize),
    #[error(
        "An image of over 4 MiB can't be scaled down: it is damaged, or has too many pixels. Send it as a file."
    )]
    ImageTooLarge,
    #[error("A message holds at most 100 files, and this one has {0}.")]
    TooManyFiles(usize),
    #[error("{0} is over the limit of 100 MB for a file.")]
    FileTooLarge(String),
    #[error("{name} wasn't stored: {cause}.")]
    UnreadableFile { name: String, cause: String },
    #[error("{0} wasn't uploaded to this conversation, or has waited for over a day. Attach it again.")]
    NoUpload(String),
    #[error("This conversation has a turn in progress. Wait for it to end, or cancel it.")]
    TurnInProgress,
    #[error("The turn was held up for so long that its conversation went on without it.")]
    Superseded,
    #[error("The agent went on calling tools after they were switched off, and gave no answer.")]
    TooManySteps,
    #[error("The answer was cut off at the model's limit. What it had written is stored.")]
    CutOff,
    #[error("The model gave an empty reply, also when it was asked again.")]
    EmptyReply,
    #[error("The model declined to answer.")]
    Refused,
    #[error("Two tools are named {0}. Rename one.")]
    ToolNamedTwice(String),
    #[error("The prompt can't be put together: {0}")]
    Context(String),
    #[error("The turn failed unexpectedly. The server's log has the cause.")]
    Panicked,
    #[error("You are at the limit of {0} running turns for a user. Wait for one to end, or cancel it.")]
    TooManyTurns(usize),
    #[error("This server is shutting down. Try again on a new connection.")]
    ShuttingDown,
    #[error("The turn was interrupted, as its server stopped. The message is stored; ask again for a reply.")]
    Interrupted,
    /// A model's error in another process.
    #[error("{0}")]
    ModelElsewhere(String),
    /// Any other failure in another process.
    #[error("{0}")]
    Elsewhere(String),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Store(StoreError),
}

impl ChatError {
    /// Without a provider's own words, which may quote the prompt or name a host.
    #[must_use]
    pub fn without_details(self) -> Self {
        match self {
            Self::Model(ModelError::ContextFull(_)) => ModelError::ContextFull("send less.".into()).into(),
            Self::Model(_) | Self::ModelElsewhere(_) => ModelError::Failed("try again later.".into()).into(),
            other => other,
        }
    }
}

impl From<StoreError> for ChatError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Conflict(Conflict::TurnInProgress) => Self::TurnInProgress,
            StoreError::Conflict(Conflict::LeaseLost) => Self::Superseded,
            other => Self::Store(other),
        }
    }
}

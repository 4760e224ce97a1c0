/// Why a model gave no reply. No message holds a key.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    #[error("The model can't be set up: {0}")]
    Setup(String),
    #[error("The model's server at {host} can't be reached: {cause}")]
    Unreachable { host: String, cause: String },
    #[error("The model's server answered {status}: {message}")]
    Status { status: u16, message: String },
    #[error("The model's server sent nothing for {seconds} seconds.")]
    Silent { seconds: u64 },
    /// An error inside a stream that had begun well.
    #[error("The model failed: {0}")]
    Failed(String),
    #[error("The model's answer broke off or can't be read: {0}")]
    Broken(String),
}

use serde_json::Value;

/// Why a model gave no reply. No message holds a key.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    #[error("The model can't be set up: {0}")]
    Setup(String),
    #[error("The model's server at {host} can't be reached: {cause}")]
    Unreachable { host: String, cause: String },
    #[error("The model's server answered {status}: {message}{}", advice(*status))]
    Status { status: u16, message: String },
    #[error("The model's server made no progress for {seconds} seconds.")]
    Silent { seconds: u64 },
    #[error("The prompt is too long for the model: {0}")]
    ContextFull(String),
    /// An error inside a stream that had begun well.
    #[error("The model failed: {0}")]
    Failed(String),
    /// Like [`Failed`](Self::Failed), but of a kind that passes.
    #[error("The model is busy or down: {0}")]
    Busy(String),
    #[error("The model's answer broke off or can't be read: {0}")]
    Broken(String),
}

/// The part of a request that a model's server objects to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Blame {
    /// It can't fetch or read an image, or takes none.
    Images,
    /// The request has too many bytes for the server, or for a proxy before it.
    Size,
    /// The text is against its rules.
    Message,
}

impl ModelError {
    /// What to leave out so that the server may take the request, as far as its words tell.
    pub fn blame(&self) -> Option<Blame> {
        let said = match self {
            Self::Status { status: 413, .. } => return Some(Blame::Size),
            Self::Failed(said) | Self::Status { status: 400 | 415 | 422 | 500, message: said } => said,
            _ => return None,
        };
        let rules = ["content exists risk", "content management policy", "content policy", "usage policy"];
        if has_any(said, &["image", "vision input", "multimodal"]) {
            Some(Blame::Images)
        } else {
            has_any(said, &rules).then_some(Blame::Message)
        }
    }

    pub(crate) fn in_stream(error: &Value) -> Self {
        let (whole, message) = (error.to_string(), words(error));
        let is_server_side = error["code"].as_u64().is_some_and(|status| status == 429 || status >= 500);
        if says_too_long(&whole) {
            Self::ContextFull(message)
        } else if !is_out_of_funds(&whole)
            && (is_server_side || has_any(&whole, &["overloaded", "api_error", "server_error", "rate_limit"]))
        {
            Self::Busy(message)
        } else {
            Self::Failed(message)
        }
    }

    pub(crate) fn of_status(status: u16, body: &str) -> Self {
        let message = serde_json::from_str(body).map_or_else(|_| body.trim().to_owned(), |json| words(&json));
        if status != 429 && says_too_long(body) {
            Self::ContextFull(message)
        } else {
            Self::Status { status, message }
        }
    }

    /// The part that a provider wrote.
    pub(crate) fn quoted_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Status { message, .. }
            | Self::ContextFull(message)
            | Self::Failed(message)
            | Self::Busy(message)
            | Self::Broken(message) => Some(message),
            Self::Setup(_) | Self::Unreachable { .. } | Self::Silent { .. } => None,
        }
    }
}

fn advice(status: u16) -> &'static str {
    if matches!(status, 401 | 403) { " (Check the model's API key.)" } else { "" }
}

/// The words in a provider's error object, wherever it keeps them.
fn words(error: &Value) -> String {
    let places = ["/error/message", "/0/error/message", "/error", "/message", "/detail", ""];
    places
        .into_iter()
        .find_map(|place| error.pointer(place)?.as_str())
        .map_or_else(|| error.to_string(), str::to_owned)
}

/// No vendor has a status of its own for it.
fn says_too_long(error: &str) -> bool {
    let phrases = [
        "context_length",
        "context length",
        "context window",
        "context size",
        "context limit",
        "prompt is too long",
        "input token count",
    ];
    has_any(error, &phrases)
}

/// A 429 that waiting won't cure.
pub(crate) fn is_out_of_funds(error: &str) -> bool {
    has_any(error, &["spend_limit", "spend limit", "spend cap", "usage limits", "insufficient_quota"])
}

fn has_any(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_ascii_lowercase();
    phrases.iter().any(|phrase| text.contains(phrase))
}

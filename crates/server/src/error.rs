use axum::http::StatusCode;
use axum::http::header::WWW_AUTHENTICATE;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use knowhow::{Code, Error};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::observe::Cause;

/// The body of every refusal over HTTP.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Refusal {
    /// What was refused, and why.
    pub error: Error,
    #[serde(skip)]
    status: Option<StatusCode>,
}

impl Refusal {
    /// For a request that is wrong as HTTP, before any operation sees it.
    pub(crate) fn malformed(status: StatusCode, message: impl Into<String>) -> Self {
        Self { error: Error::invalid(message), status: Some(status) }
    }

    /// For an error of [`json::parse`](crate::json::parse).
    pub(crate) fn unparsed(error: &serde_json::Error) -> Self {
        if error.is_data() {
            Self::malformed(StatusCode::PAYLOAD_TOO_LARGE, format!("The body is refused: {error}."))
        } else {
            Self::malformed(StatusCode::BAD_REQUEST, format!("The body isn't JSON: {error}."))
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { error, status: None }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = self.status.unwrap_or(status(self.error.code));
        let challenge = (status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        let cause = status.is_server_error().then(|| Extension(Cause(self.error.message.clone())));
        (status, challenge, cause, Json(self)).into_response()
    }
}

fn status(code: Code) -> StatusCode {
    match code {
        Code::ValidationError | Code::UnsupportedAction => StatusCode::UNPROCESSABLE_ENTITY,
        Code::Unauthorized => StatusCode::UNAUTHORIZED,
        Code::Forbidden => StatusCode::FORBIDDEN,
        Code::NotFound
        | Code::SkillNotFound
        | Code::AgentNotFound
        | Code::SpaceNotFound
        | Code::SessionNotFound
        | Code::ConversationNotFound
        | Code::FileNotFound
        | Code::UserNotFound
        | Code::TokenNotFound => StatusCode::NOT_FOUND,
        Code::NameTaken
        | Code::SpaceArchived
        | Code::TurnInProgress
        | Code::NoPendingConfirmation
        | Code::Cancelled => StatusCode::CONFLICT,
        Code::StaleRevision => StatusCode::PRECONDITION_FAILED,
        Code::ToolStepLimit | Code::ModelError | Code::ModelCutOff | Code::ModelRefused => {
            StatusCode::BAD_GATEWAY
        }
        Code::TooMany => StatusCode::TOO_MANY_REQUESTS,
        Code::Unavailable | Code::TurnInterrupted => StatusCode::SERVICE_UNAVAILABLE,
        Code::InternalError => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

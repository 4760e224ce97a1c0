use axum::Json;
use axum::http::StatusCode;
use axum::http::header::WWW_AUTHENTICATE;
use axum::response::{IntoResponse, Response};
use knowhow::{Code, Error};
use serde::Serialize;

/// The body of every refusal over HTTP.
#[derive(Debug, Serialize)]
pub(crate) struct Refusal {
    error: Error,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { error }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = status(self.error.code);
        let challenge = (status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        (status, challenge, Json(self)).into_response()
    }
}

fn status(code: Code) -> StatusCode {
    match code {
        Code::ValidationError | Code::UnsupportedAction => StatusCode::UNPROCESSABLE_ENTITY,
        Code::Unauthorized => StatusCode::UNAUTHORIZED,
        Code::SkillNotFound
        | Code::AgentNotFound
        | Code::SpaceNotFound
        | Code::SessionNotFound
        | Code::ConversationNotFound => StatusCode::NOT_FOUND,
        Code::SpaceArchived | Code::TurnInProgress | Code::NoPendingConfirmation | Code::Cancelled => {
            StatusCode::CONFLICT
        }
        Code::ToolStepLimit | Code::ModelError | Code::ModelCutOff | Code::ModelRefused => {
            StatusCode::BAD_GATEWAY
        }
        Code::InternalError => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

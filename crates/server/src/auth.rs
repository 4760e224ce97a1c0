use axum::extract::{FromRequestParts, Query};
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use knowhow::{Caller, Knowhow};
use serde::Deserialize;

use crate::error::Refusal;

/// The caller of a socket. A browser can't set a header on one, so the token may be in the URL.
pub(crate) struct SocketCaller(pub(crate) Caller);

#[derive(Deserialize)]
struct TokenQuery {
    token: String,
}

impl FromRequestParts<Knowhow> for SocketCaller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Knowhow) -> Result<Self, Refusal> {
        let query = Query::<TokenQuery>::try_from_uri(&parts.uri).ok();
        let token = query.as_ref().map(|query| query.token.as_str()).or_else(|| bearer(parts));
        Ok(Self(app.authenticate(token.unwrap_or_default())?))
    }
}

fn bearer(parts: &Parts) -> Option<&str> {
    let (scheme, token) = parts.headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

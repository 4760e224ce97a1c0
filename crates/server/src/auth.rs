//! The gate before every route but sign-in, assets, share links and the health checks.

use axum::extract::{Query, Request, State};
use axum::http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE, ACCESS_CONTROL_REQUEST_HEADERS,
    ACCESS_CONTROL_REQUEST_METHOD, AUTHORIZATION, CACHE_CONTROL, ORIGIN, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use knowhow::{Caller, Code, Error, Knowhow};
use serde::Deserialize;

use crate::error::Refusal;
use crate::session;

#[derive(Clone)]
pub(crate) struct Gate {
    pub(crate) app: Knowhow,
    /// A browser can't set a header on a socket. Elsewhere a token in the URL would only end up in logs.
    pub(crate) takes_query_token: bool,
}

#[derive(Deserialize)]
struct TokenQuery {
    token: String,
}

/// Gives the request its [`Caller`], unless a host's own middleware has.
pub(crate) async fn admit(State(gate): State<Gate>, mut request: Request, next: Next) -> Response {
    let origin = request.headers().get(ORIGIN).cloned();
    if request.method() == Method::OPTIONS && request.headers().contains_key(ACCESS_CONTROL_REQUEST_METHOD) {
        // A preflight has no token, so it says yes to all. Cookies are never allowed, and the token decides.
        let allowed = [
            (ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, PUT, PATCH, DELETE"),
            (ACCESS_CONTROL_MAX_AGE, "7200"),
        ];
        let asked = request.headers().get(ACCESS_CONTROL_REQUEST_HEADERS);
        let headers = asked.map(|asked| [(ACCESS_CONTROL_ALLOW_HEADERS, asked.clone())]);
        return with_headers((StatusCode::NO_CONTENT, allowed, headers, ()), origin);
    }
    let (given, token) = (request.extensions().get::<Caller>().cloned(), gate.token(&request));
    let caller = match given {
        Some(caller) => caller,
        None => match gate.app.authenticate(&token).await {
            Ok(caller) => caller,
            // A page must be able to tell that its token has expired.
            Err(error) => return with_headers(Refusal::from(error), origin),
        },
    };
    let origin = origin.filter(|_| caller.origins().next().is_some());
    if origin.as_ref().is_some_and(|origin| !caller.origins().any(|named| origin == named)) {
        return with_headers(
            Refusal::from(Error::new(Code::Forbidden, "This token doesn't name this page's origin.")),
            None,
        );
    }
    request.extensions_mut().insert(caller);
    with_headers(next.run(request).await, origin)
}

impl Gate {
    fn token(&self, request: &Request) -> String {
        let in_query = || Query::<TokenQuery>::try_from_uri(request.uri()).ok().map(|query| query.0.token);
        let in_header = || {
            let (scheme, token) = request.headers().get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
            scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().to_owned())
        };
        let given = self.takes_query_token.then(in_query).flatten().or_else(in_header);
        given.or_else(|| session::token(request)).unwrap_or_default()
    }
}

fn with_headers(response: impl IntoResponse, allowed_origin: Option<HeaderValue>) -> Response {
    let cors = allowed_origin.map(|origin| {
        [
            (ACCESS_CONTROL_ALLOW_ORIGIN, origin),
            (ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("etag")),
        ]
    });
    ([(CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")], cors, response).into_response()
}

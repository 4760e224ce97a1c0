//! The web app. Pages and their parts are rendered here; the scripts place them, and change things through `/api`.

mod assets;
mod chat;
mod icons;
mod layout;
mod markdown;
mod palette;
mod parts;
mod settings;
mod sidebar;
mod sign_in;
mod skill;
mod visit;

use axum::Router;
use axum::extract::{OriginalUri, Request};
use axum::http::header::{ACCEPT, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::http::{Method, StatusCode};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use knowhow::{Code, Error, Knowhow};
use maud::html;

use self::visit::{Site, escaped};
use crate::error::Refusal;

type Answer<T = maud::Markup> = Result<T, Refusal>;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; form-action 'self'; base-uri 'self'; frame-ancestors 'none'";

/// `guard` puts the token gate before the routes that it is given.
pub(crate) fn router(app: &Knowhow, guard: impl FnOnce(Router) -> Router) -> Router {
    let pages = Router::new()
        .merge(chat::router())
        .merge(settings::router())
        .merge(skill::router())
        .route("/conversations", get(sidebar::conversations))
        .route("/palette", get(palette::options));
    Router::new()
        .merge(guard(pages))
        .merge(sign_in::router(app))
        .route("/assets/{version}/{file}", get(assets::serve))
        .fallback(async || Refusal::from(Error::new(Code::NotFound, "There is no such page.")))
        .layer(from_fn(for_browsers))
}

/// Adds the security headers, and shows a person a refusal as a page.
async fn for_browsers(site: Site, OriginalUri(uri): OriginalUri, request: Request, next: Next) -> Response {
    let accepted = request.headers().get(ACCEPT).map(axum::http::HeaderValue::as_bytes);
    let wants_page = request.method() == Method::GET && accepted.is_some_and(|a| a.starts_with(b"text/html"));
    let response = next.run(request).await;
    let response = match response.status() {
        StatusCode::UNAUTHORIZED if wants_page => {
            let wanted = uri.path_and_query().and_then(|path| path.as_str().strip_prefix(&site.base));
            let query = wanted.filter(|path| !path.is_empty()).map(|path| format!("?next={}", escaped(path)));
            Redirect::to(&format!("{}sign-in{}", site.base, query.unwrap_or_default())).into_response()
        }
        status if wants_page && status >= StatusCode::BAD_REQUEST => refusal_page(&site, response).await,
        _ => response,
    };
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (REFERRER_POLICY, "same-origin"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, response).into_response()
}

async fn refusal_page(site: &Site, response: Response) -> Response {
    let status = response.status();
    let body = axum::body::to_bytes(response.into_body(), 1 << 16).await.unwrap_or_default();
    let title = status.canonical_reason().unwrap_or("Error");
    let content = html! {
        h1 { (title) }
        @if let Ok(Refusal { error, .. }) = serde_json::from_slice(&body) { p { (error.message) } }
        p.row { a.button.primary href=(site.home()) { "Back to the chat" } a.button href="sign-in" { "Sign in again" } }
    };
    (status, layout::alone(site, title, &content)).into_response()
}

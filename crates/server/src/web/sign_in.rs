//! Signing in by link or token, and out.

use axum::Router;
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, SET_COOKIE};
use axum::http::{HeaderMap, Method};
use axum::response::{IntoResponse, NoContent, Redirect};
use axum::routing::{get, post};
use knowhow::{Code, Error, Knowhow, Permission};
use maud::html;
use serde::Deserialize;

use super::visit::Site;
use super::{Answer, layout, parts};
use crate::api::extract::JsonBody;
use crate::session;

pub(super) fn router(app: &Knowhow) -> Router {
    Router::new()
        .route("/sign-in", get(page).post(sign_in))
        .route("/sign-out", post(sign_out))
        .with_state(app.clone())
}

#[derive(Deserialize)]
struct Credentials {
    token: String,
    /// A link mustn't switch who is signed in without a click: it may be a stranger's.
    #[serde(default)]
    by_link: bool,
}

async fn page(site: Site) -> impl IntoResponse {
    let content = html! {
        h1 { "Sign in to Knowhow" }
        form #sign-in method="post" data-home=(site.home()) {
            label.field {
                span { "Token" }
                input type="password" name="token" autocomplete="current-password" spellcheck="false" required autofocus;
            }
            (parts::refusal_slot())
            button.primary { "Sign in" }
        }
        p.hint {
            "If you started this server, open the link that " code { "knowhow serve" }
            " printed, or paste the token from the file that it names. Otherwise, ask its owner for a link."
        }
    };
    ([(CACHE_CONTROL, "no-store")], layout::alone(&site, "Sign in", &content))
}

async fn sign_in(
    State(app): State<Knowhow>,
    site: Site,
    headers: HeaderMap,
    body: JsonBody<Credentials, 1>,
) -> Answer<impl IntoResponse> {
    must_be_own(&headers)?;
    let Credentials { token, by_link } = body.read(Permission::Anyone).await?;
    // People paste the whole link, too.
    let token = token.trim().rsplit("#token=").next().unwrap_or_default();
    let user = app.authenticate(token).await.map_err(|error| match error.code {
        Code::Unauthorized => {
            Error::new(error.code, "This token isn't valid. It may have expired, or been revoked.")
        }
        _ => error,
    })?;
    if user.origins().next().is_some() {
        return Err(Error::new(Code::Forbidden, "This token is for another site's pages.").into());
    }
    if let Some(held) = session::held(&headers).filter(|_| by_link)
        && let Ok(current) = app.authenticate(&held).await
        && current.user() != user.user()
    {
        let (current, new) = (&current.user().name, &user.user().name);
        let advice = format!("You are signed in as {current}. Choose Sign in to switch to {new}.");
        return Err(Error::new(Code::Forbidden, advice).into());
    }
    Ok(([(SET_COOKIE, session::set(&headers, site.home(), Some(token)))], NoContent))
}

async fn sign_out(
    site: Site,
    headers: HeaderMap,
) -> Answer<(impl axum::response::IntoResponseParts, Redirect)> {
    must_be_own(&headers)?;
    Ok(([(SET_COOKIE, session::set(&headers, site.home(), None))], site.redirect("sign-in")))
}

fn must_be_own(headers: &HeaderMap) -> Result<(), Error> {
    let foreign = || Error::new(Code::Forbidden, "Only this site's own pages may sign in and out.");
    session::is_own(&Method::POST, headers).then_some(()).ok_or_else(foreign)
}

//! `/api`. Each handler is one call of the library, which checks who may do what.

mod agents;
mod attachments;
mod conversations;
pub(crate) mod extract;
mod openapi;
pub(crate) mod respond;
mod sandbox;
mod search;
mod sharing;
mod skills;
mod team;
mod turns;

use axum::Router;
use axum::http::StatusCode;
use knowhow::{Code, Error};
use openapi::Api;

pub use turns::{TurnAnswer, TurnEvent};

use crate::error::Refusal;

type Answer<T> = Result<T, Refusal>;

fn table() -> Api {
    let mut api = Api::new();
    skills::add_to(&mut api);
    search::add_to(&mut api);
    sharing::add_to(&mut api);
    sandbox::add_to(&mut api);
    team::add_to(&mut api);
    agents::add_to(&mut api);
    conversations::add_to(&mut api);
    attachments::add_to(&mut api);
    turns::add_to(&mut api);
    api
}

pub(crate) fn router() -> Router {
    let no_route = async || {
        Refusal::from(Error::new(Code::NotFound, "There is no such route. /openapi.json lists them."))
    };
    let no_method =
        async || Refusal::malformed(StatusCode::METHOD_NOT_ALLOWED, "This route doesn't take this method.");
    table().router.fallback(no_route).method_not_allowed_fallback(no_method)
}

/// The OpenAPI document of `/api`.
pub fn openapi() -> serde_json::Value {
    table().document()
}

//! A space's settings, a tab each.

mod connect;
mod general;
mod import;
mod members;
mod sandbox;
mod skills;
mod tokens;

use axum::Router;
use axum::routing::{get, post};
use knowhow::{Role, Space};
use maud::{Markup, html};

use super::layout::{self, Page};
use super::visit::{Visit, space_url};
use super::{Answer, parts};

pub(super) fn router() -> Router {
    Router::new()
        .route("/space/{space}/settings", get(skills::page))
        .route("/space/{space}/settings/skills", get(skills::page))
        .route("/space/{space}/settings/skills/rows", get(skills::more))
        .route("/space/{space}/settings/skills/preview", post(import::preview))
        .route("/space/{space}/settings/members", get(members::page).post(members::add))
        .route("/space/{space}/settings/members/rows", get(members::more))
        .route("/space/{space}/settings/tokens", get(tokens::page))
        .route("/space/{space}/settings/tokens/rows", get(tokens::more))
        .route("/space/{space}/settings/connect", get(connect::page))
        .route("/space/{space}/settings/sandbox", get(sandbox::page))
        .route("/space/{space}/settings/space", get(general::page))
}

pub(super) fn tabs(space: &Space) -> impl Iterator<Item = (&'static str, String)> {
    ["Skills", "Members", "Tokens", "Connect", "Sandbox", "Space"]
        .into_iter()
        .map(|tab| (tab, space_url(&space.name, &format!("/settings/{}", tab.to_lowercase()))))
}

/// The space, for anyone but a guest.
async fn open(visit: &Visit, space: &str) -> Answer<Space> {
    Ok(visit.me.space_for(Some(space), Role::Member).await?)
}

async fn tab(visit: &Visit, space: &Space, name: &str, content: &Markup) -> Answer {
    let content = layout::sheet(&html! {
        h1 { "Settings" }
        (parts::tabs("Settings", name, tabs(space)))
        @if space.archived { (parts::warning("This space is archived. It keeps its skills, but takes no change and no message.")) }
        (content)
    });
    let bar = html! { span.hint.clip { (space.name) } };
    Page { title: name, space, conversation: None, bar, content }.render(visit).await
}

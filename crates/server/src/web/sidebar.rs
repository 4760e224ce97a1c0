//! Spaces and conversations, at the side of every page.

use knowhow::{Conversation, ConversationQuery, PageRequest, Role, Space, Uuid};
use maud::{Markup, html};
use serde::Deserialize;

use super::visit::{Visit, escaped, space_url};
use super::{Answer, assets, icons, parts};
use crate::api::extract::Query;

const SPACES: usize = 200;

#[derive(Deserialize)]
pub(super) struct Wanted {
    space: String,
    #[serde(default)]
    q: String,
    current: Option<Uuid>,
}

pub(super) async fn render(visit: &Visit, space: &Space, current: Option<Uuid>) -> Answer {
    let me = visit.me.me().await?.user;
    let spaces = visit.me.spaces(&parts::first(SPACES)).await?.items;
    let wanted = Wanted { space: space.name.clone(), q: String::new(), current };
    Ok(html! {
        aside #sidebar aria-label="Spaces and conversations" {
            button.space-button.quiet type="button" popovertarget="spaces" aria-label={ "Space: " (space.name) } {
                img src=(assets::url("icon.svg")) alt=""; span.clip { (space.name) } (icons::DOWN)
            }
            #spaces.menu popover {
                @for other in &spaces {
                    a href=(space_url(&other.name, "")) {
                        span.clip { (other.name) }
                        @if other.archived { span.badge { "Archived" } }
                        @if other.id == space.id { (icons::CHECK) }
                    }
                }
                @if me.owner {
                    button type="button" data-api="POST api/spaces" data-ask="Name the new space" data-field="name"
                        data-yes="Create" data-then="space/{name}" { (icons::PLUS) "New space" }
                }
            }
            nav.places aria-label="Main" {
                a href=(space_url(&space.name, "")) { (icons::PEN) "New chat" }
                button type="button" data-palette { (icons::SEARCH) "Search" kbd { "Ctrl K" } }
                @if space.role > Role::Guest {
                    a href=(space_url(&space.name, "/settings/skills")) { (icons::BOOK) "Skills" }
                    a href=(space_url(&space.name, "/settings/members")) { (icons::SLIDERS) "Settings" }
                }
            }
            form #conversation-filter action="conversations" data-fills="conversations" role="search" aria-label="Conversations" {
                input type="hidden" name="space" value=(space.name);
                input type="hidden" name="current" value=(current.unwrap_or_default());
                input type="search" name="q" placeholder="Filter chats" aria-label="Filter chats" autocomplete="off";
            }
            ul #conversations { (rows(visit, &wanted, &PageRequest::default()).await?) }
            .account {
                span.avatar aria-hidden="true" { (me.name.chars().next().unwrap_or('?')) }
                span.clip { (me.name) }
                button.quiet.square type="button" data-theme-switch aria-label="Switch between light and dark" title="Light or dark" { (icons::MOON) }
                form #sign-out method="post" action="sign-out" {
                    button.quiet.square aria-label="Sign out" title="Sign out" { (icons::LEAVE) }
                }
            }
        }
        .backdrop data-drawer {}
    })
}

pub(super) async fn conversations(
    visit: Visit,
    Query(wanted): Query<Wanted>,
    Query(page): Query<PageRequest>,
) -> Answer {
    rows(&visit, &wanted, &page).await
}

async fn rows(visit: &Visit, Wanted { space, q, current }: &Wanted, page: &PageRequest) -> Answer {
    let query = ConversationQuery { query: q.clone(), space: Some(space.clone()), started: true };
    let found = visit.me.conversations(&query, page).await?;
    let url = format!(
        "conversations?space={}&q={}&current={}&",
        escaped(space),
        escaped(q),
        current.unwrap_or_default()
    );
    Ok(html! {
        @for conversation in &found.items { (row(conversation, *current == Some(conversation.id))) }
        @if found.items.is_empty() { li.hint { @if q.is_empty() { "Your chats will be listed here." } @else { "No chat matches." } } }
        (parts::more(&url, found.next.as_deref()))
    })
}

fn row(Conversation { id, title, space, .. }: &Conversation, is_current: bool) -> Markup {
    html! {
        li.current[is_current] {
            a.clip href={ "chat/" (id) } aria-current=[is_current.then_some("page")] { (title) }
            button.quiet.square type="button" popovertarget={ "menu-" (id) } aria-label={ "Options for " (title) } { (icons::MORE) }
            .menu id={ "menu-" (id) } popover {
                button type="button" data-api={ "PATCH api/conversations/" (id) } data-ask="Rename this chat" data-field="title"
                    data-value=(title) data-yes="Rename" data-then="#conversations" { (icons::PEN) "Rename" }
                a href={ "api/conversations/" (id) "/export" } download="conversation.json" { (icons::DOWNLOAD) "Export" }
                button.danger type="button" data-api={ "DELETE api/conversations/" (id) } data-ask="Delete this chat for good?"
                    data-yes="Delete" data-then=(if is_current { space_url(space, "") } else { "#conversations".into() }) { (icons::TRASH) "Delete" }
            }
        }
    }
}

//! The Tokens tab.

use knowhow::{PageRequest, Space};
use maud::html;

use crate::api::extract::{Path, Query};
use crate::web::visit::{Visit, space_url};
use crate::web::{Answer, icons, parts};

const DAY: usize = 24 * 60 * 60;

pub(super) async fn page(visit: Visit, Path(space): Path<String>) -> Answer {
    let space = super::open(&visit, &space).await?;
    let me = visit.me.me().await?.user;
    let users = if me.owner { visit.me.users(&parts::first(1000)).await?.items } else { Vec::new() };
    let content = html! {
        section {
            p.lead { "A token signs someone in, here or from a terminal, a program or another agent. It works in all of their spaces." }
            form.inline-form data-api="POST api/tokens" {
                label.field.grow { span { "What it is for" } input type="text" name="label" placeholder="My laptop" required autocomplete="off"; }
                @if users.len() > 1 {
                    label.field {
                        span { "User" }
                        select name="user" { @for user in &users { option value=(user.name) selected[user.id == me.id] { (user.name) } } }
                    }
                }
                label.field {
                    span { "Expires" }
                    select name="expires_in" data-json {
                        option value="null" { "Never" }
                        @for days in [1, 30, 365] { option value=(days * DAY) { "In " (parts::counted(days, "day")) } }
                    }
                }
                button.primary { (icons::PLUS) "Make a token" }
                (parts::refusal_slot())
            }
        }
        ul.list { (rows(&visit, &space, &PageRequest::default()).await?) }
        @if me.owner { p.hint { "The token that the server was started with isn't listed. To change that one, delete its file or set KNOWHOW_TOKEN, and restart." } }
    };
    super::tab(&visit, &space, "Tokens", &content).await
}

pub(super) async fn more(visit: Visit, Path(space): Path<String>, Query(page): Query<PageRequest>) -> Answer {
    rows(&visit, &super::open(&visit, &space).await?, &page).await
}

async fn rows(visit: &Visit, space: &Space, page: &PageRequest) -> Answer {
    let tokens = visit.me.tokens(page).await?;
    Ok(html! {
        @for token in &tokens.items {
            @let label = if token.label.is_empty() { "No label" } else { &token.label };
            li.item {
                .grow {
                    .row { span.name { (label) } span.badge { (token.user) } @if token.agent.is_some() { span.badge { "Guest" } } }
                    p.hint { "Made " (parts::time(token.created_at)) @if let Some(end) = token.expires_at { " · expires " (parts::time(end)) } }
                }
                button.quiet.danger type="button" data-api={ "DELETE api/tokens/" (token.id) } aria-label={ "Revoke " (label) }
                    data-ask="Revoke this token? Whatever uses it is signed out." data-yes="Revoke" { "Revoke" }
            }
        }
        @if tokens.items.is_empty() {
            li { (parts::empty(icons::TOOL, "No tokens yet", &html! { "Make one for each program or device, so that you can revoke it alone." })) }
        }
        (parts::more(&space_url(&space.name, "/settings/tokens/rows?"), tokens.next.as_deref()))
    })
}

//! The chat page.

mod composer;
mod files;
mod inspector;
mod live;
mod trace;
mod turn;

use axum::Router;
use axum::response::Redirect;
use axum::routing::{get, post};
use knowhow::{Conversation, PageRequest, Role, SandboxStatus, SkillQuery, Space, Uuid};
use maud::{Markup, html};

use self::turn::Thread;
use super::layout::Page;
use super::visit::{Visit, escaped, may_change, space_url};
use super::{Answer, icons, parts};
use crate::api::extract::{Path, Query};

/// How many turns are rendered at a time.
const TURNS: usize = 25;

pub(super) fn router() -> Router {
    Router::new()
        .route("/", get(home))
        .route("/space/{space}", get(new))
        .route("/space/{space}/picker", get(composer::picker))
        .route("/chat/{id}", get(earlier))
        .route("/chat/{id}/previews/{digest}", get(files::preview))
        .route("/chat/{id}/turns", post(live::start).get(older_turns))
        .route("/chat/{id}/turns/{turn}/parts", get(live::follow))
        .route("/chat/{id}/turns/{turn}/prompt", get(inspector::render))
        .route("/chat/{id}/turns/{turn}/why", get(trace::why))
}

async fn home(visit: Visit) -> Answer<Redirect> {
    Ok(visit.site.redirect(&space_url(&visit.me.space_for(None, Role::Guest).await?.name, "")))
}

async fn new(visit: Visit, Path(space): Path<String>) -> Answer {
    let space = visit.me.space(&space).await?;
    page(&visit, &space, None, &welcome(&visit, &space).await?).await
}

async fn earlier(visit: Visit, Path(id): Path<Uuid>) -> Answer {
    let mut conversation = visit.me.conversation(id).await?;
    let space = visit.me.space(&conversation.space).await?;
    let (log, last_agent) = turns(&visit, Thread::new(id, &space, &visit.me), None).await?;
    conversation.agent = last_agent.unwrap_or(conversation.agent);
    page(&visit, &space, Some(&conversation), &log).await
}

async fn older_turns(visit: Visit, Path(id): Path<Uuid>, Query(page): Query<PageRequest>) -> Answer {
    Ok(turns(&visit, Thread::open(&visit.me, id).await?, page.cursor).await?.0)
}

/// A page of turns, and who answered the last of them.
async fn turns(visit: &Visit, thread: Thread, cursor: Option<String>) -> Answer<(Markup, Option<String>)> {
    let page = visit.me.exchanges(thread.id, &PageRequest { cursor, limit: Some(TURNS) }).await?;
    let log = html! {
        @if let Some(cursor) = &page.next {
            .more { button.quiet type="button" data-more={ "chat/" (thread.id) "/turns?cursor=" (escaped(cursor)) } { "Show earlier messages" } }
        }
        @for (exchange, record) in page.items.iter().rev() { (thread.stored(exchange, record)) }
    };
    Ok((log, page.items.into_iter().next().map(|(exchange, _)| exchange.agent)))
}

async fn page(visit: &Visit, space: &Space, conversation: Option<&Conversation>, log: &Markup) -> Answer {
    let title =
        conversation.map(|c| c.title.as_str()).filter(|title| !title.is_empty()).unwrap_or("New chat");
    let content = html! {
        #log-scroller.scroller { #log { (log) } }
        .dock {
            button #to-end.square type="button" aria-label="Go to the latest message" hidden { (icons::DOWN) }
            (composer::render(&visit.me, space, conversation))
        }
        dialog #inspector aria-labelledby="inspector-title" {
            div {
                header {
                    h2 #inspector-title { "What the model was sent" }
                    button.quiet.square type="button" data-close aria-label="Close" { (icons::CLOSE) }
                }
                #inspected.stack {}
            }
        }
    };
    let bar = html! { h1 #title.clip { (title) } };
    Page { title, space, conversation: conversation.map(|c| c.id), bar, content }.render(visit).await
}

async fn welcome(visit: &Visit, space: &Space) -> Answer {
    let agent = composer::usual_agent(&visit.me, None).map(|agent| agent.name);
    let query = SkillQuery { agent, nameable: true, ..SkillQuery::default() };
    let mut starters = visit.me.skills(&space.name, &query, &parts::first(8)).await?.items;
    // The four built-in skills mustn't crowd out the user's own.
    starters.sort_by_key(|skill| skill.source == knowhow::Source::BuiltIn);
    starters.truncate(if may_change(space) { 2 } else { 3 });
    Ok(html! {
        #welcome {
            h2 { "What are we working on?" }
            p { "The agent reads a skill when a task calls for it. To choose one yourself, type " code { "/" } "." }
            @if let Ok(SandboxStatus::Unavailable { .. }) = visit.me.sandbox_status() {
                p.hint {
                    "Scripts can't run here, as the sandbox doesn't work. "
                    a href=(space_url(&space.name, "/settings/sandbox")) { "See why, and how to fix it" } "."
                }
            }
            .starters {
                @for skill in &starters {
                    button type="button" data-skill-choice=(skill.name) {
                        span.name { (icons::BOOK) span.clip { (skill.name) } }
                        span.hint.two-lines { (skill.description) }
                    }
                }
                @if may_change(space) {
                    a.button href=(space_url(&space.name, "/new-skill")) {
                        span.name { (icons::PLUS) "Write a skill" }
                        span.hint { "Say once how you like something done." }
                    }
                }
            }
        }
    })
}

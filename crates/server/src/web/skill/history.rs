//! A skill's revisions, each with its diff and a way back.

use knowhow::{Action, PageRequest};
use maud::html;
use serde_json::json;

use super::{From, Shown};
use crate::api::extract::{Path, Query};
use crate::web::visit::{Visit, may_change};
use crate::web::{Answer, parts};

pub(super) async fn page(visit: Visit, Path(id): Path<String>, Query(from): Query<From>) -> Answer {
    let shown = Shown::open(&visit, &id, from).await?;
    let content = html! { ul.list { (rows(&visit, &shown, &PageRequest::default()).await?) } };
    shown.tab(&visit, "History", &content).await
}

pub(super) async fn more(visit: Visit, Path(id): Path<String>, Query(page): Query<PageRequest>) -> Answer {
    rows(&visit, &Shown::open(&visit, &id, From { space: None }).await?, &page).await
}

pub(super) async fn diff(visit: Visit, Path((id, revision)): Path<(String, usize)>) -> Answer {
    Ok(parts::diff(&visit.me.diff_skill(&id, None, Some(revision)).await?.diff))
}

async fn rows(visit: &Visit, shown: &Shown, page: &PageRequest) -> Answer {
    let summary = &shown.skill.summary;
    let revisions = visit.me.revisions(&summary.id, page).await?;
    Ok(html! {
        @for revision in &revisions.items {
            @let (number, is_latest) = (revision.revision, Some(revision.revision) == summary.revision);
            li.item { .grow {
                .heading-row {
                    .row {
                        span.name { (number) ". " (verb(revision.action)) " by " (revision.author) }
                        span.hint { (parts::time(revision.created_at)) }
                        @if is_latest { span.badge.good { "Latest" } }
                        @if !revision.enabled { span.badge.warn { "Off" } }
                    }
                    @if !is_latest && may_change(&shown.space) {
                        button.quiet type="button" data-api=(shown.api("POST", "/restore")) data-body=(json!({"revision": number}))
                            data-revision=[summary.revision] aria-label={ "Restore revision " (number) } data-yes="Restore"
                            data-ask={ "Make revision " (number) " the latest again? The others stay in the history." } { "Restore" }
                    }
                }
                @if is_latest {
                    details open { summary { "What changed" } (parts::diff(&visit.me.diff_skill(&summary.id, None, Some(number)).await?.diff)) }
                } @else {
                    details data-loads=(shown.url(&format!("/history/{number}"))) { summary { "What changed" } }
                }
            } }
        }
        (parts::more(&shown.url("/history/rows?"), revisions.next.as_deref()))
    })
}

fn verb(action: Action) -> &'static str {
    match action {
        Action::Create => "Written",
        Action::Update => "Changed",
        Action::Import => "Imported",
        Action::Delete => "Deleted",
        Action::Restore => "Restored",
    }
}

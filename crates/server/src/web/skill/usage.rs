//! Whether a skill is found and used: its place in the list, its uses by day, and a request to try.

use knowhow::{DayUse, Listed, SearchRequest};
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::json;

use super::{From, Shown};
use crate::api::extract::{Path, Query};
use crate::web::visit::{Visit, escaped, may_change, skill_url, space_api};
use crate::web::{Answer, parts};

const RANKED: usize = 50;
const SHOWN: usize = 5;

pub(super) async fn page(visit: Visit, Path(id): Path<String>, Query(from): Query<From>) -> Answer {
    let shown = Shown::open(&visit, &id, from).await?;
    let (me, space) = (&visit.me, &shown.space);
    let days = me.skill_use(&space.name, &id, None).await?.items;
    let stats = me.skill_stats(&space.name, None, std::slice::from_ref(&id)).await?;
    let content = html! {
        section {
            form action={ "skill/" (escaped(&id)) "/try" } data-fills="tried" {
                input type="hidden" name="space" value=(space.name);
                label.field {
                    span { "Try a request " span.hint { "See where this skill ranks for it. No model is called." } }
                    input type="text" name="q" placeholder="Something that a user might ask" autocomplete="off";
                }
            }
            #tried.stack role="status" {}
        }
        section { h2 { "Uses in the last " (parts::counted(days.len(), "day")) } (chart(&days)) }
        @for stats in &stats {
            section {
                h2 { "In the prompt" }
                p.lead {
                    @match stats.listed {
                        Listed::Full => "Agents see its name and its whole description",
                        Listed::Shortened => "Agents see its name and the start of its description",
                        Listed::NameOnly => "Agents see only its name",
                        Listed::No => "It isn't in the agents' list",
                    }
                    ", which takes " (parts::counted(stats.list_chars, "character")) "."
                    @if let Some(at) = stats.last_used_at { " It was last used " (parts::time(at)) "." }
                }
                @if may_change(space) {
                    .row {
                        button type="button" data-api=(space_api("PUT", space, &format!("/pins/{}", escaped(&id))))
                            data-body=(json!({"pinned": !stats.pinned})) { @if stats.pinned { "Unpin" } @else { "Pin" } }
                        span.hint { "A pinned skill keeps its whole line when the list outgrows its budget." }
                    }
                }
            }
        }
    };
    shown.tab(&visit, "Use", &content).await
}

fn chart(days: &[DayUse]) -> Markup {
    let (most, total) =
        (days.iter().map(|day| day.uses).max().unwrap_or(0), days.iter().map(|day| day.uses).sum());
    html! {
        @if total == 0 {
            p.lead { "None. If it should have been used, try a request above, and put the words that people use in its description." }
        } @else {
            svg.chart viewBox={ "0 0 " (days.len() * 10) " " (most) } preserveAspectRatio="none" role="img"
                aria-label={ (parts::counted(total, "use")) ", at most " (most) " in a day" } {
                @for (at, day) in days.iter().enumerate() {
                    rect x=(at * 10 + 1) y=(most - day.uses) width="8" height=(day.uses) { title { (day.day) ": " (day.uses) } }
                }
            }
            .heading-row.hint {
                @if let Some(first) = days.first() { span { (first.day) } }
                span { (parts::counted(total, "use")) ", at most " (parts::grouped(most)) " in a day" }
                span { "Today" }
            }
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Tried {
    space: String,
    q: String,
}

pub(super) async fn try_request(
    visit: Visit,
    Path(id): Path<String>,
    Query(Tried { space, q }): Query<Tried>,
) -> Answer {
    if q.trim().is_empty() {
        return Ok(html! {});
    }
    let request = SearchRequest { query: q, limit: Some(RANKED), ..SearchRequest::default() };
    let found = visit.me.search_skills(&space, &request).await?;
    let rank = found.results.iter().position(|hit| hit.id == id);
    Ok(html! {
        @match rank {
            Some(rank) if rank < SHOWN => p.problem { "This skill ranks number " (rank + 1) "." },
            Some(rank) => (parts::warning(&format!("This skill ranks only number {}.", rank + 1))),
            None => (parts::warning("This skill isn't found for it. Put the request's own words in the description.")),
        }
        @if !found.results.is_empty() {
            ol.list {
                @for (at, hit) in found.results.iter().take(SHOWN).enumerate() {
                    li.item {
                        span.hint { (at + 1) }
                        .grow {
                            .row {
                                a.name href=(skill_url(&hit.id, &space, "")) { (hit.name) }
                                @if hit.id == id { span.badge.good { "This skill" } }
                                @if found.suggested.contains(&hit.name) { span.badge { "Close enough to suggest" } }
                            }
                            p.hint.clip { (format!("{:.200}", hit.description)) }
                        }
                        span.hint.amount { (format!("{:.2}", hit.score)) }
                    }
                }
            }
        }
        p.hint { (found.status.note) }
    })
}

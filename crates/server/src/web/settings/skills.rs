//! The Skills tab: every skill of a space, what each costs in the list, and which are never used.

use knowhow::{
    Caller, ListForm, ListState, Listed, Page, PageRequest, Role, SearchRequest, SkillQuery, SkillStats,
    SkillSummary, Source, Space,
};
use maud::{Markup, html};
use serde::Deserialize;

use super::import;
use crate::api::extract::{Path, Query};
use crate::web::visit::{Visit, escaped, may_change, skill_url, space_url};
use crate::web::{Answer, icons, parts};

const ROWS: usize = 50;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Filter {
    q: String,
    /// Empty, `unused`, `off` or `deleted`.
    show: String,
    cursor: Option<String>,
}

pub(super) async fn page(visit: Visit, Path(space): Path<String>) -> Answer {
    let (me, space) = (&visit.me, super::open(&visit, &space).await?);
    let content = html! {
        section {
            .heading-row {
                p.lead.grow { "Agents see each skill's name and description, and read the rest when a task calls for it." }
                @if may_change(&space) {
                    .row {
                        button type="button" data-import { (icons::UPLOAD) "Import" }
                        a.button.primary href=(space_url(&space.name, "/new-skill")) { (icons::PLUS) "New skill" }
                    }
                }
            }
        }
        section {
            form.row action=(space_url(&space.name, "/settings/skills/rows")) data-fills="skills" role="search" aria-label="Skills" {
                input.grow type="search" name="q" aria-label="Filter skills" placeholder="Filter by name, or describe a task" autocomplete="off";
                select name="show" aria-label="Show" autocomplete="off" {
                    option value="" { "All skills" }
                    option value="unused" { "Never used" }
                    option value="off" { "Switched off" }
                    @if space.role == Role::Manager { option value="deleted" { "Deleted" } }
                }
            }
            p.hint { (budget(&me.skill_list(&space.name, None).await?)) }
            @if space.role == Role::Manager { (skipped(me, &space).await?) }
            ul #skills.list { (rows(me, &space, &Filter::default()).await?) }
        }
        @if may_change(&space) { (import::dialog(&space)) }
    };
    super::tab(&visit, &space, "Skills", &content).await
}

pub(super) async fn more(visit: Visit, Path(space): Path<String>, Query(filter): Query<Filter>) -> Answer {
    rows(&visit.me, &super::open(&visit, &space).await?, &filter).await
}

fn budget(list: &ListState) -> Markup {
    html! {
        "The list of " (parts::counted(list.skills, "skill")) " takes " (parts::grouped(list.size)) " of its " (parts::grouped(list.budget)) " characters in the prompt. "
        @match list.form {
            ListForm::Full => {}
            ListForm::Shortened => "Descriptions are shortened to fit. ",
            ListForm::Names => "Only the names fit. ",
            ListForm::Unlisted => "Not even the names fit. ",
        }
        @if list.form != ListForm::Full { "So agents also search, and get suggestions for each message. A pinned skill keeps its whole line." }
    }
}

async fn skipped(me: &Caller, space: &Space) -> Answer {
    let skipped = me.unused_skills(&space.name).await?.items;
    Ok(html! {
        @if !skipped.is_empty() {
            details.stack open[skipped.len() <= 3] {
                summary.label { (parts::counted(skipped.len(), "skill")) " of the app skipped or shadowed" }
                ul.list {
                    @for skill in skipped.iter().take(4 * ROWS) {
                        li.item { .grow {
                            .row { span.name { (skill.name) } @if let Some(path) = &skill.path { span.hint.clip title=(path) { (path) } } }
                            (parts::problems(std::slice::from_ref(&skill.problem)))
                        } }
                    }
                    @if skipped.len() > 4 * ROWS { li.item.hint { span { code { "knowhow skill check" } " reports the rest." } } }
                }
            }
        }
    })
}

async fn rows(me: &Caller, space: &Space, filter: &Filter) -> Answer {
    let query = SkillQuery {
        deleted: filter.show == "deleted",
        off: filter.show == "off",
        never_used: filter.show == "unused",
        containing: filter.q.trim().to_owned(),
        ..SkillQuery::default()
    };
    let request = PageRequest { cursor: filter.cursor.clone(), limit: Some(ROWS) };
    let Page { items, next } = me.skills(&space.name, &query, &request).await?;
    let found = with_stats(me, space, items).await?;
    let searches = filter.show.is_empty() && !query.containing.is_empty() && next.is_none();
    let (mut related, note) = if searches { search(me, space, &filter.q).await? } else { Default::default() };
    related.retain(|(skill, _)| !skill.name.contains(&query.containing.to_lowercase()));
    let is_whole_list = filter.q.is_empty() && filter.show.is_empty();
    let (app, own): (Vec<_>, Vec<_>) = found.iter().partition(|(skill, _)| skill.source != Source::Space);
    let url = format!("/settings/skills/rows?q={}&show={}&", escaped(&filter.q), escaped(&filter.show));
    Ok(html! {
        @if !app.is_empty() && filter.cursor.is_none() { li.group { "From the app" } }
        @for (skill, stats) in &app { (row(skill, stats, space)) }
        @let ends_app = !app.is_empty() && (next.is_none() && is_whole_list || !own.is_empty());
        @if ends_app || filter.cursor.is_none() && !own.is_empty() { li.group { "This space's" } }
        @for (skill, stats) in &own { (row(skill, stats, space)) }
        @if !related.is_empty() { li.group { "Best matches. " (note) } }
        @for (skill, stats) in &related { (row(skill, stats, space)) }
        @if is_whole_list && space.skill_count == 0 && next.is_none() {
            li { (parts::empty(icons::BOOK, "This space has no skills of its own yet", &html! {
                @if may_change(space) { a href=(space_url(&space.name, "/new-skill")) { "Write the first" } ", or drop or paste a SKILL.md anywhere on this page." }
                @else { "Its managers can write them." }
            })) }
        } @else if found.is_empty() && related.is_empty() && next.is_none() {
            li { (parts::empty(icons::SEARCH, "No skill matches", &html! { "Try other words, or show all skills." })) }
        }
        (parts::more(&space_url(&space.name, &url), next.as_deref()))
    })
}

type Rows = Vec<(SkillSummary, SkillStats)>;

/// The skills that fit some words, and a note on how they were ranked.
async fn search(me: &Caller, space: &Space, words: &str) -> Answer<(Rows, String)> {
    let request = SearchRequest { query: words.to_owned(), limit: Some(15), ..SearchRequest::default() };
    let (found, mut skills) = (me.search_skills(&space.name, &request).await?, Vec::new());
    for hit in found.results {
        let named = SkillQuery { name: Some(hit.name), ..SkillQuery::default() };
        let namesakes = me.skills(&space.name, &named, &PageRequest::default()).await?.items;
        skills.extend(namesakes.into_iter().find(|skill| skill.id == hit.id));
    }
    Ok((with_stats(me, space, skills).await?, found.status.note))
}

async fn with_stats(me: &Caller, space: &Space, skills: Vec<SkillSummary>) -> Answer<Rows> {
    let ids: Vec<_> = skills.iter().map(|skill| skill.id.clone()).collect();
    Ok(skills.into_iter().zip(me.skill_stats(&space.name, None, &ids).await?).collect())
}

fn row(skill: &SkillSummary, stats: &SkillStats, space: &Space) -> Markup {
    html! {
        li.item {
            .grow {
                .row {
                    a.name href=(skill_url(&skill.id, &space.name, "")) { (skill.name) }
                    (parts::badges(skill))
                    @if stats.pinned { span.badge.good { "Pinned" } }
                }
                p.hint.two-lines { (format!("{:.400}", skill.description)) }
                @for warning in &skill.warnings { (parts::warning(warning)) }
            }
            .side.hint {
                span { @if stats.uses == 0 { "Never used" } @else { (parts::counted(stats.uses, "use")) } }
                span { @if stats.listed == Listed::No { "Not listed" } @else { (parts::counted(stats.list_chars, "character")) " listed" } }
            }
        }
    }
}

//! What became of the skills in one turn.

use knowhow::{TracedSkill, Uuid};
use maud::{Markup, html};
use serde::Deserialize;

use crate::api::extract::{Path, Query};
use crate::web::visit::{Visit, skill_url};
use crate::web::{Answer, parts};

const NAMES: usize = 12;

pub(super) async fn render(visit: &Visit, id: Uuid, turn: Uuid) -> Answer {
    let (trace, space) = (visit.me.trace(id, turn).await?, visit.me.conversation(id).await?.space);
    let named = Vec::from_iter(trace.named);
    let kinds = [
        ("Listed", &trace.listed),
        ("Suggested", &trace.suggested),
        ("Named", &named),
        ("Read", &trace.read),
    ];
    Ok(html! {
        section.stack {
            h3 { "Skills in this turn" }
            dl.facts {
                @for (kind, skills) in kinds { dt { (kind) } dd { (names(skills, &space)) } }
                @for (kind, words) in [("Searched", &trace.searches), ("Not found", &trace.wrong_names)] {
                    @if !words.is_empty() { dt { (kind) } dd { (words.join(", ")) } }
                }
            }
            form action={ "chat/" (id) "/turns/" (turn) "/why" } data-fills="why" {
                label.field {
                    span { "Why wasn't a skill used?" }
                    input type="text" name="skill" placeholder="Its name" autocomplete="off" spellcheck="false";
                }
            }
            #why.stack role="status" {}
        }
    })
}

fn names(skills: &[TracedSkill], space: &str) -> Markup {
    html! {
        @if skills.is_empty() { span.hint { "None" } }
        @for skill in skills.iter().take(NAMES) {
            a.chip href=[skill.id.as_ref().map(|id| skill_url(id, space, ""))] {
                (skill.name) @if let Some(revision) = skill.revision { " · revision " (revision) }
            }
        }
        @if skills.len() > NAMES { span.hint { "and " (parts::grouped(skills.len() - NAMES)) " more" } }
    }
}

#[derive(Deserialize)]
pub(super) struct About {
    skill: String,
}

pub(super) async fn why(
    visit: Visit,
    Path((id, turn)): Path<(Uuid, Uuid)>,
    Query(about): Query<About>,
) -> Answer {
    if about.skill.trim().is_empty() {
        return Ok(html! {});
    }
    Ok(html! { p.problem { (visit.me.explain(id, turn, &about.skill).await?.text) } })
}

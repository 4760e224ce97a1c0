//! A skill's instructions, with its files and other keys.

use knowhow::{Likeness, Source};
use maud::html;

use super::{From, Shown, files};
use crate::api::extract::{Path, Query};
use crate::web::visit::Visit;
use crate::web::{Answer, parts};

pub(super) async fn page(visit: Visit, Path(id): Path<String>, Query(from): Query<From>) -> Answer {
    let shown = Shown::open(&visit, &id, from).await?;
    let (skill, summary) = (&shown.skill, &shown.skill.summary);
    let likeness = Likeness { name: summary.name.clone(), description: summary.description.clone() };
    let look_alikes = if shown.is_editable() {
        visit.me.look_alikes(&shown.space.name, &likeness).await?.items
    } else {
        Vec::new()
    };
    let too_large = skill.left_out().into_iter().map(|left_out| left_out.reason);
    let warnings: Vec<_> = look_alikes.into_iter().map(|other| other.warning).chain(too_large).collect();
    let needs =
        if summary.deleted { Vec::new() } else { visit.me.skill_needs(&shown.space.name, &id).await?.items };
    let content = html! {
        @if !warnings.is_empty() { section { @for warning in &warnings { (parts::warning(warning)) } } }
        @if !needs.is_empty() { section { h2 { "Before use" } (parts::problems(&needs)) } }
        section {
            .panel.prose { (files::markdown(&shown, "", &skill.instructions)) }
            p.hint {
                (parts::size(summary.instructions_size))
                @if summary.source != Source::Space { " · It ships with the app, so it can't be changed here." }
                @if let Some((revision, at)) = summary.revision.zip(summary.updated_at) { " · Revision " (revision) ", " (parts::time(at)) }
                @if let Some(origin) = &summary.origin { " · From " (origin.source) }
            }
        }
        (files::list(&shown))
        @if !skill.frontmatter.is_empty() { section { h2 { "Other keys" } (parts::excerpt(&skill.frontmatter, usize::MAX)) } }
    };
    shown.tab(&visit, "Instructions", &content).await
}

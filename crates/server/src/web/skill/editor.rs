//! The form for a skill, with its live checks and what it shows on a conflict.

use knowhow::format::{Problem, Severity, limits};
use knowhow::{Action, Code, Error, Likeness, Permission, Role, SkillDetail, SkillDraft, Space};
use maud::{Markup, html};
use serde::Deserialize;

use super::{From, Shown};
use crate::api::extract::{JsonBody, Path, Query};
use crate::web::visit::{Visit, escaped, may_change, skill_url, space_api, space_url};
use crate::web::{Answer, icons, markdown, parts};

fn read_only() -> Error {
    Error::new(
        Code::Forbidden,
        "This can't be edited: it is the app's, deleted or archived, or you don't manage its space.",
    )
}

pub(super) async fn new(visit: Visit, Path(space): Path<String>) -> Answer {
    let space = Some(visit.me.space(&space).await?).filter(may_change).ok_or_else(read_only)?;
    super::page(&visit, &space, "New skill", &html! { h1 { "New skill" } (form(&space, None)) }).await
}

pub(super) async fn edit(visit: Visit, Path(id): Path<String>, Query(from): Query<From>) -> Answer {
    let shown =
        Some(Shown::open(&visit, &id, from).await?).filter(Shown::is_editable).ok_or_else(read_only)?;
    let name = &shown.skill.summary.name;
    super::page(&visit, &shown.space, name, &html! { h1 { (name) } (form(&shown.space, Some(&shown.skill))) })
        .await
}

/// Where an editor says that it has brought back a draft, or has met a conflict.
pub(super) fn notices() -> Markup {
    html! {
        .problem.row #restored hidden {
            span.grow { "These are your unsaved changes from before." }
            button.quiet type="button" data-discard { "Discard them" }
        }
        #conflict.stack tabindex="-1" {}
    }
}

fn form(space: &Space, skill: Option<&SkillDetail>) -> Markup {
    let summary = skill.map(|skill| &skill.summary);
    let text = |field: fn(&SkillDetail) -> &String| skill.map_or("", |skill| field(skill));
    let leave = summary
        .map_or_else(|| space_url(&space.name, "/settings/skills"), |s| skill_url(&s.id, &space.name, ""));
    html! {
        form #editor.stack data-skill=[summary.map(|s| &s.id)] data-revision=[summary.and_then(|s| s.revision)] data-leave=(leave)
            data-check=(space_url(&space.name, "/check")) data-create=(space_api("POST", space, "/skills")) autocomplete="off" {
            (notices())
            label.field {
                span { "Name" }
                input type="text" name="name" value=(text(|s| &s.summary.name)) placeholder="weekly-report" required
                    autocapitalize="off" spellcheck="false" autofocus[skill.is_none()];
            }
            label.field {
                span { "Description " span.hint { "The agent decides from this alone, so say what it does and when to use it." } }
                textarea name="description" rows="2" required placeholder="Writes the weekly status report. Use when asked for a status update." {
                    (parts::typed(text(|s| &s.summary.description)))
                }
            }
            .heading-row {
                label.label for="instructions" { "Instructions " span.hint { "In Markdown." } }
                .switch role="group" aria-label="View" {
                    button.quiet type="button" data-show="text" aria-pressed="true" { "Write" }
                    button.quiet type="button" data-show="preview" aria-pressed="false" { "Preview" }
                }
            }
            .panes {
                textarea #instructions.mono name="instructions" placeholder="1. Start with what shipped.\n2. Then the risks, each with an owner.\n3. Keep it under 200 words." {
                    (parts::typed(text(|s| &s.instructions)))
                }
                #preview.panel.prose tabindex="0" role="region" aria-label="Preview" {}
            }
            details open[!text(|s| &s.frontmatter).is_empty()] {
                summary.label { "Other keys" }
                label.field {
                    span.hint { "As YAML. " code { "disable-model-invocation: true" } " keeps it for when someone names it; " code { "user-invocable: false" } " keeps it for agents." }
                    textarea.mono name="frontmatter" rows="3" spellcheck="false" { (parts::typed(text(|s| &s.frontmatter))) }
                }
            }
            .save-bar.stack {
                #checks.stack role="status" {}
                (parts::refusal_slot())
                .row { button.primary { "Save" } a.button href=(leave) { "Cancel" } kbd { "Ctrl S" } }
            }
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Typed {
    id: Option<String>,
    name: String,
    description: String,
    instructions: String,
    frontmatter: String,
}

pub(super) async fn check(
    Visit { me, .. }: Visit,
    Path(space): Path<String>,
    body: JsonBody<Typed>,
) -> Answer {
    let typed = body.read(Permission::Space(&space, Role::Manager)).await?;
    // An empty field is one that the writer hasn't come to yet.
    let or_later = |text: &str| if text.trim().is_empty() { "to-come".to_owned() } else { text.to_owned() };
    let mut draft =
        SkillDraft::new(or_later(&typed.name), or_later(&typed.description), or_later(&typed.instructions));
    draft.frontmatter = typed.frontmatter;
    let mut own_name = typed.name;
    if let Some(id) = &typed.id {
        let saved = me.skill(id, None).await?;
        draft = saved.files.iter().fold(draft, |draft, file| draft.file(file.path.as_str(), ""));
        own_name = saved.summary.name;
    }
    let mut problems = me.check_draft(&space, draft, typed.id.as_deref()).await?;
    if !typed.description.trim().is_empty()
        && problems.iter().all(|problem| problem.severity < Severity::Error)
    {
        let others =
            me.look_alikes(&space, &Likeness { name: own_name, description: typed.description }).await?;
        problems.extend(others.items.into_iter().map(|other| Problem::warning("look-alike", other.warning)));
    }
    // Rendering takes many times the text's size, and longer instructions can't be saved anyway.
    let shown = if typed.instructions.len() < limits::SKILL_MD_BYTES { &typed.instructions } else { "" };
    Ok(html! { #checks { (parts::problems(&problems)) } #preview { (markdown::render(shown)) } })
}

#[derive(Deserialize)]
pub(super) struct Since {
    from: usize,
}

pub(super) async fn conflict(visit: Visit, Path(id): Path<String>, Query(since): Query<Since>) -> Answer {
    let diff = visit.me.diff_skill(&id, Some(since.from), None).await?;
    let latest = visit.me.revisions(&id, &parts::first(1)).await?.items.pop();
    let is_deleted = latest.as_ref().is_some_and(|latest| latest.action == Action::Delete);
    let restore = is_deleted.then(|| format!("POST api/skills/{}/restore", escaped(&id)));
    Ok(html! {
        p.problem.warning {
            (icons::ALERT)
            span {
                "Not saved yet: " (latest.as_ref().map_or("someone", |latest| &latest.author))
                @if is_deleted { " deleted" } @else { " changed" } " this skill while you were editing. Your text is still below."
            }
        }
        @if !diff.diff.is_empty() { (parts::diff(&diff.diff)) }
        .row {
            button type="button" data-save-over=(diff.to) data-restore=[restore] {
                @if is_deleted { "Restore it and save mine" } @else { "Save mine anyway" }
            }
            button.danger type="button" data-discard { "Discard mine" }
            span.hint { "Saving replaces only what you changed, and the history keeps theirs." }
        }
    })
}

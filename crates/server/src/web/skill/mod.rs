//! A skill's pages.

mod editor;
mod files;
mod history;
mod overview;
mod secrets;
mod usage;

use axum::response::Redirect;
use axum::routing::{get, post};
use axum::{Json, Router};
use knowhow::{
    Code, Error, ImportOptions, ImportOutcome, OnConflict, PageRequest, Permission, Role, SkillDetail,
    SkillQuery, Source, Space,
};
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::{Value, json};

use super::layout::{self, Page};
use super::visit::{Visit, escaped, may_change, skill_url, space_api, space_url};
use super::{Answer, icons, parts};
use crate::api::extract::{JsonBody, Path};

pub(super) fn router() -> Router {
    Router::new()
        .route("/skill/{id}", get(overview::page))
        .route("/skill/{id}/edit", get(editor::edit))
        .route("/skill/{id}/conflict", get(editor::conflict))
        .route("/skill/{id}/files/{*path}", get(files::page))
        .route("/skill/{id}/history", get(history::page))
        .route("/skill/{id}/history/rows", get(history::more))
        .route("/skill/{id}/history/{revision}", get(history::diff))
        .route("/skill/{id}/secrets", get(secrets::page))
        .route("/skill/{id}/use", get(usage::page))
        .route("/skill/{id}/try", get(usage::try_request))
        .route("/space/{space}/new-skill", get(editor::new))
        .route("/space/{space}/check", post(editor::check))
        .route("/space/{space}/copy", post(copy))
        .route("/space/{space}/skill/{name}", get(by_name))
}

/// The space that a visitor came to an app's skill from.
#[derive(Deserialize)]
struct From {
    space: Option<String>,
}

/// A skill, and the space that it is shown in.
struct Shown {
    skill: SkillDetail,
    space: Space,
}

impl Shown {
    async fn open(visit: &Visit, id: &str, From { space }: From) -> Answer<Self> {
        let mut skill = match visit.me.skill(id, None).await {
            Ok(skill) => skill,
            // A manager still sees a deleted skill, as it last was.
            Err(gone) => {
                let revisions = visit.me.revisions(id, &parts::first(1)).await.map_err(|_| gone)?.items;
                visit.me.skill(id, revisions.first().map(|latest| latest.revision)).await?
            }
        };
        let space = match visit.me.space_of_skill(id).await? {
            Some(own) => own,
            None => visit.me.space_for(space.as_deref(), Role::Guest).await?,
        };
        if skill.summary.source.is_optional() {
            let off =
                SkillQuery { name: Some(skill.summary.name.clone()), off: true, ..SkillQuery::default() };
            let off = visit.me.skills(&space.name, &off, &PageRequest::default()).await?.items;
            skill.summary.enabled = off.iter().all(|other| other.id != id);
        }
        Ok(Self { skill, space })
    }

    fn is_editable(&self) -> bool {
        self.skill.summary.source == Source::Space && !self.skill.summary.deleted && may_change(&self.space)
    }

    fn url(&self, rest: &str) -> String {
        skill_url(&self.skill.summary.id, &self.space.name, rest)
    }

    /// A method and one of the skill's routes in `/api`.
    fn api(&self, method: &str, rest: &str) -> String {
        format!("{method} api/skills/{}{rest}", escaped(&self.skill.summary.id))
    }

    /// The page of one tab.
    async fn tab(&self, visit: &Visit, tab: &str, content: &Markup) -> Answer {
        let summary = &self.skill.summary;
        let has_history = summary.source == Source::Space && self.space.role == Role::Manager;
        let tabs = [
            ("Instructions", "", true),
            ("Use", "/use", !summary.deleted),
            ("Secrets", "/secrets", self.space.role == Role::Manager),
            ("History", "/history", has_history),
        ];
        let tabs =
            tabs.into_iter().filter(|(.., shown)| *shown).map(|(name, rest, _)| (name, self.url(rest)));
        let content = html! {
            section {
                .heading-row { .row { h1 { (summary.name) } (parts::badges(summary)) } (self.actions()) }
                p.lead { (summary.description) }
                @for warning in &summary.warnings { (parts::warning(warning)) }
            }
            (parts::tabs("Skill", tab, tabs))
            (content)
        };
        page(visit, &self.space, &summary.name, &content).await
    }

    fn actions(&self) -> Markup {
        let (summary, space) = (&self.skill.summary, &self.space);
        let is_own = summary.source == Source::Space;
        let list = space_url(&space.name, "/settings/skills");
        html! {
            .row {
                @if summary.deleted {
                    button.primary type="button" data-api=(self.api("POST", "/restore")) { "Restore" }
                } @else if self.is_editable() {
                    a.button href=(self.url("/edit")) { (icons::PEN) "Edit" }
                } @else if !is_own && may_change(space) {
                    button type="button" data-api={ "POST " (space_url(&space.name, "/copy")) } data-body=(json!({"id": summary.id}))
                        data-then=(space_url(&space.name, "/skill/{name}")) { (icons::COPY) "Copy to this space" }
                }
                @if summary.is_active() && summary.user_invocable && !space.archived {
                    a.button.primary href={ (space_url(&space.name, "?skill=")) (escaped(&summary.name)) } { (icons::CHAT) "Use in a chat" }
                }
                button.square type="button" popovertarget="skill-menu" aria-label="More" { (icons::MORE) }
                #skill-menu.menu popover {
                    @if summary.deleted {
                        button type="button" data-api=(self.api("POST", "/restore")) data-ask="Restore it under which name?"
                            data-field="name" data-value=(summary.name) data-yes="Restore" { (icons::PEN) "Restore as…" }
                        button.danger type="button" data-api=(self.api("POST", "/purge")) data-then=(list) data-yes="Purge"
                            data-ask="Remove this skill and its whole history for good?" { (icons::TRASH) "Purge" }
                    } @else {
                        a href={ "api/skills/" (escaped(&summary.id)) "/export" } download={ (summary.name) ".zip" } { (icons::DOWNLOAD) "Download" }
                    }
                    @if self.is_editable() || summary.source.is_optional() && may_change(space) {
                        button type="button" data-api=(space_api("PUT", space, &format!("/skills/{}/enabled", escaped(&summary.id))))
                            data-body=(json!({"enabled": !summary.enabled})) {
                            (icons::POWER) @if summary.enabled { "Switch off" } @else { "Switch on" }
                        }
                    }
                    @if self.is_editable() {
                        button.danger type="button" data-api=(self.api("DELETE", "")) data-ask="Delete this skill? You can restore it."
                            data-yes="Delete" { (icons::TRASH) "Delete" }
                    }
                }
            }
        }
    }
}

async fn page(visit: &Visit, space: &Space, title: &str, content: &Markup) -> Answer {
    let bar = html! { a.button.quiet href=(space_url(&space.name, "/settings/skills")) { (icons::BACK) "All skills" } };
    Page { title, space, conversation: None, bar, content: layout::sheet(content) }.render(visit).await
}

/// Goes to the skill that agents get for a name.
async fn by_name(visit: Visit, Path((space, name)): Path<(String, String)>) -> Answer<Redirect> {
    let query = SkillQuery { name: Some(name), ..SkillQuery::default() };
    let namesakes = visit.me.skills(&space, &query, &PageRequest::default()).await?.items;
    let missing = || {
        Error::new(Code::SkillNotFound, "No skill has this name now. It may have been renamed or deleted.")
    };
    let skill = namesakes.into_iter().min_by_key(|skill| !skill.is_active()).ok_or_else(missing)?;
    Ok(visit.site.redirect(&skill_url(&skill.id, &space, "")))
}

#[derive(Deserialize)]
struct Original {
    id: String,
}

/// The app keeps its skill's name, so the copy gets a number.
async fn copy(
    Visit { me, .. }: Visit,
    Path(space): Path<String>,
    body: JsonBody<Original>,
) -> Answer<Json<Value>> {
    let original = body.read(Permission::Space(&space, Role::Manager)).await?;
    let (importer, zip) = (me.importer(&space).await?, me.export_skill(&original.id, None, false).await?);
    let options = ImportOptions { on_conflict: OnConflict::Rename, ..ImportOptions::default() };
    let copied = importer
        .import(zip, &options)
        .await?
        .items
        .into_iter()
        .find(|item| item.outcome <= ImportOutcome::Unchanged);
    Ok(Json(json!({"name": copied.ok_or_else(|| Error::invalid("This skill can't be copied."))?.name})))
}

use axum::body::Bytes;
use axum::response::NoContent;
use axum::{Extension, Json};
use knowhow::format::{FileInfo, Problem};
use knowhow::{
    Created, Diff, ImportOptions, ImportReport, NewSkill, Page, PageRequest, Permission, Restore, Revision,
    Role, SkillDetail, SkillPatch, SkillQuery, SkillSummary, UnusedSkill,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Answer;
use super::extract::{As, JsonBody, Path, Query, Seen, Upload};
use super::openapi::Api;
use super::respond::{Download, Made, Tagged, ZipFile};

/// It has room for 64 MiB of files as base64, and for 2,000 files with all their fields.
type SkillBody<T> = JsonBody<T, 96, 20_000>;

#[rustfmt::skip]
pub(super) fn add_to(api: &mut Api) {
    api.add("skill.list", "GET /spaces/{space}/skills", "The app's skills, then the space's, each by name", list);
    api.add("skill.create", "POST /spaces/{space}/skills", "Add a skill to a space", create);
    api.add("skill.read", "GET /skills/{id}", "A skill with its instructions", read);
    api.add("skill.update", "PATCH /skills/{id}", "Change a skill, as a new revision", update);
    api.add("skill.switch", "PUT /spaces/{space}/skills/{id}/enabled", "Switch a skill on or off in a space", switch);
    api.add("skill.needs", "GET /spaces/{space}/skills/{id}/needs", "What a skill needs to run, and what is lacking", needs);
    api.add("skill.delete", "DELETE /skills/{id}", "Delete a skill; it can be restored", delete);
    api.add("skill.files", "GET /skills/{id}/files", "A skill's files, with their sizes", files);
    api.add("skill.file", "GET /skills/{id}/files/{*path}", "The bytes of one file", file);
    api.add("skill.revisions", "GET /skills/{id}/revisions", "A skill's history, newest first", revisions);
    api.add("skill.diff", "GET /skills/{id}/diff", "How two revisions differ", diff);
    api.add("skill.restore", "POST /skills/{id}/restore", "Bring back a revision, or undo a delete", restore);
    api.add("skill.purge", "POST /skills/{id}/purge", "Remove a skill and its history for good", purge);
    api.add("skill.export", "GET /skills/{id}/export", "A skill as a zip", export);
    api.add("skill.import", "POST /spaces/{space}/import", "Import an archive or a SKILL.md", import);
    api.add("skill.exportSpace", "GET /spaces/{space}/export", "A space's skills as a zip", export_space);
    api.add("skill.unused", "GET /spaces/{space}/unused-skills", "The app's skipped and shadowed skills", unused);
}

#[derive(Deserialize, JsonSchema)]
struct At {
    /// An earlier revision. For managers.
    revision: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Between {
    /// The default is the revision before `to`.
    from: Option<usize>,
    /// The default is the latest revision.
    to: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Form {
    /// Only what the open spec allows.
    #[serde(default)]
    strict: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Switch {
    enabled: bool,
}

async fn switch(
    Extension(me): As,
    Path((space, id)): Path<(String, String)>,
    body: JsonBody<Switch>,
) -> Answer<Json<SkillDetail>> {
    let switch = body.read(Permission::Space(&space, Role::Manager)).await?;
    Ok(Json(me.switch_skill(&space, &id, switch.enabled).await?))
}

async fn needs(Extension(me): As, Path((space, id)): Path<(String, String)>) -> Answer<Json<Page<Problem>>> {
    Ok(Json(me.skill_needs(&space, &id).await?))
}

async fn list(
    Extension(me): As,
    Path(space): Path<String>,
    Query(query): Query<SkillQuery>,
    Query(page): Query<PageRequest>,
) -> Answer<Json<Page<SkillSummary>>> {
    Ok(Json(me.skills(&space, &query, &page).await?))
}

async fn create(
    Extension(me): As,
    Path(space): Path<String>,
    body: SkillBody<NewSkill>,
) -> Answer<Made<Created>> {
    let new = body.read(Permission::Space(&space, Role::Manager)).await?;
    Ok(Made(me.create_skill(&space, new).await?))
}

async fn read(Extension(me): As, Path(id): Path<String>, Query(at): Query<At>) -> Answer<Tagged> {
    Ok(Tagged(me.skill(&id, at.revision).await?))
}

async fn update(
    Extension(me): As,
    Path(id): Path<String>,
    Seen(seen): Seen,
    body: SkillBody<SkillPatch>,
) -> Answer<Tagged> {
    let patch = body.read(Permission::EditSkill(&id)).await?;
    Ok(Tagged(me.update_skill(&id, &patch, seen).await?))
}

async fn delete(Extension(me): As, Path(id): Path<String>, Seen(seen): Seen) -> Answer<NoContent> {
    Ok(me.delete_skill(&id, seen).await.map(|()| NoContent)?)
}

async fn files(
    Extension(me): As,
    Path(id): Path<String>,
    Query(at): Query<At>,
) -> Answer<Json<Page<FileInfo>>> {
    Ok(Json(me.skill_files(&id, at.revision).await?))
}

async fn file(
    Extension(me): As,
    Path((id, path)): Path<(String, String)>,
    Query(at): Query<At>,
) -> Answer<Download<false>> {
    Ok(Download(Bytes::from_owner(me.skill_file(&id, &path, at.revision).await?)))
}

async fn revisions(
    Extension(me): As,
    Path(id): Path<String>,
    Query(page): Query<PageRequest>,
) -> Answer<Json<Page<Revision>>> {
    Ok(Json(me.revisions(&id, &page).await?))
}

async fn diff(
    Extension(me): As,
    Path(id): Path<String>,
    Query(between): Query<Between>,
) -> Answer<Json<Diff>> {
    Ok(Json(me.diff_skill(&id, between.from, between.to).await?))
}

async fn restore(
    Extension(me): As,
    Path(id): Path<String>,
    Seen(seen): Seen,
    body: JsonBody<Restore>,
) -> Answer<Tagged> {
    let what = body.read(Permission::EditSkill(&id)).await?;
    Ok(Tagged(me.restore_skill(&id, &what, seen).await?))
}

async fn purge(Extension(me): As, Path(id): Path<String>) -> Answer<NoContent> {
    Ok(me.purge_skill(&id).await.map(|()| NoContent)?)
}

async fn export(
    Extension(me): As,
    Path(id): Path<String>,
    Query(at): Query<At>,
    Query(form): Query<Form>,
) -> Answer<Download<true>> {
    Ok(Download(me.export_skill(&id, at.revision, form.strict).await?.into()))
}

async fn import(
    Extension(me): As,
    Path(space): Path<String>,
    Query(options): Query<ImportOptions>,
    upload: Upload,
) -> Answer<Json<ImportReport>> {
    Ok(Json(upload.import(me.importer(&space).await?, &options).await?))
}

async fn export_space(
    Extension(me): As,
    Path(space): Path<String>,
    Query(form): Query<Form>,
) -> Answer<ZipFile> {
    Ok(ZipFile(me.export_space(&space, form.strict).await?))
}

async fn unused(Extension(me): As, Path(space): Path<String>) -> Answer<Json<Page<UnusedSkill>>> {
    Ok(Json(me.unused_skills(&space).await?))
}

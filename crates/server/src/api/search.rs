use axum::response::NoContent;
use axum::{Extension, Json};
use knowhow::{
    DayUse, Explanation, Likeness, ListState, LookAlike, Page, PageRequest, Permission, Role, SearchRequest,
    SearchResults, SearchStatus, SkillQuery, SkillStats, Trace, Trial, TrialRequest, Uuid,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Answer;
use super::extract::{As, JsonBody, Path, Query};
use super::openapi::Api;

#[rustfmt::skip]
pub(super) fn add_to(api: &mut Api) {
    api.add("skill.search", "GET /spaces/{space}/search", "The skills that fit a request, the best first", search);
    api.add("skill.searchLong", "POST /spaces/{space}/search", "The same, for a request too long for a URL", search_long);
    api.add("skill.searchStatus", "GET /spaces/{space}/search/status", "Whether meaning is in use, or only keywords", status);
    api.add("skill.try", "POST /spaces/{space}/trials", "Which skills the agent's model reads for a request", trial);
    api.add("skill.lookAlikes", "POST /spaces/{space}/look-alikes", "The skills with nearly this description", look_alikes);
    api.add("skill.budget", "GET /spaces/{space}/budget", "How the list of skills fits its budget", budget);
    api.add("skill.stats", "GET /spaces/{space}/skill-stats", "What each skill costs in the list, and its use", stats);
    api.add("skill.use", "GET /spaces/{space}/skills/{id}/use", "A skill's use by day, oldest first", daily_use);
    api.add("skill.pin", "PUT /spaces/{space}/pins/{id}", "Keep a skill's line past the budget, or stop", pin);
    api.add("turn.trace", "GET /conversations/{id}/turns/{turn}/trace", "The skills listed, suggested, named and read", trace);
    api.add("turn.why", "GET /conversations/{id}/turns/{turn}/why", "Why a skill was used in a turn, or wasn't", why);
}

#[derive(Deserialize, JsonSchema)]
struct OfAgent {
    /// For this agent's list. The default is a list of all the skills.
    agent: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Days {
    /// 30 if absent, and never over 366.
    days: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Pin {
    pinned: bool,
}

#[derive(Deserialize, JsonSchema)]
struct About {
    /// The skill's name.
    skill: String,
}

async fn search(
    Extension(me): As,
    Path(space): Path<String>,
    Query(request): Query<SearchRequest>,
) -> Answer<Json<SearchResults>> {
    Ok(Json(me.search_skills(&space, &request).await?))
}

async fn search_long(
    Extension(me): As,
    Path(space): Path<String>,
    body: JsonBody<SearchRequest>,
) -> Answer<Json<SearchResults>> {
    let request = body.read(Permission::Space(&space, Role::Guest)).await?;
    Ok(Json(me.search_skills(&space, &request).await?))
}

async fn status(Extension(me): As, Path(space): Path<String>) -> Answer<Json<SearchStatus>> {
    Ok(Json(me.search_status(&space).await?))
}

async fn trial(
    Extension(me): As,
    Path(space): Path<String>,
    body: JsonBody<TrialRequest>,
) -> Answer<Json<Trial>> {
    let request = body.read(Permission::Space(&space, Role::Member)).await?;
    Ok(Json(me.try_request(&space, &request).await?))
}

async fn look_alikes(
    Extension(me): As,
    Path(space): Path<String>,
    body: JsonBody<Likeness>,
) -> Answer<Json<Page<LookAlike>>> {
    let of = body.read(Permission::Space(&space, Role::Member)).await?;
    Ok(Json(me.look_alikes(&space, &of).await?))
}

async fn budget(
    Extension(me): As,
    Path(space): Path<String>,
    Query(of): Query<OfAgent>,
) -> Answer<Json<ListState>> {
    Ok(Json(me.skill_list(&space, of.agent.as_deref()).await?))
}

async fn stats(
    Extension(me): As,
    Path(space): Path<String>,
    Query(of): Query<OfAgent>,
    Query(page): Query<PageRequest>,
) -> Answer<Json<Page<SkillStats>>> {
    let Page { items, next } = me.skills(&space, &SkillQuery::default(), &page).await?;
    let ids: Vec<_> = items.into_iter().map(|skill| skill.id).collect();
    Ok(Json(Page { items: me.skill_stats(&space, of.agent.as_deref(), &ids).await?, next }))
}

async fn daily_use(
    Extension(me): As,
    Path((space, id)): Path<(String, String)>,
    Query(last): Query<Days>,
) -> Answer<Json<Page<DayUse>>> {
    Ok(Json(me.skill_use(&space, &id, last.days).await?))
}

async fn pin(
    Extension(me): As,
    Path((space, id)): Path<(String, String)>,
    body: JsonBody<Pin>,
) -> Answer<NoContent> {
    let pin = body.read(Permission::Space(&space, Role::Manager)).await?;
    Ok(me.pin_skill(&space, &id, pin.pinned).await.map(|()| NoContent)?)
}

async fn trace(Extension(me): As, Path((id, turn)): Path<(Uuid, Uuid)>) -> Answer<Json<Trace>> {
    Ok(Json(me.trace(id, turn).await?))
}

async fn why(
    Extension(me): As,
    Path((id, turn)): Path<(Uuid, Uuid)>,
    Query(about): Query<About>,
) -> Answer<Json<Explanation>> {
    Ok(Json(me.explain(id, turn, &about.skill).await?))
}

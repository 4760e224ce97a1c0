//! What an agent would be given in a space.

use axum::{Extension, Json};
use knowhow::SentPrompt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Answer;
use super::extract::{As, Path, Query};
use super::openapi::Api;

#[rustfmt::skip]
pub(super) fn add_to(api: &mut Api) {
    api.add("agent.prompt", "GET /spaces/{space}/agents/{agent}/prompt", "The tools and system text of its next turn", prompt);
    api.add("agent.reading", "GET /spaces/{space}/agents/{agent}/reading", "What `read_skill` answers it", reading);
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct ReadArguments {
    /// The skill's.
    name: String,
    /// One of its files, instead of its instructions.
    file: Option<String>,
    /// Of a long text, counted from 1.
    page: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct Reading {
    text: String,
}

async fn prompt(Extension(me): As, Path((space, agent)): Path<(String, String)>) -> Answer<Json<SentPrompt>> {
    Ok(Json(me.prefix(&space, &agent).await?))
}

async fn reading(
    Extension(me): As,
    Path((space, agent)): Path<(String, String)>,
    Query(arguments): Query<ReadArguments>,
) -> Answer<Json<Reading>> {
    Ok(Json(Reading { text: me.reading(&space, &agent, json!(arguments)).await? }))
}

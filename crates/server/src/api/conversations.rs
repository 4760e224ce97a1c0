use axum::response::NoContent;
use axum::{Extension, Json};
use knowhow::{
    ChatMessage, Conversation, ConversationQuery, Page, PageRequest, Permission, Transcript, Uuid,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Answer;
use super::extract::{As, JsonBody, Path, Query};
use super::openapi::Api;
use super::respond::Made;

#[rustfmt::skip]
pub(super) fn add_to(api: &mut Api) {
    api.add("conversation.list", "GET /conversations", "The caller's conversations, latest first", list);
    api.add("conversation.create", "POST /conversations", "Begin a conversation", create);
    api.add("conversation.read", "GET /conversations/{id}", "A conversation", read);
    api.add("conversation.rename", "PATCH /conversations/{id}", "Give a conversation a title", rename);
    api.add("conversation.delete", "DELETE /conversations/{id}", "Delete a conversation for good", delete);
    api.add("conversation.messages", "GET /conversations/{id}/messages", "Its messages, newest first", messages);
    api.add("conversation.export", "GET /conversations/{id}/export", "All of it, with tool calls and images", export);
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewConversation {
    /// The default is the caller's own space.
    space: Option<String>,
    /// The default is the default agent.
    agent: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Title {
    /// 1 to 200 characters.
    title: String,
}

async fn list(
    Extension(me): As,
    Query(query): Query<ConversationQuery>,
    Query(page): Query<PageRequest>,
) -> Answer<Json<Page<Conversation>>> {
    Ok(Json(me.conversations(&query, &page).await?))
}

async fn create(Extension(me): As, body: JsonBody<NewConversation>) -> Answer<Made<Conversation>> {
    let new = body.read(Permission::Anyone).await?;
    Ok(Made(me.create_conversation(new.space, new.agent).await?))
}

async fn read(Extension(me): As, Path(id): Path<Uuid>) -> Answer<Json<Conversation>> {
    Ok(Json(me.conversation(id).await?))
}

async fn rename(
    Extension(me): As,
    Path(id): Path<Uuid>,
    body: JsonBody<Title>,
) -> Answer<Json<Conversation>> {
    let new = body.read(Permission::Conversation(id)).await?;
    Ok(Json(me.rename_conversation(id, &new.title).await?))
}

async fn delete(Extension(me): As, Path(id): Path<Uuid>) -> Answer<NoContent> {
    Ok(me.delete_conversation(id).await.map(|()| NoContent)?)
}

async fn messages(
    Extension(me): As,
    Path(id): Path<Uuid>,
    Query(page): Query<PageRequest>,
) -> Answer<Json<Page<ChatMessage>>> {
    Ok(Json(me.messages(id, &page).await?))
}

async fn export(Extension(me): As, Path(id): Path<Uuid>) -> Answer<Json<Transcript>> {
    Ok(Json(me.export_conversation(id).await?))
}

//! Spaces, members, users, tokens and agents.

use axum::response::NoContent;
use axum::{Extension, Json};
use knowhow::{
    AgentInfo, IssuedToken, Me, Member, NewGuestToken, NewToken, Page, PageRequest, Permission, Role, Space,
    SpacePatch, Token, User, Uuid,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Answer;
use super::extract::{As, JsonBody, Path, Query};
use super::openapi::Api;
use super::respond::Made;

#[rustfmt::skip]
pub(super) fn add_to(api: &mut Api) {
    api.add("space.list", "GET /spaces", "The caller's spaces", spaces);
    api.add("space.create", "POST /spaces", "Add a space", create_space);
    api.add("space.read", "GET /spaces/{space}", "A space, by name or id", space);
    api.add("space.update", "PATCH /spaces/{space}", "Rename, archive or restore a space", update_space);
    api.add("member.list", "GET /spaces/{space}/members", "A space's members", members);
    api.add("member.set", "PUT /spaces/{space}/members/{user}", "Add a member, or change their role", set_member);
    api.add("member.remove", "DELETE /spaces/{space}/members/{user}", "Remove a member", remove_member);
    api.add("user.me", "GET /me", "The caller, and their own space", me);
    api.add("user.list", "GET /users", "Every user", users);
    api.add("user.create", "POST /users", "Add a user", create_user);
    api.add("user.delete", "DELETE /users/{user}", "Delete a user, with their tokens and conversations", delete_user);
    api.add("token.list", "GET /tokens", "The tokens that the caller may revoke", tokens);
    api.add("token.create", "POST /tokens", "Make a token", create_token);
    api.add("token.createGuest", "POST /spaces/{space}/guest-tokens", "Make an end user's token", create_guest_token);
    api.add("token.revoke", "DELETE /tokens/{id}", "Revoke a token", revoke_token);
    api.add("agent.list", "GET /agents", "The agents", agents);
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Name {
    /// 1 to 128 characters on one line, with no slash.
    name: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Membership {
    role: Role,
}

async fn spaces(Extension(me): As, Query(page): Query<PageRequest>) -> Answer<Json<Page<Space>>> {
    Ok(Json(me.spaces(&page).await?))
}

async fn create_space(Extension(me): As, body: JsonBody<Name>) -> Answer<Made<Space>> {
    let new = body.read(Permission::Owner).await?;
    Ok(Made(me.create_space(&new.name).await?))
}

async fn space(Extension(me): As, Path(space): Path<String>) -> Answer<Json<Space>> {
    Ok(Json(me.space(&space).await?))
}

async fn update_space(
    Extension(me): As,
    Path(space): Path<String>,
    body: JsonBody<SpacePatch>,
) -> Answer<Json<Space>> {
    let patch = body.read(Permission::Space(&space, Role::Manager)).await?;
    Ok(Json(me.update_space(&space, &patch).await?))
}

async fn members(
    Extension(me): As,
    Path(space): Path<String>,
    Query(page): Query<PageRequest>,
) -> Answer<Json<Page<Member>>> {
    Ok(Json(me.members(&space, &page).await?))
}

async fn set_member(
    Extension(me): As,
    Path((space, user)): Path<(String, String)>,
    body: JsonBody<Membership>,
) -> Answer<Json<Member>> {
    let membership = body.read(Permission::Space(&space, Role::Manager)).await?;
    Ok(Json(me.set_member(&space, &user, membership.role).await?))
}

async fn remove_member(Extension(me): As, Path((space, user)): Path<(String, String)>) -> Answer<NoContent> {
    Ok(me.remove_member(&space, &user).await.map(|()| NoContent)?)
}

async fn me(Extension(me): As) -> Answer<Json<Me>> {
    Ok(Json(me.me().await?))
}

async fn users(Extension(me): As, Query(page): Query<PageRequest>) -> Answer<Json<Page<User>>> {
    Ok(Json(me.users(&page).await?))
}

async fn create_user(Extension(me): As, body: JsonBody<Name>) -> Answer<Made<User>> {
    let new = body.read(Permission::Owner).await?;
    Ok(Made(me.create_user(&new.name).await?))
}

async fn delete_user(Extension(me): As, Path(user): Path<String>) -> Answer<NoContent> {
    Ok(me.delete_user(&user).await.map(|()| NoContent)?)
}

async fn tokens(Extension(me): As, Query(page): Query<PageRequest>) -> Answer<Json<Page<Token>>> {
    Ok(Json(me.tokens(&page).await?))
}

async fn create_token(Extension(me): As, body: JsonBody<NewToken>) -> Answer<Made<IssuedToken>> {
    let new = body.read(Permission::CreateToken).await?;
    Ok(Made(me.create_token(new).await?))
}

async fn create_guest_token(
    Extension(me): As,
    Path(space): Path<String>,
    body: JsonBody<NewGuestToken>,
) -> Answer<Made<IssuedToken>> {
    let new = body.read(Permission::Space(&space, Role::Manager)).await?;
    Ok(Made(me.create_guest_token(&space, new).await?))
}

async fn revoke_token(Extension(me): As, Path(id): Path<Uuid>) -> Answer<NoContent> {
    Ok(me.revoke_token(id).await.map(|()| NoContent)?)
}

async fn agents(Extension(me): As) -> Answer<Json<Page<AgentInfo>>> {
    Ok(Json(me.agents()))
}

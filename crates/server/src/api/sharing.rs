//! Share links, and skills as the folders that other agents expect.

use axum::response::NoContent;
use axum::{Extension, Json};
use knowhow::{
    IssuedShareLink, NewShareLink, PackageInfo, Page, PageRequest, Permission, Role, ShareLink, Uuid,
};

use super::Answer;
use super::extract::{As, JsonBody, Path, Query};
use super::openapi::Api;
use super::respond::{Download, Made};

#[rustfmt::skip]
pub(super) fn add_to(api: &mut Api) {
    api.add("shareLink.list", "GET /spaces/{space}/share-links", "A space's share links", links);
    api.add("shareLink.create", "POST /spaces/{space}/share-links", "Make a link to a space's skills", create_link);
    api.add("shareLink.revoke", "DELETE /spaces/{space}/share-links/{link}", "Revoke a share link", revoke_link);
    api.add("package.list", "GET /spaces/{space}/packages", "The skills in use, with each file's digest", packages);
    api.add("package.read", "GET /spaces/{space}/packages/{name}", "A skill in use, as a zip of its folder", package);
}

async fn links(
    Extension(me): As,
    Path(space): Path<String>,
    Query(page): Query<PageRequest>,
) -> Answer<Json<Page<ShareLink>>> {
    Ok(Json(me.share_links(&space, &page).await?))
}

async fn create_link(
    Extension(me): As,
    Path(space): Path<String>,
    body: JsonBody<NewShareLink>,
) -> Answer<Made<IssuedShareLink>> {
    let new = body.read(Permission::Space(&space, Role::Manager)).await?;
    Ok(Made(me.create_share_link(&space, new).await?))
}

async fn revoke_link(Extension(me): As, Path((space, link)): Path<(String, Uuid)>) -> Answer<NoContent> {
    Ok(me.revoke_share_link(&space, link).await.map(|()| NoContent)?)
}

async fn packages(
    Extension(me): As,
    Path(space): Path<String>,
    Query(page): Query<PageRequest>,
) -> Answer<Json<Page<PackageInfo>>> {
    Ok(Json(me.library(Some(&space)).await?.packages(&page).await?))
}

async fn package(Extension(me): As, Path((space, name)): Path<(String, String)>) -> Answer<Download<true>> {
    Ok(Download(me.library(Some(&space)).await?.package(&name).await?.zip().await?.into()))
}

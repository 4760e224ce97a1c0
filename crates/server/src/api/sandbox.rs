//! Whether commands can run, and the domains and secrets that they get.

use axum::response::NoContent;
use axum::{Extension, Json};
use knowhow::{AllowedDomain, NewSecret, Page, Permission, Role, SandboxStatus, Secret};

use super::Answer;
use super::extract::{As, JsonBody, Path};
use super::openapi::Api;

#[rustfmt::skip]
pub(super) fn add_to(api: &mut Api) {
    api.add("sandbox.status", "GET /sandbox", "Whether agents can run commands, and if not, why", status);
    api.add("domain.list", "GET /spaces/{space}/domains", "The domains that a space's commands may reach", domains);
    api.add("domain.allow", "POST /spaces/{space}/domains", "Allow a domain", allow_domain);
    api.add("domain.remove", "DELETE /spaces/{space}/domains/{domain}", "Block a domain again", remove_domain);
    api.add("secret.list", "GET /spaces/{space}/skills/{id}/secrets", "The names of a skill's secrets", secrets);
    api.add("secret.set", "POST /spaces/{space}/skills/{id}/secrets", "Store or replace a secret", set_secret);
    api.add("secret.remove", "DELETE /spaces/{space}/skills/{id}/secrets/{name}", "Remove a secret", remove_secret);
}

async fn status(Extension(me): As) -> Answer<Json<SandboxStatus>> {
    Ok(Json(me.sandbox_status()?))
}

async fn domains(Extension(me): As, Path(space): Path<String>) -> Answer<Json<Page<AllowedDomain>>> {
    Ok(Json(me.domains(&space).await?))
}

async fn allow_domain(
    Extension(me): As,
    Path(space): Path<String>,
    body: JsonBody<AllowedDomain>,
) -> Answer<Json<AllowedDomain>> {
    let new = body.read(Permission::Space(&space, Role::Manager)).await?;
    Ok(Json(me.allow_domain(&space, &new.domain).await?))
}

async fn remove_domain(
    Extension(me): As,
    Path((space, domain)): Path<(String, String)>,
) -> Answer<NoContent> {
    Ok(me.remove_domain(&space, &domain).await.map(|()| NoContent)?)
}

async fn secrets(Extension(me): As, Path((space, id)): Path<(String, String)>) -> Answer<Json<Page<Secret>>> {
    Ok(Json(me.secrets(&space, &id).await?))
}

async fn set_secret(
    Extension(me): As,
    Path((space, id)): Path<(String, String)>,
    body: JsonBody<NewSecret>,
) -> Answer<NoContent> {
    let new = body.read(Permission::Space(&space, Role::Manager)).await?;
    Ok(me.set_secret(&space, &id, new).await.map(|()| NoContent)?)
}

async fn remove_secret(
    Extension(me): As,
    Path((space, id, name)): Path<(String, String, String)>,
) -> Answer<NoContent> {
    Ok(me.remove_secret(&space, &id, &name).await.map(|()| NoContent)?)
}

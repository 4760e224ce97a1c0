//! `/share/{secret}`: a space's skills as a well-known index, in both of its shapes.
//!
//! A download is no use of a skill: a client that installs a library fetches them all.

use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use knowhow::format::{SKILL_MD, limits};
use knowhow::{Knowhow, Package, PackageFile, WayIn};
use serde_json::{Value, json};

use crate::api::extract::Path;
use crate::api::respond::Download;
use crate::error::Refusal;

/// What marks the newer shape.
pub const INDEX_SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";

/// The telemetry of `npx skills` would send the link to its makers.
const GREETING: &str = "This link shares a library of skills. To install them, run one of:\n\n\
    DISABLE_TELEMETRY=1 npx skills add LINK --global\n\
    knowhow skill add LINK\n";

type App = State<Knowhow>;

pub(crate) fn router(app: &Knowhow) -> Router {
    // A cache would go on serving a revoked link.
    let unkept = async |response: Response| {
        ([(CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")], response)
    };
    Router::new()
        .route("/share/{secret}", get(greet))
        .route("/share/{secret}/.well-known/agent-skills/index.json", get(index))
        .route("/share/{secret}/.well-known/agent-skills/{name}", get(archive))
        .route("/share/{secret}/.well-known/agent-skills/{name}/{*path}", get(file))
        .route("/share/{secret}/.well-known/skills/index.json", get(older_index))
        .route("/share/{secret}/.well-known/skills/{name}/{*path}", get(file))
        // Clients look here too, and mustn't be given a page.
        .route("/.well-known/agent-skills/index.json", get(StatusCode::NOT_FOUND))
        .route("/.well-known/skills/index.json", get(StatusCode::NOT_FOUND))
        .route_layer(map_response(unkept))
        .with_state(app.clone())
}

async fn greet(State(app): App, Path(secret): Path<String>) -> Result<&'static str, Refusal> {
    Ok(app.shared_library(&secret).await.map(|_| GREETING)?)
}

async fn index(State(app): App, Path(secret): Path<String>) -> Result<Json<Value>, Refusal> {
    let describe = async |package: Package| {
        let name = package.name();
        let (kind, url, digest) = if package.paths().count() == 1 {
            ("skill-md", format!("{name}/{SKILL_MD}"), PackageFile::digest_of(&package.file(SKILL_MD).await?))
        } else {
            ("archive", format!("{name}.zip"), PackageFile::digest_of(&package.zip().await?))
        };
        Ok(
            json!({"name": name, "type": kind, "description": description(&package), "url": url, "digest": digest}),
        )
    };
    let library = app.shared_library(&secret).await?;
    let skills = library.describe(library.entries("", usize::MAX, |_| true), WayIn::Index, describe).await?;
    Ok(Json(json!({"$schema": INDEX_SCHEMA, "skills": skills})))
}

async fn older_index(State(app): App, Path(secret): Path<String>) -> Result<Json<Value>, Refusal> {
    let describe = async |package: Package| {
        let files: Vec<_> = package.paths().collect();
        // opencode keeps its first copy of a skill until this changes.
        let version = PackageFile::digest_of(json!(package.info().await?).to_string().as_bytes());
        Ok(
            json!({"name": package.name(), "description": description(&package), "version": version, "files": files}),
        )
    };
    let library = app.shared_library(&secret).await?;
    let skills =
        library.describe(library.entries("", usize::MAX, |_| true), WayIn::OlderIndex, describe).await?;
    Ok(Json(json!({"skills": skills})))
}

/// `npx skills` drops an entry whose description is too long as JavaScript counts it.
fn description(package: &Package) -> String {
    let mut units = 0;
    let fits = |c: &char| {
        units += c.len_utf16();
        units <= limits::DESCRIPTION_CHARS
    };
    package.description().chars().take_while(fits).collect()
}

async fn archive(
    State(app): App,
    Path((secret, name)): Path<(String, String)>,
) -> Result<Download<true>, Refusal> {
    let library = app.shared_library(&secret).await?;
    let package = library.package(name.strip_suffix(".zip").unwrap_or(&name)).await?;
    Ok(Download(package.zip().await?.into()))
}

async fn file(
    State(app): App,
    Path((secret, name, path)): Path<(String, String, String)>,
) -> Result<Response, Refusal> {
    let library = app.shared_library(&secret).await?;
    let package = library.package(&name).await?;
    let bytes = Bytes::from_owner(package.file(&path).await?);
    if path != SKILL_MD {
        return Ok(Download::<false>(bytes).into_response());
    }
    Ok(([(CONTENT_TYPE, "text/markdown; charset=utf-8")], bytes).into_response())
}

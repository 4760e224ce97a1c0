//! A space's skills over MCP.

mod handler;
mod uri;

use std::sync::Arc;

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Extension, Router};
use knowhow::Caller;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use self::handler::McpServer;
use crate::api::extract::Path;
use crate::body::UnreadBody;
use crate::error::Refusal;
use crate::json;

/// A request only names a skill or asks a question, and `rmcp` makes several copies of it.
const REQUEST_MIB: usize = 1;

pub(crate) fn router() -> Router {
    let own = async |Extension(me): Extension<Caller>, request: Request| answer(me, None, request).await;
    let named = async |Extension(me): Extension<Caller>, Path(space): Path<String>, request: Request| {
        answer(me, Some(space), request).await
    };
    Router::new().route("/mcp", any(own)).route("/spaces/{space}/mcp", any(named))
}

async fn answer(me: Caller, space: Option<String>, request: Request) -> Result<Response, Refusal> {
    let server = McpServer(Arc::new(me.library(space.as_deref()).await?));
    let request = within_limits(request).await?;
    // With no session, any replica can answer. A rebound host name gains nothing, as a page there has no token.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts();
    let service = StreamableHttpService::new(
        move || Ok(server.clone()),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    Ok(service.handle(request).await.into_response())
}

/// Reads the body ahead of `rmcp`, which limits neither its time nor its values.
async fn within_limits(request: Request) -> Result<Request, Refusal> {
    let (parts, body) = request.into_parts();
    let bytes = UnreadBody::of(Request::from_parts(parts.clone(), body)).read(REQUEST_MIB).await?;
    match json::check_count(&bytes, json::VALUES) {
        Err(error) if error.is_data() => Err(Refusal::unparsed(&error)),
        // What isn't JSON gets the protocol's own error.
        _ => Ok(Request::from_parts(parts, bytes.into())),
    }
}

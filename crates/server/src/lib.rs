//! Knowhow's router. A host can serve it alone, or mount it in its own app:
//!
//! ```
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let app = knowhow::Knowhow::builder().owner_token("a-long-random-secret").build().await?;
//! let host: axum::Router = axum::Router::new().nest("/agent", knowhow_server::router(&app));
//! # Ok(()) }
//! ```

#![deny(missing_docs)]

mod api;
mod auth;
mod error;
mod input;
mod mcp;
mod openai;
mod session;
mod share;
mod web;
mod ws;

use axum::middleware::from_fn_with_state;
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use knowhow::Knowhow;
use tokio::net::TcpListener;

pub use api::{TurnAnswer, TurnEvent, openapi};
pub use error::Refusal;
pub use input::TurnRequest;
pub use share::INDEX_SCHEMA;
pub use ws::frame_schemas;

/// Every route. All but `/healthz`, sign-in, assets and share links need a token, or a [`Caller`](knowhow::Caller) that the host's own
/// middleware has put in the request's extensions.
pub fn router(app: &Knowhow) -> Router {
    let gate = |takes_query_token| {
        from_fn_with_state(auth::Gate { app: app.clone(), takes_query_token }, auth::admit)
    };
    Router::new()
        .nest("/api", api::router().layer(gate(false)))
        .route("/openapi.json", get(async || Json(openapi())).layer(gate(false)))
        .route("/ws", get(ws::upgrade).layer(gate(true)))
        .merge(mcp::router().merge(openai::router()).route_layer(gate(false)))
        .merge(share::router(app))
        .merge(web::router(app, |pages| pages.route_layer(gate(false))))
        .route("/healthz", get("ok"))
}

/// Serves `router` until the future is dropped.
pub async fn serve(listener: TcpListener, router: Router) -> std::io::Result<()> {
    // Without it, a small frame that follows another waits some 40 ms for an acknowledgement.
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(listener, router).await
}

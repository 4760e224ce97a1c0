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
mod body;
mod error;
mod input;
mod json;
mod listen;
mod mcp;
mod observe;
mod openai;
mod session;
mod share;
mod web;
mod ws;

use axum::middleware::from_fn_with_state;
use axum::routing::get;
use axum::{Json, Router};
use knowhow::Knowhow;
use tokio::net::TcpListener;

pub use api::{TurnAnswer, TurnEvent, openapi};
pub use error::Refusal;
pub use input::TurnRequest;
pub use listen::Listening;
pub use share::INDEX_SCHEMA;
pub use ws::frame_schemas;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/embedding.md")]
struct ManualPage;

/// Every route. All but the health checks, sign-in, assets and share links need a token, or a [`Caller`](knowhow::Caller) that the host's own
/// middleware has put in the request's extensions.
pub fn router(app: &Knowhow) -> Router {
    let gate = |takes_query_token| {
        from_fn_with_state(auth::Gate { app: app.clone(), takes_query_token }, auth::admit)
    };
    let observer = observe::Observer::new();
    let routes = Router::new()
        .nest("/api", api::router().layer(gate(false)))
        .route("/openapi.json", get(async || Json(openapi())).layer(gate(false)))
        .route("/ws", ws::route().layer(gate(true)))
        .merge(mcp::router().merge(openai::router()).route_layer(gate(false)))
        .merge(share::router(app))
        .merge(web::router(app, |pages| pages.route_layer(gate(false))))
        .merge(observer.metrics().route_layer(gate(false)));
    observer.around(routes, app)
}

/// Serves `router` until the future is dropped. [`Listening`] can also set the cap and stop gently.
pub async fn serve(listener: TcpListener, router: Router) -> std::io::Result<()> {
    Listening::default().serve(listener, router, std::future::pending()).await;
    Ok(())
}

//! Knowhow's router. A host can serve it alone, or mount it in its own app:
//!
//! ```
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let app = knowhow::Knowhow::builder().owner_token("a-long-random-secret").build().await?;
//! let host: axum::Router = axum::Router::new().nest("/agent", knowhow_server::router(app));
//! # Ok(()) }
//! ```

#![deny(missing_docs)]

mod auth;
mod error;
mod ws;

use axum::Router;
use axum::routing::get;
use axum::serve::ListenerExt;
use knowhow::Knowhow;
use tokio::net::TcpListener;

pub use ws::frame_schemas;

/// Every route. All but `/healthz` need a token.
pub fn router(app: Knowhow) -> Router {
    Router::new().route("/healthz", get("ok")).route("/ws", get(ws::upgrade)).with_state(app)
}

/// Serves `router` until the future is dropped.
pub async fn serve(listener: TcpListener, router: Router) -> std::io::Result<()> {
    // Without it, a small frame that follows another waits some 40 ms for an acknowledgement.
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(listener, router).await
}

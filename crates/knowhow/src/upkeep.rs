//! Removes what has expired, so that the database doesn't grow with things that nobody uses.

use std::sync::{Arc, Weak};
use std::time::Duration;

use jiff::SignedDuration;

use crate::app::App;
use crate::{Knowhow, Result};

/// How long a session or an embedding is kept without use.
const KEPT_IDLE: SignedDuration = SignedDuration::from_hours(30 * 24);
const INTERVAL: Duration = Duration::from_hours(1);

impl Knowhow {
    /// Removes expired sessions, uploads and embeddings now. A running app does so each hour by itself.
    pub async fn remove_expired(&self) -> Result<()> {
        self.0.store.expire_sessions(KEPT_IDLE).await?;
        self.0.store.expire_blobs().await?;
        self.0.catalog.renew_embeddings().await?;
        Ok(self.0.store.expire_embeddings(KEPT_IDLE).await?)
    }

    /// The task ends with the app.
    pub(crate) fn start_upkeep(&self) {
        self.0.upkeep.lock().spawn(run(Arc::downgrade(&self.0)));
    }
}

async fn run(app: Weak<App>) {
    // Embeddings are left for the next round, since after a long stop they look unused until they are loaded.
    if let Some(store) = app.upgrade().map(|app| app.store.clone()) {
        // The last process may have died between a delete and its scrub.
        store.scrub_soon().await;
        log_failure(store.expire_sessions(KEPT_IDLE).await.map_err(Into::into));
        log_failure(store.expire_blobs().await.map_err(Into::into));
    }
    loop {
        tokio::time::sleep(INTERVAL).await;
        let Some(app) = app.upgrade() else { return };
        log_failure(Knowhow(app).remove_expired().await);
    }
}

fn log_failure(outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::warn!("expired data wasn't removed, and will be tried again in an hour: {error}");
    }
}

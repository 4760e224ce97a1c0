//! What running an app in production takes: caps, health, metrics and stopping.

use std::time::Duration;

use knowhow_chat::{ChatError, Seat};

use crate::{Caller, Code, Error, Knowhow, Result, Right};

/// What one user may have at once, in one process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// Sockets, and streams that follow a turn.
    pub user_connections: usize,
    /// Running turns.
    pub user_turns: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { user_connections: 2000, user_turns: 2000 }
    }
}

impl Knowhow {
    /// Fails if the app should be sent no work: it is shutting down, or its database is out of reach or was upgraded.
    pub async fn check_ready(&self) -> Result<()> {
        if self.0.chat.is_shutting_down() {
            return Err(ChatError::ShuttingDown.into());
        }
        Ok(self.0.store.version().await.map(drop)?)
    }

    /// Refuses new turns, gives running ones `grace` to end, and then cancels them. It then stops indexing, and waits
    /// until every use of a skill is counted.
    pub async fn shut_down(&self, grace: Duration) {
        self.0.chat.shut_down(grace).await;
        self.0.catalog.shut_down().await;
    }
}

impl Caller {
    /// Counts one long-lived connection against the caller's cap, until the seat is dropped.
    pub fn seat(&self) -> Result<Seat> {
        let seats = &self.app.connections;
        seats.take(self.user.id).ok_or_else(|| {
            let most = seats.most;
            Error::new(
                Code::TooMany,
                format!("You are at the limit of {most} connections for a user. Close one."),
            )
        })
    }

    /// Ends once the app has shut down, and every turn has had its last event.
    pub fn app_stopped(&self) -> impl Future<Output = ()> + use<> {
        self.app.chat.stopped()
    }

    /// The app's metrics, in Prometheus's text format and without an end mark. They aren't for guests.
    pub fn metrics(&self) -> Result<String> {
        self.require(Right::ReadMetrics)?;
        let mut text = String::new();
        prometheus_client::encoding::text::encode_registry(&mut text, &self.app.registry)
            .map_err(|error| Error::new(Code::InternalError, error.to_string()))?;
        Ok(text)
    }
}

//! The connections to one provider that wait for another request.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::connection::Connection;
use super::paced::Pace;
use super::route::{CONNECT_TIMEOUT, Failed, Route};

/// Those of a burst aren't all kept.
const IDLE_CONNECTIONS: usize = 128;
/// A gateway may forget an idle connection without a word.
const IDLE_TIME: Duration = Duration::from_secs(90);

pub(super) struct Pool {
    pub(super) route: Route,
    /// Each with when it was put back, the oldest first.
    idle: Mutex<Vec<(Instant, Connection)>>,
}

impl Pool {
    pub(super) fn new(route: Route) -> Self {
        Self { route, idle: Mutex::default() }
    }

    pub(super) async fn take(&self) -> Result<Connection, Failed> {
        while let Some(mut connection) = self.latest() {
            if connection.is_quiet() {
                return Ok(connection);
            }
        }
        let pace = Pace::default();
        let opening = Box::pin(tokio::time::timeout(CONNECT_TIMEOUT, self.route.open(pace.clone())));
        Ok(Connection::new(opening.await.map_err(|_| "connecting took over 10 seconds")??, pace))
    }

    pub(super) fn put_back(&self, mut connection: Connection) {
        if connection.is_quiet() {
            let mut idle = self.idle.lock();
            if idle.len() < IDLE_CONNECTIONS {
                idle.push((Instant::now(), connection));
            }
        }
    }

    fn latest(&self) -> Option<Connection> {
        let mut idle = self.idle.lock();
        let stale = idle.partition_point(|(since, _)| since.elapsed() > IDLE_TIME);
        idle.drain(..stale);
        idle.pop().map(|(_, connection)| connection)
    }
}

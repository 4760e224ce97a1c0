//! The connections to one provider that wait for another request.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::connection::{Answer, Connection};
use super::paced::Pace;
use super::route::{CONNECT_TIMEOUT, Failed, Route};

/// Those of a burst aren't all kept.
const IDLE_CONNECTIONS: usize = 128;
/// A gateway may forget an idle connection without a word.
const IDLE_TIME: Duration = Duration::from_secs(90);

pub(super) struct Pool {
    route: Route,
    /// Each with when it was put back, the oldest first.
    idle: Mutex<Vec<(Instant, Connection)>>,
}

impl Pool {
    pub(super) fn new(route: Route) -> Self {
        Self { route, idle: Mutex::default() }
    }

    pub(super) async fn send(&self, body: impl Fn() -> Vec<u8>) -> Result<(Connection, Answer), Failed> {
        // It may have been closed just now, as llama.cpp does after each reply. That is no reason to wait or give up.
        if let Some(mut connection) = self.take()
            && let Ok(answer) = connection.send(&self.route, body()).await
        {
            return Ok((connection, answer));
        }
        let mut connection = self.open().await?;
        let answer = connection.send(&self.route, body()).await?;
        Ok((connection, answer))
    }

    fn take(&self) -> Option<Connection> {
        std::iter::from_fn(|| self.latest()).find_map(|mut idle| idle.is_quiet().then_some(idle))
    }

    async fn open(&self) -> Result<Connection, Failed> {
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

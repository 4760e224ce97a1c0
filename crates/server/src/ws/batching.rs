//! Decides when a socket joins a reply's words into fewer frames.
//!
//! Writing a frame for each word is most of a streamed turn's CPU. That matters only with many replies at once, so
//! until then every word is sent as it comes.

use std::time::Duration;

use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

/// The server is busy while its sockets follow this many turns.
const BUSY_TURNS: usize = 16;
/// Timers may add a millisecond, and a word should wait for less than 25.
const PERIOD: Duration = Duration::from_millis(23);

/// Shared by all sockets of a router.
#[derive(Clone)]
pub(super) struct Batching {
    turns: TaskTracker,
    start: Instant,
}

impl Batching {
    pub(super) fn new() -> Self {
        Self { turns: TaskTracker::new(), start: Instant::now() }
    }

    /// Counts a turn as followed until the token is dropped.
    pub(super) fn count_turn(&self) -> TaskTrackerToken {
        self.turns.token()
    }

    pub(super) fn is_busy(&self) -> bool {
        self.turns.len() >= BUSY_TURNS
    }

    /// When to write while the server is busy. All sockets have the same ticks, so the process wakes once for them.
    pub(super) fn ticks(&self) -> Interval {
        let mut ticks = interval_at(self.start, PERIOD);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        ticks
    }
}

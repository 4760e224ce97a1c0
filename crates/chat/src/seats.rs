use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use uuid::Uuid;

/// A cap on how many of something each user has at once, in this process.
pub struct Seats {
    pub most: usize,
    by_user: Mutex<HashMap<Uuid, usize>>,
    taken: Gauge,
    refused: Counter,
}

/// Counts against its user's cap until it is dropped.
#[must_use]
pub struct Seat {
    seats: Arc<Seats>,
    user: Uuid,
}

impl Seats {
    /// `what` names its two metrics.
    pub fn new(most: usize, what: &str, registry: &mut Registry) -> Arc<Self> {
        let (taken, refused) = (Gauge::default(), Counter::default());
        registry.register(format!("active_{what}"), format!("The {what} that users have now"), taken.clone());
        registry.register(
            format!("refused_{what}"),
            format!("The {what} past a user's cap"),
            refused.clone(),
        );
        Arc::new(Self { most, by_user: Mutex::default(), taken, refused })
    }

    pub fn take(self: &Arc<Self>, user: Uuid) -> Option<Seat> {
        let mut by_user = self.by_user.lock();
        if by_user.get(&user).copied().unwrap_or_default() >= self.most {
            self.refused.inc();
            return None;
        }
        *by_user.entry(user).or_default() += 1;
        self.taken.inc();
        Some(Seat { seats: Arc::clone(self), user })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut by_user = self.seats.by_user.lock();
        match by_user.get_mut(&self.user) {
            Some(held) if *held > 1 => *held -= 1,
            _ => drop(by_user.remove(&self.user)),
        }
        self.seats.taken.dec();
    }
}

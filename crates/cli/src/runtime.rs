//! The server's async runtime, in which one worker does a short burst of work alone.
//!
//! Tokio calls in another worker as soon as two tasks are ready, as they are on each beat of the streamed replies.
//! Shared out, that millisecond of work takes more CPU. A single worker would do, but a slow page would stop all replies.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio::runtime::{Builder, Handle, Runtime};

/// How long the first worker to wake is left alone. Under steady load one is always awake, so none waits.
const HEAD_START: Duration = Duration::from_millis(2);

pub(crate) fn with_head_start(builder: &mut Builder) -> io::Result<Runtime> {
    let state = Mutex::new(State { asleep: 0, alone_until: Instant::now() });
    let workers = Arc::new(Workers { state, all_asleep: Condvar::new() });
    let waking = Arc::clone(&workers);
    builder.on_thread_park(move || workers.fall_asleep()).on_thread_unpark(move || waking.wake()).build()
}

struct Workers {
    state: Mutex<State>,
    all_asleep: Condvar,
}

struct State {
    /// With those that are waiting to start.
    asleep: usize,
    alone_until: Instant,
}

impl State {
    fn is_idle(&self) -> bool {
        self.asleep == Handle::current().metrics().num_workers()
    }
}

impl Workers {
    fn fall_asleep(&self) {
        let mut state = self.state.lock();
        state.asleep += 1;
        if state.is_idle() {
            self.all_asleep.notify_one();
        }
    }

    fn wake(&self) {
        let mut state = self.state.lock();
        let deadline = state.alone_until;
        self.all_asleep.wait_while_until(&mut state, |state| !state.is_idle(), deadline);
        if state.is_idle() {
            state.alone_until = Instant::now() + HEAD_START;
        }
        state.asleep -= 1;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::sync_channel;

    use super::*;

    #[test]
    fn a_worker_that_stays_busy_is_joined_by_another() {
        let runtime = with_head_start(Builder::new_multi_thread().worker_threads(2)).unwrap();
        for _ in 0..20 {
            // Long enough for both to fall asleep.
            std::thread::sleep(HEAD_START * 2);
            let (sender, receiver) = sync_channel(1);
            let blocked = runtime.spawn(async move { receiver.recv_timeout(Duration::from_secs(30)) });
            runtime.spawn(async move { sender.send(()) });
            runtime.block_on(blocked).unwrap().unwrap();
        }
    }
}

//! A server from its start to its end: its caps, its replicas and its shutdown.

use std::time::Duration;

use axum::Router;
use knowhow::{Comparison, Knowhow, Replica};
use knowhow_server::Listening;
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};

use crate::signals::stop_signal;

/// How long to wait for a database that doesn't answer, at each step of a shutdown.
const LAST_WRITES: Duration = Duration::from_secs(2);

pub(crate) struct Running {
    listening: Listening,
    grace: Duration,
}

impl Running {
    pub(crate) fn new(mut listening: Listening, grace: Duration) -> Self {
        // Each client may have a second connection open for it, to the model. Many systems start with 1,024 files.
        let wanted = u64::from(listening.connections) * 2 + 256;
        if let Ok(files) = rlimit::increase_nofile_limit(wanted)
            && files < wanted
        {
            listening.connections = u32::try_from(files.saturating_sub(64) / 2).unwrap_or(u32::MAX).max(1);
            tracing::info!(
                "{files} open files are allowed, so connections are capped at {}",
                listening.connections
            );
        }
        Self { listening, grace }
    }

    /// Serves until `stop`, and on until the running turns have ended: their clients may still confirm or cancel.
    pub(crate) async fn serve(
        self,
        app: &Knowhow,
        (listener, router): (TcpListener, Router),
        mut replica: Option<Replica>,
        stop: impl Future<Output = ()>,
    ) {
        let until_drained = async {
            tokio::select! {
                () = stop => {}
                () = keep_comparing(replica.as_mut()) => {}
            }
            let seconds = self.grace.as_secs();
            crate::terminal::note(format_args!(
                "Stopping. Running turns have {seconds} seconds to end; a second signal cancels them."
            ));
            let hurry = async {
                if let Ok(again) = stop_signal() {
                    let _ = timeout(self.grace, again).await;
                } else {
                    sleep(self.grace).await;
                }
                let _ = timeout(LAST_WRITES, app.shut_down(Duration::ZERO)).await;
            };
            tokio::select! { () = app.shut_down(self.grace) => {}, () = hurry => {} }
        };
        self.listening.serve(listener, router, until_drained).await;
        if let Some(replica) = replica {
            let _ = timeout(LAST_WRITES, replica.leave()).await;
        }
    }
}

/// Says so whenever this replica starts or stops differing from the others. It never ends.
async fn keep_comparing(replica: Option<&mut Replica>) {
    let Some(replica) = replica else { return std::future::pending().await };
    let mut last = Comparison::default();
    loop {
        match replica.compare().await {
            Ok(now) => {
                for (what, before, differing) in [
                    ("app skills", last.other_skills, now.other_skills),
                    ("owner's token", last.other_token, now.other_token),
                ] {
                    if differing > 0 && differing != before {
                        tracing::warn!(
                            "this replica differs from {differing} of {} others in its {what}",
                            now.others
                        );
                    } else if differing != before {
                        tracing::warn!("this replica no longer differs from any other in its {what}");
                    }
                }
                last = now;
            }
            Err(error) => tracing::warn!("this replica couldn't be compared with the others: {error}"),
        }
        sleep(Replica::INTERVAL).await;
    }
}

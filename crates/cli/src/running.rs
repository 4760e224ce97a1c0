//! A server from its start to its end: its caps, its replicas and its shutdown.

use std::num::NonZeroU32;
use std::time::Duration;

use axum::Router;
use knowhow::{Comparison, Knowhow, Limits, Replica};
use knowhow_server::Listening;
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};

use crate::settings::parsed;

/// With the seconds that follow it, less than the 30 that Kubernetes gives.
const GRACE_SECONDS: u32 = 20;
/// How long to wait for a database that doesn't answer, at each step of a shutdown.
const LAST_WRITES: Duration = Duration::from_secs(2);

/// The `[limits]` table.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LimitsTable {
    connections: Option<NonZeroU32>,
    user_connections: Option<NonZeroU32>,
    user_turns: Option<NonZeroU32>,
    shutdown_seconds: Option<u32>,
}

pub(crate) struct Running {
    pub(crate) limits: Limits,
    listening: Listening,
    grace: Duration,
}

impl Running {
    pub(crate) fn new(table: LimitsTable) -> anyhow::Result<Self> {
        let cap = |name, given: Option<NonZeroU32>| anyhow::Ok(parsed(name)?.or(given).map(NonZeroU32::get));
        let (mut limits, mut listening) = (Limits::default(), Listening::default());
        for (name, given, limit) in [
            ("KNOWHOW_USER_CONNECTIONS", table.user_connections, &mut limits.user_connections),
            ("KNOWHOW_USER_TURNS", table.user_turns, &mut limits.user_turns),
        ] {
            *limit = cap(name, given)?.map_or(*limit, |most| most as usize);
        }
        listening.connections =
            cap("KNOWHOW_CONNECTIONS", table.connections)?.unwrap_or(listening.connections);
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
        let seconds = parsed("KNOWHOW_SHUTDOWN_SECONDS")?.or(table.shutdown_seconds).unwrap_or(GRACE_SECONDS);
        Ok(Self { limits, listening, grace: Duration::from_secs(seconds.into()) })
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

/// Ctrl-C, or a service manager's SIGTERM.
pub(crate) fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    cfg_select! {
        unix => {
            use tokio::signal::unix::{SignalKind, signal};
            let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
            Ok(async move {
                tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            })
        }
        _ => Ok(async { drop(tokio::signal::ctrl_c().await) }),
    }
}

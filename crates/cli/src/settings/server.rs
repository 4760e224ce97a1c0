//! The settings that only `knowhow serve` has.

use std::num::NonZeroU32;
use std::time::Duration;

use knowhow::Limits;
use knowhow_server::Listening;

use crate::config::Config;
use crate::env::{parsed, variable};
use crate::telemetry::LogFormat;

const DEFAULT_ADDRESS: &str = "127.0.0.1:8787";
/// With the seconds that follow it, less than the 30 that Kubernetes gives.
const GRACE_SECONDS: u32 = 20;

pub(crate) struct ServerSettings {
    pub(crate) address: String,
    pub(crate) log_format: LogFormat,
    /// `None` for the token in the data folder.
    pub(crate) owner_token: Option<String>,
    pub(crate) limits: Limits,
    pub(crate) listening: Listening,
    /// How long running turns have to end at a shutdown.
    pub(crate) grace: Duration,
}

impl ServerSettings {
    pub(crate) fn resolve(
        listen: Option<String>,
        log_format: Option<LogFormat>,
        config: &Config,
    ) -> anyhow::Result<Self> {
        let table = config.limits;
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
        let seconds = parsed("KNOWHOW_SHUTDOWN_SECONDS")?.or(table.shutdown_seconds).unwrap_or(GRACE_SECONDS);
        let address = listen.or_else(|| variable("KNOWHOW_LISTEN")).or_else(|| config.listen.clone());
        Ok(Self {
            address: address.unwrap_or_else(|| DEFAULT_ADDRESS.into()),
            log_format: log_format
                .or(parsed("KNOWHOW_LOG_FORMAT")?)
                .or(config.log_format)
                .unwrap_or_default(),
            owner_token: variable("KNOWHOW_TOKEN"),
            limits,
            listening,
            grace: Duration::from_secs(seconds.into()),
        })
    }
}

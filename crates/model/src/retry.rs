//! Whether, and when, a failed call is made again.

use std::time::{Duration, SystemTime};

use reqwest::header::{HeaderMap, RETRY_AFTER};

use crate::ModelError;
use crate::error::is_out_of_funds;

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
/// Asked to wait longer than this, it is better to tell the user.
const LONGEST_WAIT: Duration = Duration::from_mins(2);

pub(crate) struct Failure {
    pub(crate) error: ModelError,
    passes: bool,
    asked_wait: Option<Duration>,
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        let passes =
            matches!(error, ModelError::Unreachable { .. } | ModelError::Busy(_) | ModelError::Broken(_));
        Self { error, passes, asked_wait: None }
    }
}

impl Failure {
    pub(crate) fn lasting(error: ModelError) -> Self {
        Self { error, passes: false, asked_wait: None }
    }

    pub(crate) fn of_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
        let seconds = |name, per_second: f64| {
            Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? / per_second).ok()
        };
        let date = || {
            httpdate::parse_http_date(header(RETRY_AFTER.as_str())?)
                .ok()?
                .duration_since(SystemTime::now())
                .ok()
        };
        let error = ModelError::of_status(status, body);
        let by_status = matches!(status, 408 | 409 | 429 | 500..)
            && !is_out_of_funds(body)
            && !matches!(error, ModelError::ContextFull(_));
        Self {
            error,
            passes: header("x-should-retry").and_then(|says| says.parse().ok()).unwrap_or(by_status),
            asked_wait: seconds("retry-after-ms", 1000.0)
                .or_else(|| seconds(RETRY_AFTER.as_str(), 1.0))
                .or_else(date),
        }
    }

    /// How long to wait before retry `number`, counted from 0, if it is worth making.
    pub(crate) fn wait(&self, number: u32) -> Option<Duration> {
        let backoff = FIRST_WAIT.saturating_mul(2_u32.saturating_pow(number)).min(LONGEST_BACKOFF);
        // Turns that failed together shouldn't all come back together.
        let jitter = 1.0 - f64::from(uuid::Uuid::new_v4().as_bytes()[0]) / 1024.0;
        Some(self.asked_wait.unwrap_or(backoff.mul_f64(jitter)))
            .filter(|wait| self.passes && *wait <= LONGEST_WAIT)
    }
}

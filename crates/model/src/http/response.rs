//! Reads a provider's response: a stream of events, or a refusal.

use std::error::Error;
use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use reqwest::Response;
use reqwest::header::{CONTENT_TYPE, LOCATION};
use sse_stream::SseByteStream;
use tokio::time::{Instant, sleep, timeout};

use super::root_cause;
use crate::retry::Failure;
use crate::{ModelError, OnDelta, Reply};

const MAX_STREAM_BYTES: usize = 128 << 20;
const ERROR_BODY_BYTES: usize = 16 << 10;
/// How long to wait for the body's end after its last event. Only then can an HTTP/1.1 connection be used again.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(20);

/// Builds a reply from the events of one API.
pub(crate) trait Decoder {
    /// Takes one event's data.
    fn event(&mut self, data: &str, on_delta: OnDelta) -> Result<Progress, ModelError>;

    /// `None` if the stream ended before the answer did.
    fn finish(self) -> Option<Reply>;
}

/// What an event did for the reply.
#[derive(Clone, Copy)]
pub(crate) enum Progress {
    /// It added nothing, as a keep-alive does, so the time-out runs on.
    Idle,
    /// It added text, reasoning or a part of a tool call.
    Advanced,
    /// It was the last.
    Done,
}

impl Progress {
    pub(crate) fn advanced_if(has_grown: bool) -> Self {
        if has_grown { Self::Advanced } else { Self::Idle }
    }
}

pub(crate) fn parse_event<'a, T: serde::Deserialize<'a>>(data: &'a str) -> Result<T, ModelError> {
    serde_json::from_str(data)
        .map_err(|error| ModelError::Broken(format!("an event isn't as expected: {error}")))
}

pub(super) fn is_event_stream(response: &Response) -> bool {
    let media_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    response.status().is_success()
        && !media_type.is_some_and(|media| media.contains("json") || media.contains("html"))
}

/// The failure for a response that isn't a stream of events, with as much as it says within `patience`.
pub(super) async fn refusal(mut response: Response, patience: Duration) -> Failure {
    let status = response.status();
    if let Some(origin) = redirect_origin(&response) {
        let message = format!(
            "it redirects to {origin}, and only a few 307 or 308 redirects within one origin are followed. \
             Check the model's URL."
        );
        return Failure::lasting(ModelError::Status { status: status.as_u16(), message });
    }
    let mut start = Vec::new();
    let read = async {
        while start.len() < ERROR_BODY_BYTES
            && let Ok(Some(more)) = response.chunk().await
        {
            start.extend_from_slice(&more);
        }
    };
    let _ = timeout(patience, read).await;
    let said = String::from_utf8_lossy(&start);
    let said = if said.trim().is_empty() { status.canonical_reason().unwrap_or_default() } else { &said };
    if status.is_success() {
        Failure::lasting(ModelError::Broken(format!(
            "it isn't a stream of events. Is the URL right? It says: {said}"
        )))
    } else {
        Failure::of_response(status.as_u16(), response.headers(), said)
    }
}

/// The rest of the location is left out, as it may hold a secret.
fn redirect_origin(response: &Response) -> Option<String> {
    let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection())?;
    Some(response.url().join(location.to_str().ok()?).ok()?.origin().ascii_serialization())
}

/// Passes the events to `decoder`. It gives up once the reply hasn't grown for `patience`, whatever else arrives.
pub(super) async fn decode(
    response: Response,
    mut decoder: impl Decoder,
    patience: Duration,
    on_delta: OnDelta<'_>,
) -> Result<Reply, ModelError> {
    let mut received = 0;
    let mut events = SseByteStream::new(response.bytes_stream().map(move |bytes| {
        let bytes = bytes.map_err(|error| ModelError::Broken(root_cause(error)))?;
        received += bytes.len();
        if received > MAX_STREAM_BYTES {
            return Err(ModelError::Broken("it is over 128 MiB.".into()));
        }
        Ok(bytes)
    }));
    let mut deadline = pin!(sleep(patience));
    loop {
        let event = tokio::select! {
            biased;
            event = events.next() => event,
            // A reply that is complete still counts if its server never ends the stream.
            () = &mut deadline => return decoder.finish().ok_or_else(|| timed_out(patience)),
        };
        let Some(event) = event.transpose().map_err(|error| unreadable(&error))? else { break };
        let Some(data) = event.data.filter(|data| !data.trim().is_empty()) else { continue };
        match decoder.event(&data, on_delta)? {
            Progress::Idle => {}
            Progress::Advanced => {
                if let Some(later) = Instant::now().checked_add(patience) {
                    deadline.as_mut().reset(later);
                }
            }
            Progress::Done => {
                let _ = timeout(DRAIN_TIMEOUT, events.next()).await;
                break;
            }
        }
    }
    decoder.finish().ok_or_else(|| ModelError::Broken("the stream ended before the answer did.".into()))
}

fn unreadable(error: &sse_stream::Error) -> ModelError {
    let ours = error.source().and_then(|source| source.downcast_ref::<ModelError>());
    ours.cloned().unwrap_or_else(|| ModelError::Broken(error.to_string()))
}

pub(super) fn timed_out(patience: Duration) -> ModelError {
    ModelError::Silent { seconds: patience.as_secs() }
}

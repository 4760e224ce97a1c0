//! Reads a request's body, within limits on its size and its time. No route reads one in any other way.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::StatusCode;
use futures_util::stream::{self, BoxStream, StreamExt};
use knowhow::{Caller, Code, Error, Permission};
use tokio::time::timeout;
use tokio_util::io::StreamReader;

use crate::{Listening, Refusal};

/// How long a body may pause, unless the listener has less patience than that.
const PAUSE: Duration = Duration::from_secs(30);

/// A body that hasn't been read yet.
pub(crate) struct UnreadBody {
    body: Body,
    caller: Option<Caller>,
    patience: Duration,
}

impl UnreadBody {
    pub(crate) fn of(request: Request) -> Self {
        let (mut parts, body) = request.into_parts();
        let listening = parts.extensions.get::<Listening>();
        let patience = listening.map_or(PAUSE, |listening| listening.patience.min(PAUSE));
        Self { body, caller: parts.extensions.remove(), patience }
    }

    /// Refuses it unread if its sender lacks `permission`.
    pub(crate) async fn permitted(self, permission: Permission<'_>) -> Result<Self, Refusal> {
        match &self.caller {
            Some(caller) => caller.check_access(permission).await?,
            None if matches!(permission, Permission::Anyone) => {}
            None => return Err(Error::new(Code::Unauthorized, "This route needs a token.").into()),
        }
        Ok(self)
    }

    /// As its sender declared it.
    pub(crate) fn size(&self) -> Option<u64> {
        self.body.size_hint().exact()
    }

    /// For an operation that reads it as it comes, and so checks access, limits its size and takes a seat itself.
    pub(crate) async fn pipe<T, F: Future<Output = Result<T, Error>>>(
        self,
        operation: impl FnOnce(StreamReader<BoxStream<'static, io::Result<Bytes>>, Bytes>) -> F,
    ) -> Result<T, Refusal> {
        let (patience, has_paused) = (self.patience, Arc::new(AtomicBool::new(false)));
        let next = move |(mut chunks, has_paused): (BodyDataStream, Arc<AtomicBool>)| async move {
            let Ok(chunk) = timeout(patience, chunks.next()).await else {
                has_paused.store(true, Ordering::Relaxed);
                return Err(io::Error::other(format!(
                    "it paused past the limit of {} seconds",
                    patience.as_secs()
                )));
            };
            let chunk = chunk.transpose().map_err(|_| io::Error::other("it broke off"))?;
            Ok(chunk.map(|chunk| (chunk, (chunks, has_paused))))
        };
        let chunks = stream::try_unfold((self.body.into_data_stream(), Arc::clone(&has_paused)), next);
        match operation(StreamReader::new(chunks.fuse().boxed())).await {
            Err(error) if has_paused.load(Ordering::Relaxed) => {
                Err(Refusal::malformed(StatusCode::REQUEST_TIMEOUT, error.message))
            }
            done => Ok(done?),
        }
    }

    pub(crate) async fn read(self, most_mib: usize) -> Result<Vec<u8>, Refusal> {
        let Self { body, caller, patience } = self;
        let check = |size: u64| {
            if size > (most_mib as u64) << 20 {
                let message = format!("This body holds at most {most_mib} MiB.");
                return Err(Refusal::malformed(StatusCode::PAYLOAD_TOO_LARGE, message));
            }
            Ok(())
        };
        let too_slow = |what: &str| {
            let message = format!("The body {what} the limit of {} seconds.", patience.as_secs());
            Refusal::malformed(StatusCode::REQUEST_TIMEOUT, message)
        };
        check(body.size_hint().lower())?;
        let (mut bytes, mut chunks) = (Vec::new(), body.into_data_stream());
        let (started, mut seat) = (Instant::now(), None);
        while let Some(chunk) = timeout(patience, chunks.next()).await.map_err(|_| too_slow("paused past"))? {
            let chunk =
                chunk.map_err(|_| Refusal::malformed(StatusCode::BAD_REQUEST, "The body broke off."))?;
            check((bytes.len() + chunk.len()) as u64)?;
            bytes.extend_from_slice(&chunk);
            // A slow upload holds a connection as a socket does, so it needs a user whose cap it counts against.
            if seat.is_none() && started.elapsed() > patience {
                seat = Some(caller.as_ref().ok_or_else(|| too_slow("took longer than"))?.seat()?);
            }
        }
        Ok(bytes)
    }
}

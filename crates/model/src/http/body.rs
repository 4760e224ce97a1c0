//! An answer's bytes, within the limits on its size and its silences.

use std::io::{Cursor, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::Stream;
use tokio::time::{Instant, Sleep, sleep};
use ureq_proto::BodyMode;
use ureq_proto::client::state::RecvBody;
use ureq_proto::client::{Call, RecvBodyResult};

use super::connection::Connection;
use super::route::Failed;
use super::{root_cause, silent};
use crate::ModelError;

const MOST_BYTES: usize = 128 << 20;

pub(super) struct Body {
    pub(super) connection: Connection,
    reader: Option<Box<Call<RecvBody>>>,
    received: usize,
    silence: Duration,
    patience: Pin<Box<Sleep>>,
}

impl Body {
    pub(super) fn new(
        connection: Connection,
        reader: Option<Box<Call<RecvBody>>>,
        silence: Duration,
    ) -> Self {
        Self { connection, reader, received: 0, silence, patience: Box::pin(sleep(silence)) }
    }

    /// Its connection, if that can take another request.
    pub(super) fn finish(self) -> Option<Connection> {
        let RecvBodyResult::Cleanup(call) = self.reader?.proceed()? else { return None };
        (!call.must_close_connection()).then_some(self.connection)
    }

    fn poll_bytes(&mut self, cx: &mut Context) -> Poll<Result<Option<Vec<u8>>, Failed>> {
        let Some(reader) = &mut self.reader else { return Poll::Ready(Ok(None)) };
        loop {
            let unread = &mut self.connection.unread;
            if !unread.is_empty() {
                let mut bytes = vec![0; unread.len()];
                let (used, length) = reader.read(unread, &mut bytes)?;
                // A new one, so that a waiting connection holds nothing.
                *unread = unread[used..].to_vec();
                bytes.truncate(length);
                if length > 0 {
                    return Poll::Ready(Ok(Some(bytes)));
                }
            }
            let ends_with_connection = matches!(reader.body_mode(), BodyMode::CloseDelimited);
            if reader.can_proceed() && !ends_with_connection {
                return Poll::Ready(Ok(None));
            }
            match ready!(self.connection.poll_more(cx)) {
                Ok(0) if ends_with_connection => return Poll::Ready(Ok(None)),
                Ok(0) => return Poll::Ready(Err(std::io::Error::from(ErrorKind::UnexpectedEof).into())),
                more => self.received += more?,
            }
            if self.received > MOST_BYTES {
                return Poll::Ready(Err("it is over 128 MiB.".into()));
            }
        }
    }
}

impl Stream for Body {
    type Item = Result<Cursor<Vec<u8>>, ModelError>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<Self::Item>> {
        let Poll::Ready(bytes) = self.poll_bytes(cx) else {
            return self.patience.as_mut().poll(cx).map(|()| Some(Err(silent(self.silence))));
        };
        if let Some(deadline) = Instant::now().checked_add(self.silence) {
            self.patience.as_mut().reset(deadline);
        }
        let bytes = bytes.map_err(|error| ModelError::Broken(root_cause(&*error)));
        Poll::Ready(bytes.map(|bytes| bytes.map(Cursor::new)).transpose())
    }
}

//! HTTP/1.1 with no task and no buffer of its own, as a server has one open for every running turn.
//!
//! A connection carries one reply at a time, so pacing it holds back no other's first word.

use std::future::pending;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker, ready};

use futures_util::FutureExt;
use futures_util::future::{maybe_done, poll_fn};
use tokio::io::{AsyncRead, AsyncWriteExt, ReadBuf};
use ureq_proto::client::state::{RecvBody, RecvResponse};
use ureq_proto::client::{Call, RecvResponseResult, SendRequestResult};
use ureq_proto::http::Response;
use ureq_proto::http::header::CONTENT_LENGTH;

use super::paced::Pace;
use super::route::{Failed, Route, Stream};

const READ_BYTES: usize = 8 << 10;
/// The most that is held because it makes no sense yet, such as the start of a head.
const UNREAD_BYTES: usize = 256 << 10;

/// Its head, and the reader of its body if it has one.
pub(super) type Answer = (Response<()>, Option<Box<Call<RecvBody>>>);

pub(super) struct Connection {
    stream: Box<dyn Stream>,
    pub(super) pace: Pace,
    pub(super) unread: Vec<u8>,
    /// An answer may come before its request has been sent whole.
    is_sending: bool,
}

impl Connection {
    pub(super) fn new(stream: Box<dyn Stream>, pace: Pace) -> Self {
        Self { stream, pace, unread: Vec::new(), is_sending: false }
    }

    pub(super) async fn send(&mut self, route: &Route, body: Vec<u8>) -> Result<Answer, Failed> {
        let (bytes, mut call) = encode(route, body)?;
        let Self { stream, unread, is_sending, .. } = self;
        *is_sending = true;
        let (mut reader, mut writer) = tokio::io::split(stream);
        let mut write = pin!(maybe_done(async {
            *is_sending = writer.write_all(&bytes).await.and(writer.flush().await).is_err();
            drop(bytes);
        }));
        let read = async {
            loop {
                let (used, head) = call.try_response(unread, false)?;
                unread.drain(..used);
                if let Some(head) = head {
                    return Ok::<_, Failed>(head);
                }
                if used == 0 && poll_fn(|cx| poll_more(&mut reader, unread, cx)).await? == 0 {
                    return Err("it closed the connection before it answered".into());
                }
            }
        };
        let head = tokio::select! { biased; never = write.as_mut().then(|()| pending()) => never, head = read => head? };
        // A server that refuses a request may stop reading it. One that has accepted it early needs the rest.
        if head.status().is_success() {
            write.await;
        }
        let body = if let Some(RecvResponseResult::RecvBody(body)) = call.proceed() {
            Some(body.into())
        } else {
            None
        };
        Ok((head, body))
    }

    /// Adds to what is unread, and says how much: 0 at the connection's end.
    pub(super) fn poll_more(&mut self, cx: &mut Context) -> Poll<io::Result<usize>> {
        poll_more(&mut self.stream, &mut self.unread, cx)
    }

    /// Whether nothing is under way on it, and the other side hasn't closed it.
    pub(super) fn is_quiet(&mut self) -> bool {
        self.pace.switch(false);
        !self.is_sending
            && self.unread.is_empty()
            && self.poll_more(&mut Context::from_waker(Waker::noop())).is_pending()
    }
}

fn encode(route: &Route, body: Vec<u8>) -> Result<(Vec<u8>, Box<Call<RecvResponse>>), Failed> {
    const UNSENT: &str = "the request can't be written";
    let mut request = route.post()?;
    request.header(CONTENT_LENGTH, body.len())?;
    let (mut call, mut bytes, mut room) = (request.proceed(), Vec::new(), [0; READ_BYTES]);
    while !call.can_proceed() {
        let written = call.write(&mut room)?;
        bytes.extend_from_slice(&room[..written]);
    }
    let blank_line = bytes.len() - b"\r\n".len();
    bytes.splice(blank_line..blank_line, route.headers.iter().copied());
    let Some(SendRequestResult::SendBody(mut call)) = call.proceed()? else { return Err(UNSENT.into()) };
    call.consume_direct_write(body.len())?;
    bytes.extend(body);
    Ok((bytes, call.proceed().ok_or(UNSENT)?.into()))
}

fn poll_more(
    stream: &mut (impl AsyncRead + Unpin),
    unread: &mut Vec<u8>,
    cx: &mut Context,
) -> Poll<io::Result<usize>> {
    if unread.len() > UNREAD_BYTES {
        return Poll::Ready(Err(io::Error::other("its answer isn't HTTP")));
    }
    let mut room = [std::mem::MaybeUninit::uninit(); READ_BYTES];
    let mut room = ReadBuf::uninit(&mut room);
    ready!(Pin::new(stream).poll_read(cx, &mut room))?;
    unread.extend_from_slice(room.filled());
    Poll::Ready(Ok(room.filled().len()))
}

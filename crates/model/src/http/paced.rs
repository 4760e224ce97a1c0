//! A socket that can be read on a beat, and not as its bytes arrive.
//!
//! A model sends a word at a time, and passing each on costs more than all the rest of a turn. On a shared beat, the
//! process wakes once for the new words of every reply, and each reply's go out in one frame.

use std::io::{self, ErrorKind, Read};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep_until};

/// The longest that a word waits. Timers may add a millisecond, and the whole must stay under 25.
pub(super) const BEAT: Duration = Duration::from_millis(23);
/// After so many beats without a byte the model is thinking, and it is cheaper to be woken again.
const QUIET_BEATS: u32 = 10;

fn next_beat() -> Instant {
    static FIRST: LazyLock<Instant> = LazyLock::new(Instant::now);
    let now = Instant::now();
    now + BEAT - Duration::from_nanos_u128(now.duration_since(*FIRST).as_nanos() % BEAT.as_nanos())
}

/// Says whether a socket is read on the beat, from outside the layers that own it.
#[derive(Clone, Default)]
pub(super) struct Pace(Arc<AtomicBool>);

impl Pace {
    pub(super) fn switch(&self, is_on: bool) {
        self.0.store(is_on, Ordering::Relaxed);
    }

    fn is_on(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// It has one of the two forms, unless changing between them failed.
pub(super) struct PacedSocket {
    /// The runtime wakes for each of its bytes.
    watched: Option<TcpStream>,
    /// The runtime doesn't know of it.
    visited: Option<Visited>,
    pace: Pace,
}

struct Visited {
    socket: std::net::TcpStream,
    beat: Pin<Box<Sleep>>,
    quiet_beats: u32,
}

impl PacedSocket {
    pub(super) fn new(socket: TcpStream, pace: Pace) -> Self {
        Self { watched: Some(socket), visited: None, pace }
    }

    fn watched(&mut self) -> io::Result<Pin<&mut TcpStream>> {
        if let Some(visited) = self.visited.take() {
            self.watched = Some(TcpStream::from_std(visited.socket)?);
        }
        self.watched.as_mut().map(Pin::new).ok_or_else(|| ErrorKind::NotConnected.into())
    }
}

impl Visited {
    /// `None` once it has been quiet for too long.
    fn poll_read(&mut self, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<Option<io::Result<()>>> {
        while self.quiet_beats < QUIET_BEATS {
            ready!(self.beat.as_mut().poll(cx));
            match self.socket.read(buffer.initialize_unfilled()) {
                Ok(bytes) => {
                    buffer.advance(bytes);
                    self.quiet_beats = 0;
                    // It is read again at once: a sender without TCP_NODELAY holds its next words until now.
                    return Poll::Ready(Some(Ok(())));
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.quiet_beats += 1;
                    self.beat.as_mut().reset(next_beat());
                }
                Err(error) => return Poll::Ready(Some(Err(error))),
            }
        }
        Poll::Ready(None)
    }
}

impl AsyncRead for PacedSocket {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let is_paced = self.pace.is_on();
        if let Some(visited) = self.visited.as_mut().filter(|_| is_paced)
            && let Some(read) = ready!(visited.poll_read(cx, buffer))
        {
            return Poll::Ready(read);
        }
        ready!(self.watched()?.poll_read(cx, buffer))?;
        if let Some(socket) = self.watched.take_if(|_| is_paced) {
            let beat = Box::pin(sleep_until(next_beat()));
            self.visited = Some(Visited { socket: socket.into_std()?, beat, quiet_beats: 0 });
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for PacedSocket {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.watched()?.poll_write(cx, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.watched()?.poll_shutdown(cx)
    }
}

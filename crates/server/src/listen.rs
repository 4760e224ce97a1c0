//! Accepts connections, and keeps any one client from holding on to what the others need.

use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use knowhow::{Code, Error};
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinSet;
use tokio::time::{Sleep, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::Refusal;

/// How long open connections may go on once the server stops.
const LINGER: Duration = Duration::from_secs(2);
/// How long a closing connection discards what its client is still sending.
const DRAIN: Duration = Duration::from_secs(5);
/// How many connections past the cap are being told so at once. More are just closed.
const REFUSALS: usize = 64;

/// How a listener treats its connections.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Listening {
    /// The most that are open at once. One more is answered 503.
    pub connections: u32,
    /// A connection is closed after this long without a request's headers, or without taking any of what it is sent.
    /// A request's body may pause for this long too, but never for over 30 seconds.
    pub patience: Duration,
}

impl Default for Listening {
    fn default() -> Self {
        // Longer than the minute for which load balancers keep an idle connection.
        Self { connections: 10_000, patience: Duration::from_secs(75) }
    }
}

impl Listening {
    /// Serves `router` until `stop` ends, and then gives the open connections a moment to finish.
    pub async fn serve(self, listener: TcpListener, router: Router, stop: impl Future<Output = ()>) {
        let router = router.layer(Extension(self));
        let (free, stopping) =
            (Arc::new(Semaphore::new(self.connections as usize)), CancellationToken::new());
        let (mut stop, mut served, mut refused) = (pin!(stop), JoinSet::new(), JoinSet::new());
        loop {
            let accepted = tokio::select! {
                () = &mut stop => break,
                Some(_) = served.join_next() => continue,
                Some(_) = refused.join_next() => continue,
                accepted = listener.accept() => accepted,
            };
            match (accepted, Arc::clone(&free).try_acquire_owned()) {
                (Ok((stream, _)), Ok(permit)) => {
                    let client = Client::new(stream, permit, self.patience, stopping.clone());
                    served.spawn(self.converse(client, router.clone(), stopping.clone()));
                }
                (Ok((stream, _)), Err(_)) if refused.len() < REFUSALS => {
                    refused.spawn(self.refuse(stream));
                }
                (Err(error), _) if error.kind() != io::ErrorKind::ConnectionAborted => {
                    // Most likely there are too many open files, and trying again at once would only spin.
                    tracing::error!("a connection couldn't be accepted: {error}");
                    sleep(Duration::from_secs(1)).await;
                }
                _ => {}
            }
        }
        drop(listener);
        stopping.cancel();
        let _ = timeout(LINGER, free.acquire_many(self.connections)).await;
    }

    async fn converse(self, client: Client, router: Router, stopping: CancellationToken) {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(self.patience);
        let mut connection = pin!(
            http.serve_connection(TokioIo::new(client), TowerToHyperService::new(router)).with_upgrades()
        );
        if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }

    async fn refuse(self, mut stream: TcpStream) {
        let message =
            format!("The server is at its limit of {} connections. Try again soon.", self.connections);
        tracing::info!("{message}");
        let body = serde_json::json!(Refusal::from(Error::new(Code::Unavailable, message))).to_string();
        let response = format!(
            "HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\nretry-after: 1\r\n\
             content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        // A client may discard what comes before its request, and closing with that unread would reset the connection.
        let exchange = async {
            let _ = stream.read(&mut [0; 1]).await?;
            stream.write_all(response.as_bytes()).await?;
            stream.shutdown().await?;
            tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
        };
        let _ = timeout(Duration::from_secs(1), exchange).await;
    }
}

/// A connection. It keeps its place under the cap when it becomes a WebSocket.
struct Client {
    stream: TcpStream,
    patience: Duration,
    /// Runs while the client takes nothing.
    stalled: Option<Pin<Box<Sleep>>>,
    /// Runs once our side is closed.
    draining: Option<Pin<Box<Sleep>>>,
    stopping: CancellationToken,
    _permit: OwnedSemaphorePermit,
}

impl Client {
    fn new(
        stream: TcpStream,
        permit: OwnedSemaphorePermit,
        patience: Duration,
        stopping: CancellationToken,
    ) -> Self {
        // Without it, a small frame that follows another waits some 40 ms for an acknowledgement.
        let _ = stream.set_nodelay(true);
        // A peer that vanished would otherwise keep its idle socket for good.
        let _ = SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(patience));
        Self { stream, patience, stalled: None, draining: None, stopping, _permit: permit }
    }

    fn unless_stalled(
        &mut self,
        cx: &mut Context,
        written: Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        if written.is_ready() {
            self.stalled = None;
            return written;
        }
        ready!(self.stalled.get_or_insert_with(|| Box::pin(sleep(self.patience))).as_mut().poll(cx));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl AsyncRead for Client {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Client {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(cx, bytes);
        self.unless_stalled(cx, written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        parts: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(cx, parts);
        self.unless_stalled(cx, written)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    /// Closing with a refused body still arriving would reset the connection, and the client would lose the refusal.
    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        let Self { stream, draining, stopping, .. } = &mut *self;
        if draining.is_none() {
            ready!(Pin::new(&mut *stream).poll_shutdown(cx))?;
        }
        let deadline = draining.get_or_insert_with(|| Box::pin(sleep(DRAIN)));
        let mut discarded = [0; 8 << 10];
        while !stopping.is_cancelled() && deadline.as_mut().poll(cx).is_pending() {
            let mut buffer = ReadBuf::new(&mut discarded);
            ready!(Pin::new(&mut *stream).poll_read(cx, &mut buffer))?;
            if buffer.filled().is_empty() {
                break;
            }
        }
        Poll::Ready(Ok(()))
    }
}

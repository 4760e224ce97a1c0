//! One socket. A single task reads its frames and writes its turns' events, which keeps them in order.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use futures_util::stream::{self, BoxStream, SelectAll};
use futures_util::{FutureExt, SinkExt, StreamExt};
use knowhow::{Caller, Code, Error, Event, Seat, Session, Turn};
use tokio::time::{Instant, MissedTickBehavior, interval_at};
use uuid::Uuid;

use super::events;
use super::requests::Request;

const KEEPALIVE: Duration = Duration::from_secs(30);

pub(super) struct Connection {
    pub(super) caller: Caller,
    /// By the turn's id.
    pub(super) followed: HashMap<Uuid, Followed>,
    /// The one that was last sent to. A session never changes, so it needn't be read for each turn.
    pub(super) session: Option<Session>,
    events: SelectAll<BoxStream<'static, (Uuid, Event)>>,
    _seat: Seat,
}

pub(super) struct Followed {
    pub(super) turn: Turn,
    pub(super) request_id: Arc<str>,
    streams: bool,
}

impl Connection {
    pub(super) fn new(caller: Caller, seat: Seat) -> Self {
        Self { caller, followed: HashMap::new(), session: None, events: SelectAll::new(), _seat: seat }
    }

    pub(super) async fn run(mut self, mut socket: WebSocket) {
        let _ = self.serve(&mut socket).await;
    }

    async fn serve(&mut self, socket: &mut WebSocket) -> Result<(), Closed> {
        let mut keepalive = interval_at(Instant::now() + KEEPALIVE, KEEPALIVE);
        keepalive.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut stopped = std::pin::pin!(self.caller.app_stopped());
        loop {
            tokio::select! {
                biased;
                Some(event) = self.events.next() => self.send_ready(socket, event).await?,
                () = &mut stopped => return Err(close(socket, close_code::AWAY, "shutting down").await),
                _ = keepalive.tick() => {
                    self.check_token(socket, None).await?;
                    for followed in self.followed.values() {
                        socket.send(events::keepalive(&followed.request_id)).await?;
                    }
                }
                received = socket.recv() => match received {
                    Some(Ok(message)) => Box::pin(self.receive(socket, message)).await?,
                    Some(Err(cause)) => return Err(refuse_unreadable(socket, &cause).await),
                    None => return Ok(()),
                },
            }
        }
    }

    /// Sends an event and all that are ready after it in one write.
    async fn send_ready(&mut self, socket: &mut WebSocket, first: (Uuid, Event)) -> Result<(), Closed> {
        let mut ready = Some(first);
        while let Some((turn, event)) = ready {
            if let Some(frame) = self.frame_of(turn, &event) {
                socket.feed(frame).await?;
            }
            ready = self.events.next().now_or_never().flatten();
        }
        Ok(socket.flush().await?)
    }

    async fn receive(&mut self, socket: &mut WebSocket, message: Message) -> Result<(), Closed> {
        let request = match message {
            Message::Text(text) => Request::parse(&text),
            Message::Binary(_) => {
                Request { request_id: None, action: Err(Error::invalid("A frame is JSON, sent as text.")) }
            }
            _ => return Ok(()),
        };
        self.check_token(socket, request.request_id.as_deref()).await?;
        if let Some(frame) = self.answer(request).await {
            socket.send(frame).await?;
        }
        Ok(())
    }

    /// A socket mustn't outlive its token. If the database is down, the action will say so.
    async fn check_token(&mut self, socket: &mut WebSocket, request_id: Option<&str>) -> Result<(), Closed> {
        match self.caller.check_token().await {
            Err(error) if error.code == Code::Unauthorized => {
                Err(refuse_and_close(socket, request_id, &error).await)
            }
            _ => Ok(()),
        }
    }

    /// Sends the turn's events on this socket, unless they are being sent already.
    pub(super) fn follow(&mut self, turn: Turn, streams: bool) {
        let id = turn.id();
        if self.followed.contains_key(&id) {
            return;
        }
        let request_id = turn.label().map_or_else(|| id.to_string().into(), Into::into);
        self.followed.insert(id, Followed { turn: turn.clone(), request_id, streams });
        let next = move |mut turn: Turn| async move { Some(((id, turn.next().await?), turn)) };
        self.events.push(stream::unfold(turn, next).boxed());
    }

    fn frame_of(&mut self, turn: Uuid, event: &Event) -> Option<Message> {
        let followed = self.followed.get(&turn)?;
        let is_wanted = followed.streams || matches!(event, Event::Confirm(_) | Event::Ended(_));
        let frame = is_wanted.then(|| events::of_turn(&followed.request_id, event));
        if let Event::Ended(_) = event {
            self.followed.remove(&turn);
        }
        frame
    }
}

/// The connection is over. Its turns run on without it.
struct Closed;

impl From<axum::Error> for Closed {
    fn from(_: axum::Error) -> Self {
        Self
    }
}

/// After a frame that is too large or isn't UTF-8, the next one's start can't be found.
async fn refuse_unreadable(socket: &mut WebSocket, cause: &axum::Error) -> Closed {
    let error =
        Error::invalid(format!("A frame is UTF-8 text of at most 16 MiB. This one can't be read: {cause}."));
    refuse_and_close(socket, None, &error).await
}

async fn refuse_and_close(socket: &mut WebSocket, request_id: Option<&str>, error: &Error) -> Closed {
    let _ = socket.feed(events::error(request_id, error)).await;
    close(socket, close_code::POLICY, "refused").await
}

async fn close(socket: &mut WebSocket, code: u16, reason: &'static str) -> Closed {
    let _ = socket.send(Message::Close(Some(CloseFrame { code, reason: reason.into() }))).await;
    Closed
}

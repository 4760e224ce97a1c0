//! One socket. A single task reads its frames and writes its turns' events, which keeps them in order.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use futures_util::stream::{self, BoxStream, SelectAll};
use futures_util::{SinkExt, StreamExt};
use knowhow::{Caller, Error, Event, Turn};
use tokio::time::{Instant, MissedTickBehavior, interval_at};
use uuid::Uuid;

use super::events;
use super::requests::Request;

const KEEPALIVE: Duration = Duration::from_secs(30);

pub(super) struct Connection {
    pub(super) caller: Caller,
    /// By the turn's id.
    pub(super) followed: HashMap<Uuid, Followed>,
    events: SelectAll<BoxStream<'static, (Uuid, Event)>>,
}

pub(super) struct Followed {
    pub(super) turn: Turn,
    pub(super) request_id: Arc<str>,
    streams: bool,
}

impl Connection {
    pub(super) fn new(caller: Caller) -> Self {
        Self { caller, followed: HashMap::new(), events: SelectAll::new() }
    }

    pub(super) async fn run(mut self, mut socket: WebSocket) {
        // An error is the client's going away. Its turns run on without it.
        let _ = self.serve(&mut socket).await;
    }

    async fn serve(&mut self, socket: &mut WebSocket) -> Result<(), axum::Error> {
        let mut keepalive = interval_at(Instant::now() + KEEPALIVE, KEEPALIVE);
        keepalive.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                Some((turn, event)) = self.events.next() => {
                    if let Some(frame) = self.frame_of(turn, &event) {
                        socket.send(frame).await?;
                    }
                }
                _ = keepalive.tick() => {
                    for followed in self.followed.values() {
                        socket.send(events::keepalive(&followed.request_id)).await?;
                    }
                }
                received = socket.recv() => {
                    let answer = match received {
                        Some(Ok(Message::Text(text))) => Box::pin(self.answer(Request::parse(&text))).await,
                        Some(Ok(Message::Binary(_))) => Some(events::error(None, &Error::invalid("A frame is JSON, sent as text."))),
                        Some(Ok(_)) => None,
                        Some(Err(cause)) => return refuse_and_close(socket, &cause).await,
                        None => return Ok(()),
                    };
                    if let Some(frame) = answer {
                        socket.send(frame).await?;
                    }
                }
            }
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

/// After a frame that is too large or isn't UTF-8, the next one's start can't be found.
async fn refuse_and_close(socket: &mut WebSocket, cause: &axum::Error) -> Result<(), axum::Error> {
    let error =
        Error::invalid(format!("A frame is UTF-8 text of at most 16 MiB. This one can't be read: {cause}."));
    socket.feed(events::error(None, &error)).await?;
    socket
        .send(Message::Close(Some(CloseFrame {
            code: close_code::POLICY,
            reason: "unreadable frame".into(),
        })))
        .await
}

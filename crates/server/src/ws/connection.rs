//! One socket. A single task reads its frames and writes its turns' events, which keeps them in order.

use std::collections::HashMap;
use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use futures_util::stream::{self, BoxStream, SelectAll};
use futures_util::{FutureExt, SinkExt, StreamExt};
use knowhow::{Caller, Code, Error, Event, Outcome, Seat, Session, Turn};
use tokio::time::sleep;
use tokio_util::task::task_tracker::TaskTrackerToken;
use uuid::Uuid;

use super::batching::Batching;
use super::directive::Directive;
use super::events;
use super::requests::Request;

const KEEPALIVE: Duration = Duration::from_secs(30);

pub(super) struct Connection {
    pub(super) caller: Caller,
    /// By the turn's id.
    pub(super) followed: HashMap<Uuid, Followed>,
    /// The one that was last sent to. A session never changes, so it needn't be read for each turn.
    pub(super) session: Option<Session>,
    /// Only one that has woken is looked at, which keeps the cost of a frame down.
    news: SelectAll<BoxStream<'static, News>>,
    batching: Batching,
    _seat: Seat,
}

pub(super) struct Followed {
    pub(super) turn: Turn,
    pub(super) request_id: Arc<str>,
    _counted: TaskTrackerToken,
}

/// What a socket must act on, besides its client's frames.
enum News {
    /// More of a reply's text or reasoning.
    Words(Message),
    Frame(Message),
    /// With the turn's id.
    LastFrame(Uuid, Message),
    Keepalive,
    Stopped,
}

impl Connection {
    pub(super) fn new(caller: Caller, seat: Seat, batching: Batching) -> Self {
        let keepalive = stream::repeat(KEEPALIVE).then(sleep).map(|()| News::Keepalive);
        let stopped = caller.app_stopped().into_stream().map(|()| News::Stopped);
        let news = stream::select_all([keepalive.boxed(), stopped.boxed()]);
        Self { caller, followed: HashMap::new(), session: None, news, batching, _seat: seat }
    }

    pub(super) async fn run(mut self, mut socket: WebSocket) {
        let _ = self.serve(&mut socket).await;
    }

    async fn serve(&mut self, socket: &mut WebSocket) -> Result<(), Closed> {
        // While the socket waits for a tick, words gather in the turn's log, which gives them as one event.
        let (mut ticks, mut waits_for_tick) = (self.batching.ticks(), false);
        loop {
            tokio::select! {
                biased;
                _ = ticks.tick(), if waits_for_tick => waits_for_tick = false,
                Some(news) = self.news.next(), if !waits_for_tick => {
                    let ended_with_words = self.pass_on(socket, news).await?;
                    waits_for_tick = ended_with_words && self.batching.is_busy();
                }
                received = socket.recv() => match received {
                    Some(Ok(message)) => {
                        // What happened before this frame is sent before the answer to it.
                        if std::mem::take(&mut waits_for_tick) && let Some(news) = self.ready_news() {
                            self.pass_on(socket, news).await?;
                        }
                        Box::pin(self.receive(socket, message)).await?;
                    }
                    Some(Err(cause)) => return Err(refuse_unreadable(socket, &cause).await),
                    None => return Ok(()),
                },
            }
        }
    }

    /// Sends `first` and all that is ready after it in one write, and says whether the last of it was words.
    async fn pass_on(&mut self, socket: &mut WebSocket, first: News) -> Result<bool, Closed> {
        let (mut next, mut has_stopped, mut is_words) = (Some(first), false, false);
        while let Some(news) = next {
            is_words = matches!(news, News::Words(_));
            match news {
                News::Words(frame) | News::Frame(frame) => socket.feed(frame).await?,
                News::LastFrame(turn, frame) => {
                    self.followed.remove(&turn);
                    socket.feed(frame).await?;
                }
                News::Keepalive => Box::pin(self.keep_alive(socket)).await?,
                News::Stopped => has_stopped = true,
            }
            next = self.ready_news();
        }
        if has_stopped {
            return Err(close(socket, close_code::AWAY, "shutting down").await);
        }
        socket.flush().await?;
        Ok(is_words)
    }

    fn ready_news(&mut self) -> Option<News> {
        self.news.next().now_or_never().flatten()
    }

    async fn keep_alive(&mut self, socket: &mut WebSocket) -> Result<(), Closed> {
        self.check_token(socket, None).await?;
        for followed in self.followed.values() {
            socket.feed(events::keepalive(&followed.request_id)).await?;
        }
        Ok(())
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
        let request_id: Arc<str> = turn.label().map_or_else(|| id.to_string().into(), Into::into);
        self.followed.insert(
            id,
            Followed {
                turn: turn.clone(),
                request_id: Arc::clone(&request_id),
                _counted: self.batching.count_turn(),
            },
        );
        let caller = self.caller.clone();
        let news = move |event: Event| {
            let frame = || events::of_turn(&request_id, &event, None);
            let news = match &event {
                Event::Ended(Outcome::Answered(answer)) if !answer.files.is_empty() => {
                    let (answer, caller, request_id) =
                        (answer.clone(), caller.clone(), Arc::clone(&request_id));
                    let load = async move {
                        let directive = Directive::of(&answer, &caller).await;
                        Some(News::LastFrame(id, events::of_turn(&request_id, &event, Some(directive))))
                    };
                    return load.boxed().left_future();
                }
                Event::Ended(_) => Some(News::LastFrame(id, frame())),
                Event::Delivered(_) => None,
                Event::Confirm(_) => Some(News::Frame(frame())),
                Event::Text(_) | Event::Reasoning(_) => streams.then(|| News::Words(frame())),
                _ => streams.then(|| News::Frame(frame())),
            };
            ready(news).right_future()
        };
        let next = async |mut turn: Turn| Some((turn.next().await?, turn));
        self.news.push(stream::unfold(turn, next).filter_map(news).boxed());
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

//! A Chat Completions server that gives one reply to everything.

use std::convert::Infallible;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpSocket;
use tokio::task::JoinSet;

/// A word that is sent as the time of its sending, by [`micros`].
pub(crate) const STAMP: &str = "<now>";

pub(crate) fn micros() -> u128 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_micros()
}

pub(crate) struct Model {
    pub(crate) url: String,
    pub(crate) reply: String,
    script: Arc<Script>,
    _task: JoinSet<std::io::Result<()>>,
}

struct Script {
    chunks: Vec<Bytes>,
    pause: Duration,
    /// The streamed requests, if they are kept.
    requests: Option<Mutex<Vec<Bytes>>>,
}

impl Model {
    /// Streams `words` with `pause` between them, or with none in one write.
    pub(crate) fn start(words: &[String], pause: Duration, keeps_requests: bool) -> anyhow::Result<Self> {
        let event = |choices: Value, usage: Value| {
            let chunk = json!({"id": "1", "object": "chat.completion.chunk", "model": "bench", "choices": choices, "usage": usage});
            format!("data: {chunk}\n\n")
        };
        let pieces: Vec<_> = words.iter().map(|word| format!("{word} ")).collect();
        let said = |piece| event(json!([{"index": 0, "delta": {"content": piece}}]), Value::Null);
        let end = event(json!([{"index": 0, "delta": {}, "finish_reason": "stop"}]), Value::Null)
            + &event(json!([]), json!({"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}))
            + "data: [DONE]\n\n";
        let events = pieces.iter().map(said).chain([end]);
        let chunks = if pause.is_zero() {
            vec![events.collect::<String>().into()]
        } else {
            events.map(Bytes::from).collect()
        };
        let script = Arc::new(Script { chunks, pause, requests: keeps_requests.then(Mutex::default) });

        let socket = TcpSocket::new_v4()?;
        socket.bind(([127, 0, 0, 1], 0).into())?;
        let url = format!("http://{}/v1", socket.local_addr()?);
        let listener = socket.listen(4096)?.tap_io(|stream| drop(stream.set_nodelay(true)));
        let router =
            Router::new().route("/v1/chat/completions", post(answer)).layer(DefaultBodyLimit::disable());
        let mut task = JoinSet::new();
        task.spawn(axum::serve(listener, router.with_state(Arc::clone(&script))).into_future());
        Ok(Self { url, reply: pieces.concat(), script, _task: task })
    }

    pub(crate) fn requests(&self) -> serde_json::Result<Vec<Value>> {
        let kept = self.script.requests.as_ref().map(|kept| kept.lock().clone());
        kept.unwrap_or_default().iter().map(|request| serde_json::from_slice(request)).collect()
    }
}

async fn answer(State(script): State<Arc<Script>>, request: Bytes) -> Response {
    // The peer also asks for a conversation's title, in one piece.
    if !str::from_utf8(&request).is_ok_and(|request| request.contains(r#""stream":true"#)) {
        let choice = json!({"index": 0, "message": {"role": "assistant", "content": "Title"}, "finish_reason": "stop"});
        return Json(json!({"id": "1", "model": "bench", "choices": [choice]})).into_response();
    }
    if let Some(kept) = &script.requests {
        kept.lock().push(request);
    }
    let pause = script.pause;
    let chunks = stream::iter(script.chunks.clone()).enumerate().then(move |(at, chunk)| async move {
        if at > 0 {
            tokio::time::sleep(pause).await;
        }
        let stamp = |text: &str| text.replace(STAMP, &micros().to_string()).into();
        Ok::<_, Infallible>(
            str::from_utf8(&chunk).ok().filter(|text| text.contains(STAMP)).map_or(chunk.clone(), stamp),
        )
    });
    ([(CONTENT_TYPE, "text/event-stream")], Body::from_stream(chunks)).into_response()
}

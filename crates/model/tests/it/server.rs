//! A provider on loopback that gives canned answers.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderMap, Response, Uri};
use knowhow_model::{
    Delta, Image, Message, Model, ModelError, ModelSpec, Part, RemoteModel, Replay, Reply, Request, ToolCall,
    ToolSpec,
};
use serde_json::{Value, json};

pub(crate) const KEY: &str = "sk-very-secret";

pub(crate) fn model(name: &str, url: &str) -> RemoteModel {
    RemoteModel::new(ModelSpec { key: Some(format!("{KEY}\n")), ..ModelSpec::new(name).url(url) }).unwrap()
}

/// A turn that was cancelled after a garbled call, and then one with everything.
pub(crate) fn every_kind_of_message() -> Request {
    let image = Image::new("https://example.com/a.png", Some("low")).unwrap();
    let calls = vec![ToolCall { id: "c".into(), name: "t".into(), arguments: "{broken".into() }];
    let replay = Replay {
        model: "another".into(),
        lasting: json!({"reasoning_content": "Not yours."}),
        for_turn: json!([{}]),
    };
    let messages = vec![
        Message::user("one"),
        Message::Assistant { text: String::new(), calls, replay },
        Message::tool("c", "r", true),
        Message::System { text: "now".into() },
        Message::User {
            preface: vec!["p".into()],
            parts: vec![Part::Text("two".into()), Part::Image(image)],
        },
    ];
    let tools =
        vec![ToolSpec { name: "t".into(), description: "d".into(), parameters: json!({"type": "object"}) }];
    Request { tools, system: "S".into(), messages, ..Request::default() }
}

pub(crate) struct Seen {
    pub(crate) path: String,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Value,
}

pub(crate) struct Provider {
    pub(crate) url: String,
    pub(crate) seen: Arc<Mutex<Vec<Seen>>>,
}

pub(crate) async fn provider(answers: impl IntoIterator<Item = Response<Body>>) -> Provider {
    let answers = Arc::new(Mutex::new(answers.into_iter().collect::<VecDeque<_>>()));
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let answer = async move |uri: Uri, headers: HeaderMap, body: String| {
        let body = serde_json::from_str(&body).unwrap();
        log.lock().unwrap().push(Seen { path: uri.path().into(), headers, body });
        answers.lock().unwrap().pop_front().expect("one request too many")
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, Router::new().fallback(answer)).await });
    Provider { url, seen }
}

pub(crate) fn status(status: u16, body: &str) -> Response<Body> {
    Response::builder()
        .status(status)
        .header("content-type", "application/json")
        .body(body.to_owned().into())
        .unwrap()
}

pub(crate) fn stream(body: impl Into<Body>) -> Response<Body> {
    Response::builder().header("content-type", "text/event-stream").body(body.into()).unwrap()
}

/// Sends `events` three bytes at a time, so that lines and characters are split.
pub(crate) fn events(events: &[Value]) -> Response<Body> {
    let data = |event: &Value| event.as_str().map_or_else(|| event.to_string(), str::to_owned);
    let text = events
        .iter()
        .map(|event| format!(": comment\r\n\r\ndata: {}\n\n", data(event)))
        .collect::<Vec<_>>()
        .concat();
    let chunks: Vec<_> = text.as_bytes().chunks(3).map(|chunk| Ok::<_, String>(chunk.to_vec())).collect();
    stream(Body::from_stream(futures_util::stream::iter(chunks)))
}

/// The outcome, and what was streamed, with reasoning in brackets.
pub(crate) async fn complete(model: &dyn Model, request: &Request) -> (Result<Reply, ModelError>, String) {
    let mut streamed = Vec::new();
    let mut record = |delta: Delta| match delta {
        Delta::Text(text) => streamed.push(text.to_owned()),
        Delta::Reasoning(text) => streamed.push(format!("[{text}]")),
    };
    let outcome = model.complete(request, &mut record).await;
    (outcome, streamed.concat())
}

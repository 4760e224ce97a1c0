//! Mocks that hold requests to each vendor's documented rules, and cache as the vendor does.

mod anthropic;
mod chat;
mod openai;

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use knowhow::SkillDraft;
use knowhow::model::{ModelSpec, Placement, RemoteModel};
use serde_json::{Value, json};

use crate::harness::Server;
use crate::rest::text;

const CONTEXT: usize = 12_000;
/// Calls that differ and don't all fail, or the turn would be stopped as a loop.
const DIGS: [&str; 12] = ["a", "b", "c", "d", "e", "f", "alpha", "g", "h", "i", "j", "k"];

/// A request as its vendor caches it.
#[derive(Default)]
struct Checked {
    /// Without their cache marks.
    blocks: Vec<String>,
    /// The numbers of blocks after which this request writes, and after which it may read.
    writes: Vec<usize>,
    reads: Vec<usize>,
}

/// What the mock model does, which the user's message says.
enum Move {
    Say(String),
    Read(Vec<&'static str>),
    Stall,
}

trait Vendor: 'static {
    fn check(body: &Value) -> Result<Checked, String>;
    /// The user's last message, and how many tool results have come since.
    fn progress(body: &Value) -> (String, usize);
    /// `seal` signs reasoning, and makes ids.
    fn events(body: &Value, step: &Move, seal: &str, usage: (usize, usize)) -> Vec<Value>;
}

macro_rules! require {
    ($holds:expr, $($message:tt)*) => {
        let holds: bool = $holds;
        if !holds {
            return Err(format!($($message)*));
        }
    };
}
use require;

fn seal(blocks: &[String]) -> String {
    let mut hasher = DefaultHasher::new();
    blocks.hash(&mut hasher);
    format!("{:x}", hasher.finish())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[derive(Default)]
struct Log {
    cache: HashSet<String>,
    /// Each request's blocks, and how many of them were a hit.
    requests: Vec<(Vec<String>, usize)>,
}

fn choose(message: &str, results: usize) -> Move {
    match message {
        _ if message.contains("Write the summary") => Move::Say("A summary.".into()),
        _ if message.contains(" stall") => Move::Stall,
        _ if message.contains(" read") && results == 0 => Move::Read(vec!["alpha", "beta"]),
        // More blocks than Anthropic looks back over.
        _ if message.contains(" dig") && results < DIGS.len() => Move::Read(vec![DIGS[results]]),
        _ => Move::Say("A reply of some length. ".repeat(20)),
    }
}

async fn mock<V: Vendor>() -> (String, Arc<Mutex<Log>>) {
    let log = Arc::new(Mutex::new(Log::default()));
    let shared = log.clone();
    let answer = async move |Json(body): Json<Value>| {
        let refuse = |message: String| {
            (StatusCode::BAD_REQUEST, Json(json!({"error": {"message": message}}))).into_response()
        };
        let Checked { blocks, writes, reads } = match V::check(&body) {
            Ok(checked) => checked,
            Err(message) => return refuse(message),
        };
        let tokens = |count: usize| blocks[..count].iter().map(String::len).sum::<usize>() / 5;
        if tokens(blocks.len()) > CONTEXT {
            return refuse("The mock overflowed.".into());
        }
        let mut log = shared.lock().unwrap();
        let hit =
            reads.into_iter().filter(|count| log.cache.contains(&seal(&blocks[..*count]))).max().unwrap_or(0);
        log.cache.extend(writes.into_iter().map(|count| seal(&blocks[..count])));
        let (message, results) = V::progress(&body);
        let step = choose(&message, results);
        let mut events = V::events(&body, &step, &seal(&blocks), (tokens(blocks.len()), tokens(hit)));
        log.requests.push((blocks, hit));

        let stalls = matches!(step, Move::Stall);
        if stalls {
            events.truncate(events.iter().position(|event| event.to_string().contains("Hm")).unwrap() + 1);
        }
        let sent = stream::iter(events).map(|event| Ok::<_, String>(format!("data: {event}\n\n")));
        (
            [("content-type", "text/event-stream")],
            Body::from_stream(sent.chain(stream::pending().take(stalls.into()))),
        )
            .into_response()
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    tokio::spawn(knowhow_server::serve(listener, Router::new().fallback(answer)));
    (url, log)
}

async fn connect<V: Vendor>(model: &str, placement: Option<Placement>) -> (RemoteModel, Arc<Mutex<Log>>) {
    let (url, log) = mock::<V>().await;
    let spec =
        ModelSpec { context: Some(CONTEXT), placement, retries: Some(0), ..ModelSpec::new(model).url(url) };
    (RemoteModel::new(spec).unwrap(), log)
}

fn app(model: RemoteModel) -> knowhow::Builder {
    crate::harness::builder().model(model).skill(SkillDraft::new(
        "alpha",
        "First.",
        "ALPHA step. ".repeat(100),
    ))
}

async fn sixty_turns<V: Vendor>(model: &str, placement: Option<Placement>) {
    let (model, log) = connect::<V>(model, placement).await;
    let server = Server::start(app(model)).await;
    let (rest, mut client) = (server.rest(), server.session().await);
    let beta = rest.skill("home", "beta", &"BETA step. ".repeat(100)).await;
    for turn in 0..60 {
        let wish = [(turn == 20, "stall"), (turn % 17 == 8, "dig"), (turn % 5 == 2, "read"), (true, "chat")];
        let message =
            format!("Turn {turn}: {} {}", wish.iter().find(|(is, _)| *is).unwrap().1, "please ".repeat(30));
        let fields = json!({"message": message, "skill": (turn % 3 == 0 || turn == 4).then_some("beta")});
        match turn {
            20 => {
                client.send("send_message", fields).await;
                client.until("stream_token").await;
                client.send("cancel", json!({})).await;
                assert_eq!(client.rest().await.pop().unwrap()["type"], "cancelled");
                continue;
            }
            30 => drop(rest.ok(&format!("PATCH {beta}"), json!({"instructions": "Edited."})).await),
            40 => drop(rest.ok(&format!("PATCH {beta}"), json!({"description": "Edited."})).await),
            _ => {}
        }
        client.say(fields).await;
    }

    let conversation = format!("/conversations/{}", text(&client.session["conversationId"]));
    let mut changes = rest.list(&format!("{conversation}/turns"), "prefix_changes").await;
    changes.reverse();
    let with = |cause: &str| {
        (0..60).filter(|turn| list(&changes[*turn]).contains(&json!(cause))).collect::<Vec<_>>()
    };
    assert_eq!(with("system"), [40]);
    assert!((1..=3).contains(&with("compaction").len()), "{changes:?}");
    assert_eq!(changes.iter().map(|causes| list(causes).len()).sum::<usize>(), 1 + with("compaction").len());
    let usage = rest.get(&format!("{conversation}/usage")).await;
    assert!(usage["cached"].as_u64().unwrap() * 4 > usage["input"].as_u64().unwrap() * 3, "{usage}");

    let requests = &log.lock().unwrap().requests;
    for turn in (2..60).filter(|turn| list(&changes[*turn]).is_empty()) {
        let at = |blocks: &[String], turn: usize| {
            blocks.iter().position(|block| block.contains(&format!("Turn {turn}:")))
        };
        let mut own = requests
            .iter()
            .filter(|(blocks, _)| at(blocks, turn).is_some() && at(blocks, turn + 1).is_none());
        let (blocks, hit) = own.next().unwrap();
        assert!(*hit >= at(blocks, turn - 1).unwrap(), "turn {turn} hit {hit} of {} blocks", blocks.len());
    }
}

#[tokio::test]
async fn anthropic_keeps_its_cache_for_sixty_turns() {
    sixty_turns::<anthropic::Anthropic>("anthropic/claude-opus-5", None).await;
    sixty_turns::<anthropic::Anthropic>("anthropic/claude-haiku-4-5", Some(Placement::User)).await;
}

#[tokio::test]
async fn openai_keeps_its_cache_for_sixty_turns() {
    sixty_turns::<openai::OpenAi>("openai/gpt-5.6", None).await;
    sixty_turns::<openai::OpenAi>("openai/gpt-5", None).await;
}

#[tokio::test]
async fn the_chat_dialects_keep_their_caches_for_sixty_turns() {
    for model in [
        "deepseek/deepseek-reasoner",
        "gemini/gemini-3.5-flash",
        "openrouter/anthropic/claude-opus-5",
        "ollama/qwen",
        "llama",
    ] {
        sixty_turns::<chat::Chat>(model, Some(Placement::User)).await;
    }
}

#[tokio::test]
async fn a_conversation_survives_a_change_of_provider() {
    let names = [
        "anthropic/claude-haiku-4-5",
        "openai/gpt-5.6",
        "deepseek/deepseek-reasoner",
        "gemini/gemini-3.5-flash",
        "llama",
    ];
    let mut builder = app(connect::<anthropic::Anthropic>(names[0], None).await.0);
    builder = builder.other_model(connect::<openai::OpenAi>(names[1], None).await.0);
    for name in &names[2..] {
        builder = builder.other_model(connect::<chat::Chat>(name, None).await.0);
    }
    let mut client = Server::start(builder).await.session().await;
    let images = json!([{"url": "data:image/png;base64,AAAA"}]);
    for model in names.iter().chain(&names) {
        client.say(json!({"message": "Do read", "model": model, "skill": "alpha", "images": images})).await;
        client.send("send_message", json!({"message": "Now stall", "model": model})).await;
        client.until("stream_token").await;
        client.send("cancel", json!({})).await;
        client.rest().await;
    }
}

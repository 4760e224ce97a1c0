//! What happens on the wire, against a provider that writes its own bytes.

use std::time::Duration;

use knowhow_model::{Delta, Message, Model, ModelError, ModelSpec, RemoteModel, Request};
use parking_lot::Mutex;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::time::sleep;

use crate::server::complete;

const CHUNKED: &str = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n";
const DONE: &str = "data: [DONE]\n\n";
const LAST_CHUNK: &str = "0\r\n\r\n";

fn word(text: &str) -> String {
    format!("data: {}\n\n", json!({"choices": [{"delta": {"content": text}}]}))
}

fn chunk(data: &str) -> String {
    format!("{:x}\r\n{data}\r\n", data.len())
}

fn whole(text: &str) -> String {
    [CHUNKED, &chunk(&word(text)), &chunk(DONE), LAST_CHUNK].concat()
}

/// A model that tries nothing again, and where it connects to.
async fn start() -> (RemoteModel, TcpListener) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let spec = ModelSpec::new("m").url(format!("http://{}/v1", listener.local_addr().unwrap()));
    (RemoteModel::new(ModelSpec { retries: Some(0), timeout: Some(30), ..spec }).unwrap(), listener)
}

struct Peer(BufReader<TcpStream>);

impl Peer {
    async fn accept(listener: &TcpListener) -> Self {
        let (stream, _) = listener.accept().await.unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }

    /// Gives the length of the body that follows.
    async fn read_head(&mut self) -> usize {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(self.0.read_line(&mut head).await.unwrap(), 0);
        }
        assert!(
            head.starts_with("POST /v1/chat/completions HTTP/1.1\r\n") && head.contains("host: 127.0.0.1:"),
            "{head}"
        );
        head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap()
    }

    async fn answer(&mut self, bytes: &str) {
        let mut body = vec![0; self.read_head().await];
        self.0.read_exact(&mut body).await.unwrap();
        self.write(bytes).await;
    }

    async fn write(&mut self, bytes: &str) {
        self.0.write_all(bytes.as_bytes()).await.unwrap();
    }
}

async fn text(model: &RemoteModel) -> Result<String, ModelError> {
    complete(model, &Request::default()).await.0.map(|reply| reply.text)
}

#[tokio::test]
async fn a_slow_reply_arrives_whole_without_waiting_for_its_end_and_its_connection_serves_the_next() {
    let ((model, listener), (heard, mut words)) = (start().await, mpsc::unbounded_channel());
    let long = "x".repeat(100_000);
    let script = [(0, "a"), (60, "b"), (1, "c"), (1, &long), (30, "d"), (100, "e"), (5, "f")];
    let provider = async {
        let mut peer = Peer::accept(&listener).await;
        peer.answer(CHUNKED).await;
        for (pause, text) in script {
            sleep(Duration::from_millis(pause)).await;
            peer.write(&chunk(&word(text))).await;
            assert_eq!(words.recv().await.unwrap(), text);
        }
        peer.write(&(chunk(DONE) + LAST_CHUNK)).await;
        peer.answer(&whole("Again.")).await;
    };
    let client = async {
        let mut hear = |delta: Delta| {
            let (Delta::Text(text) | Delta::Reasoning(text)) = delta;
            heard.send(text.to_owned()).unwrap();
        };
        let reply = model.complete(&Request::default(), &mut hear).await.unwrap();
        assert_eq!(reply.text, script.map(|(_, text)| text).concat());
        assert_eq!(text(&model).await.unwrap(), "Again.");
    };
    tokio::join!(provider, client);
}

#[tokio::test]
async fn a_connection_that_was_closed_or_is_to_be_is_not_used_again() {
    let (model, listener) = start().await;
    let mut kept = Vec::new();
    for (answer, stays_open) in [
        (whole("Hi"), false),
        (whole("Hi").replacen("\r\n", "\r\nconnection: close\r\n", 1), true),
        (whole("Hi").replace(LAST_CHUNK, ""), true),
        (whole("Hi") + "more", true),
        (whole("Hi"), false),
    ] {
        let provider = async {
            let mut peer = Peer::accept(&listener).await;
            peer.answer(&answer).await;
            peer
        };
        let (peer, text) = tokio::join!(provider, text(&model));
        assert_eq!(text.unwrap(), "Hi");
        kept.push(Some(peer).filter(|_| stays_open));
        // The runtime learns of a close while it is idle.
        sleep(Duration::from_millis(20)).await;
    }
}

#[tokio::test]
async fn a_connection_that_closes_as_it_is_used_again_costs_no_try() {
    let (model, listener) = start().await;
    let provider = async {
        let mut peer = Peer::accept(&listener).await;
        peer.answer(&whole("One")).await;
        peer.read_head().await;
        drop(peer);
        Peer::accept(&listener).await.answer(&whole("Two")).await;
    };
    let client =
        async { assert_eq!([text(&model).await.unwrap(), text(&model).await.unwrap()], ["One", "Two"]) };
    tokio::join!(provider, client);
}

#[tokio::test]
async fn every_way_to_frame_an_answer_is_read_and_a_broken_one_is_named() {
    let events = word("Hi") + DONE;
    let finish = format!("data: {}\n\n", json!({"choices": [{"finish_reason": "stop"}]}));
    for (answer, expected) in [
        (format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{events}", events.len()), Ok("Hi")),
        (format!("HTTP/1.0 200 OK\r\n\r\n{}{finish}", word("Hi")), Ok("Hi")),
        (format!("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\n\r\n{}", whole("Hi")), Ok("Hi")),
        (whole("Hi").replacen("\r\n", &format!("\r\nset-cookie: {}\r\n", "c".repeat(20_000)), 1), Ok("Hi")),
        (format!("{CHUNKED}{}", chunk(&word("Hi"))), Err("broke off")),
        (format!("{CHUNKED}zz\r\n"), Err("broke off")),
        ("HTTP/1.1 204 No Content\r\n\r\n".into(), Err("ended before the answer did")),
        ("SSH-2.0-OpenSSH\r\n".into(), Err("can't be reached")),
        (String::new(), Err("connection closed")),
    ] {
        let (model, listener) = start().await;
        let provider = async {
            loop {
                Peer::accept(&listener).await.answer(&answer).await;
            }
        };
        let outcome = tokio::select! { outcome = text(&model) => outcome, () = provider => unreachable!() };
        match (outcome, expected) {
            (Ok(text), Ok(expected)) => assert_eq!(text, expected),
            (Err(error), Err(words)) => assert!(error.to_string().contains(words), "{answer:.60}: {error}"),
            (got, _) => panic!("{answer:.60}: {got:?}"),
        }
    }
}

#[tokio::test]
async fn a_refusal_is_heard_while_the_request_is_still_being_sent() {
    let (model, listener) = start().await;
    let provider = async {
        let mut peer = Peer::accept(&listener).await;
        peer.read_head().await;
        peer.write("HTTP/1.1 413 Content Too Large\r\ncontent-length: 8\r\n\r\nToo big.").await;
        peer
    };
    let request = Request { messages: vec![Message::user("x".repeat(16 << 20))], ..Request::default() };
    let (_peer, (outcome, _)) = tokio::join!(provider, complete(&model, &request));
    assert_eq!(outcome, Err(ModelError::Status { status: 413, message: "Too big.".into() }));
}

#[tokio::test]
async fn a_request_that_is_accepted_early_is_still_sent_whole() {
    let (model, listener) = start().await;
    let provider = async {
        let mut peer = Peer::accept(&listener).await;
        let mut body = vec![0; peer.read_head().await];
        peer.write(CHUNKED).await;
        sleep(Duration::from_millis(50)).await;
        peer.0.read_exact(&mut body).await.unwrap();
        peer.write(&whole("Hi")[CHUNKED.len()..]).await;
    };
    let request = Request { messages: vec![Message::user("x".repeat(16 << 20))], ..Request::default() };
    let ((), (outcome, _)) = tokio::join!(provider, complete(&model, &request));
    assert_eq!(outcome.unwrap().text, "Hi");
}

/// What a host that logs everything would keep.
struct Traced(Mutex<String>);

impl log::Log for Traced {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        self.0.lock().push_str(&record.args().to_string());
    }

    fn flush(&self) {}
}

#[tokio::test]
async fn a_key_or_a_login_in_the_url_reaches_the_provider_and_no_log() {
    static TRACED: Traced = Traced(Mutex::new(String::new()));
    log::set_logger(&TRACED).unwrap();
    log::set_max_level(log::LevelFilter::Trace);
    for (login, key, sent) in [
        ("", Some("~~~~~~~~"), "Bearer ~~~~~~~~"),
        ("me:p%40ss@", None, "Basic bWU6cEBzcw=="),
        ("me:p%40ss@", Some("~~~~~~~~"), "Bearer ~~~~~~~~"),
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let spec = ModelSpec::new("m").url(format!("http://{login}{}/v1", listener.local_addr().unwrap()));
        let model = RemoteModel::new(ModelSpec { key: key.map(Into::into), ..spec }).unwrap();
        let provider = async {
            let mut peer = Peer::accept(&listener).await;
            let head = String::from_utf8_lossy(peer.0.fill_buf().await.unwrap()).into_owned();
            assert!(head.contains(&format!("\r\nauthorization: {sent}\r\n")), "{head}");
            assert_eq!(head.matches("authorization").count(), 1, "{head}");
            peer.answer(&whole("Hi")).await;
        };
        assert_eq!(tokio::join!(provider, text(&model)).1.unwrap(), "Hi");
    }
    log::set_max_level(log::LevelFilter::Off);
    let traced = TRACED.0.lock();
    assert!(traced.contains("127.0.0.1"), "{traced}");
    assert!(["~~", "bWU6", "p%40ss", "p@ss"].iter().all(|secret| !traced.contains(secret)), "{traced}");
}

#[tokio::test]
async fn an_error_names_the_origin_and_no_secret_of_the_url() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let spec = ModelSpec::new("m").url(format!("http://me:secret@{address}/v1?key=secret"));
    let model = RemoteModel::new(ModelSpec { retries: Some(0), ..spec }).unwrap();
    let hang_up = async {
        loop {
            Peer::accept(&listener).await;
        }
    };
    let error =
        tokio::select! { outcome = text(&model) => outcome.unwrap_err(), () = hang_up => unreachable!() };
    let said = error.to_string();
    assert!(
        said.contains(&format!("http://{address} can't be reached")) && !said.contains("secret"),
        "{said}"
    );
}

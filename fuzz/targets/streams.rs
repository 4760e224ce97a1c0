//! The input is a provider's stream, served on loopback. A reply's text is exactly what was streamed, and a
//! request that holds the reply can be written.
//!
//! Its first byte chooses the API.

#![no_main]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{LazyLock, Mutex};
use std::thread;

use knowhow::model::{Api, Delta, Message, Model, ModelSpec, RemoteModel, Reply, Request};
use tokio::runtime::{Builder, Runtime};

const APIS: [Api; 6] =
    [Api::Anthropic, Api::Responses, Api::Chat, Api::DeepSeek, Api::Gemini, Api::OpenRouter];

static STREAM: Mutex<Vec<u8>> = Mutex::new(Vec::new());
static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
static MODELS: LazyLock<[RemoteModel; APIS.len()]> = LazyLock::new(|| {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let spec = ModelSpec::new("fuzz").url(format!("http://{}/v1", listener.local_addr().unwrap()));
    thread::spawn(move || {
        listener.incoming().flatten().for_each(|peer| drop(thread::spawn(move || serve(&peer))));
    });
    APIS.map(|api| RemoteModel::new(ModelSpec { api: Some(api), retries: Some(0), ..spec.clone() }).unwrap())
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((api, stream)) = bytes.split_first() else { return };
    let model = &MODELS[usize::from(*api) % APIS.len()];
    *STREAM.lock().unwrap() = stream.to_vec();

    let mut request = Request { messages: vec![Message::user("Hi")], ..Request::default() };
    let mut streamed = String::new();
    let mut on_delta = |delta: Delta| {
        if let Delta::Text(text) = delta {
            streamed.push_str(text);
        }
    };
    let Ok(Reply { text, calls, replay, .. }) = RUNTIME.block_on(model.complete(&request, &mut on_delta))
    else {
        return;
    };
    assert_eq!(text, streamed);
    request.messages.push(Message::Assistant { text, calls, replay });
    RUNTIME.block_on(model.complete(&request, &mut |_| {})).expect("the same stream is read again");
});

/// Answers each request on a connection with [`STREAM`].
fn serve(mut peer: &TcpStream) -> Option<()> {
    let mut reader = BufReader::new(peer);
    loop {
        let head: Vec<_> =
            reader.by_ref().lines().map_while(Result::ok).take_while(|l| !l.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())?;
        reader.read_exact(&mut vec![0; length]).ok()?;
        let stream = STREAM.lock().unwrap().clone();
        let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", stream.len());
        peer.write_all(&[head.as_bytes(), &stream].concat()).ok()?;
    }
}

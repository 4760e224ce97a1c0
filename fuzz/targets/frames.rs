//! Each line is a frame to a real server. Whatever it says, the socket stays usable and nothing fails inside.
//!
//! `$S` and `$C` stand for the ids of a new session and its conversation.

#![no_main]

use std::cell::RefCell;
use std::io::ErrorKind;
use std::net::TcpStream;

use knowhow::Knowhow;
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use tungstenite::{Message, WebSocket};

/// After this many inputs the server is made anew, as its database is in memory.
const USES: usize = 2000;

thread_local!(static SERVER: RefCell<Server> = RefCell::new(Server::start()));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| SERVER.with_borrow_mut(|server| {
    server.uses += 1;
    if server.uses > USES {
        *server = Server::start();
    }
    let opened = server.ask("create_conversation_session");
    let id = |key: &str| opened["data"][key].as_str().expect("a session opens");
    for line in String::from_utf8_lossy(bytes).lines().take(8) {
        server.send(line.replace("$S", id("sessionId")).replace("$C", id("conversationId")));
    }
    assert_eq!(server.ask("ping")["type"], "pong");
}));

struct Server {
    socket: WebSocket<TcpStream>,
    uses: usize,
    _runtime: Runtime,
}

impl Server {
    fn start() -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let app = runtime.block_on(Knowhow::builder().owner_token("fuzz").build()).unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        runtime.spawn(knowhow_server::serve(listener, knowhow_server::router(&app)));
        let stream = TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).unwrap();
        let (socket, _) = tungstenite::client(format!("ws://{address}/ws?token=fuzz"), stream).unwrap();
        Self { socket, uses: 0, _runtime: runtime }
    }

    fn send(&mut self, frame: String) {
        self.socket.send(Message::text(frame)).unwrap();
    }

    /// The answer to an action, after all the events that come before it.
    fn ask(&mut self, action: &str) -> Value {
        let id = knowhow::Uuid::new_v4().to_string();
        self.send(json!({"action": action, "requestId": id}).to_string());
        loop {
            let event: Value = match self.socket.read() {
                // libFuzzer's timer is a signal.
                Err(tungstenite::Error::Io(error)) if error.kind() == ErrorKind::Interrupted => continue,
                frame => serde_json::from_slice(&frame.unwrap().into_data()).unwrap(),
            };
            assert!(event["type"].is_string() && event["error"]["code"] != "INTERNAL_ERROR", "{event}");
            if event["requestId"] == id {
                return event;
            }
        }
    }
}

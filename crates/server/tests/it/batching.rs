//! A busy server joins a reply's words into fewer frames.

use std::time::{Duration, Instant};

use knowhow::model::{Delta, Model, ModelError, OnDelta, Profile, Reply, Request, ScriptedModel};
use serde_json::json;

use crate::harness::{Client, Server, builder, kinds, mentions, tokens};

const WORDS: usize = 100;

/// Says a word about every two milliseconds. Asked to wait, it says one and never ends.
struct Dripping(ScriptedModel);

#[knowhow::async_trait]
impl Model for Dripping {
    fn profile(&self) -> &Profile {
        self.0.profile()
    }

    async fn complete(&self, request: &Request, on_delta: OnDelta<'_>) -> Result<Reply, ModelError> {
        if mentions(request, "Please wait.") > 0 {
            return self.0.complete(request, on_delta).await;
        }
        for _ in 0..WORDS {
            on_delta(Delta::Text("word "));
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        Ok(Reply { text: "word ".repeat(WORDS), ..Reply::default() })
    }
}

/// A server, and clients whose turns run until they are cancelled.
async fn with_running_turns(turns: usize) -> (Server, Vec<Client>) {
    let stalling = (0..turns).fold(ScriptedModel::new(), |model, _| model.stall("Hm"));
    let (server, mut clients) = (Server::start(builder().model(Dripping(stalling))).await, Vec::new());
    for _ in 0..turns {
        let mut client = server.session().await;
        client.send("send_message", json!({"message": "Please wait."})).await;
        assert_eq!(tokens(&client.until("stream_token").await), "Hm");
        clients.push(client);
    }
    (server, clients)
}

/// How many frames a whole reply takes.
async fn frames(client: &mut Client) -> usize {
    client.send("send_message", json!({"message": "hello"})).await;
    let events = client.rest().await;
    assert_eq!(kinds(&events), ["immediate_response", "stream_token", "eventual_response"]);
    assert_eq!(tokens(&events), "word ".repeat(WORDS));
    events.len() - 2
}

#[tokio::test]
async fn words_are_joined_only_while_the_server_is_busy() {
    let (server, mut others) = with_running_turns(15).await;
    let (mut client, began) = (server.session().await, Instant::now());
    let busy = frames(&mut client).await;
    // There is at most a frame for each tick, however slow the machine is.
    assert!(busy as u128 <= began.elapsed().as_millis() / 23 + 5, "{busy} frames");

    others[0].send("cancel", json!({})).await;
    assert_eq!(kinds(&others[0].rest().await).pop(), Some("cancelled"));
    // The test has one thread, so the socket runs between any two words but those that come before it follows the turn.
    let calm = frames(&mut client).await;
    assert!(calm > WORDS * 9 / 10, "{calm} frames");
}

#[tokio::test]
async fn a_busy_server_that_shuts_down_still_ends_each_turn() {
    let (server, mut clients) = with_running_turns(16).await;
    let mut client = server.session().await;
    client.send("send_message", json!({"message": "hello"})).await;
    for _ in 0..3 {
        client.until("stream_token").await;
    }
    server.app.shut_down(Duration::ZERO).await;
    clients.push(client);
    for client in &mut clients {
        assert_ne!(kinds(&client.rest().await).pop(), Some("stream_token"));
    }
}

//! Caps, slow clients, health, metrics and stopping.

use std::net::SocketAddr;
use std::time::Duration;

use futures_util::StreamExt;
use knowhow::model::{Reply, ScriptedModel, Usage};
use knowhow::{Builder, FnTool, Limits};
use knowhow_server::Listening;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::tungstenite::Message;

use crate::harness::{Client, PATIENCE, Server, TOKEN, agreeable, app, code};

pub(crate) async fn listening(builder: Builder, listening: Listening) -> Server {
    let mut server = Server::start(builder).await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    server.address = listener.local_addr().unwrap();
    tokio::spawn(listening.serve(listener, knowhow_server::router(&server.app), std::future::pending()));
    server
}

/// The whole answer, with its status line and headers.
async fn get(address: SocketAddr, path: &str, token: &str) -> String {
    let mut stream = TcpStream::connect(address).await.unwrap();
    let request = format!(
        "GET {path} HTTP/1.1\r\nhost: x\r\nconnection: close\r\nauthorization: Bearer {token}\r\n\r\n"
    );
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    answer
}

async fn connect_once_there_is_room(server: &Server) -> Client {
    let connect = async {
        loop {
            match server.connect_as(TOKEN).await {
                Ok(client) => return client,
                Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    };
    tokio::time::timeout(PATIENCE, connect).await.unwrap()
}

#[tokio::test]
async fn a_user_at_their_cap_on_turns_is_refused_and_nobody_else_is() {
    let model = ScriptedModel::new().stall("Hm").say("ok").say("ok");
    let server = Server::start(app(&model).limits(Limits { user_turns: 1, ..Limits::default() })).await;
    let (mut first, mut second) = (server.session().await, server.session().await);
    first.send("send_message", json!({"message": "go"})).await;
    first.until("stream_token").await;

    let refusal = second.turn(json!({})).await;
    assert_eq!(code(&refusal), "TOO_MANY");
    assert!(refusal["error"]["message"].as_str().unwrap().contains("limit of 1 running turns"));
    assert!(second.stored().await.is_empty());
    let messages = vec![knowhow::model::Message::user("hi")];
    let completion = knowhow::Completion { agent: "north".into(), messages, ..Default::default() };
    assert_eq!(
        server.app.owner().complete(completion, &mut |_| {}).await.unwrap_err().code,
        knowhow::Code::TooMany
    );

    let token = server.rest().user("ann", "home", "member").await;
    let mut ann = server.connect_as(token["token"].as_str().unwrap()).await.unwrap();
    ann.open(json!({})).await;
    ann.say(json!({})).await;
    assert_eq!(first.ask("cancel", json!({})).await["type"], "cancelled");
    second.say(json!({})).await;
}

#[tokio::test]
async fn a_user_at_their_cap_on_connections_is_refused_until_one_closes() {
    let server =
        Server::start(app(&agreeable(0)).limits(Limits { user_connections: 1, ..Limits::default() })).await;
    let first = server.session().await;
    assert_eq!(server.connect_as(TOKEN).await.err(), Some(429));
    let follow = format!("GET /conversations/{}/events", first.session["conversationId"].as_str().unwrap());
    server.rest().call(&follow, json!(null)).await.refused(429, "TOO_MANY", "limit of 1 connections");
    let token = server.rest().user("ann", "home", "member").await;
    assert!(server.connect_as(token["token"].as_str().unwrap()).await.is_ok());
    drop(first);
    connect_once_there_is_room(&server).await;
}

#[tokio::test]
async fn a_full_server_says_so_and_drops_a_client_that_sends_nothing() {
    let server =
        listening(app(&agreeable(0)), Listening { connections: 2, patience: Duration::from_secs(3) }).await;
    let mut socket = server.connect().await;
    let _silent = TcpStream::connect(server.address).await.unwrap();
    let refusal = get(server.address, "/api/me", TOKEN).await;
    assert!(refusal.starts_with("HTTP/1.1 503") && refusal.contains("limit of 2 connections"), "{refusal}");
    connect_once_there_is_room(&server).await;
    assert_eq!(socket.ask("ping", json!({})).await["type"], "pong");
}

#[tokio::test]
async fn a_client_that_stops_reading_holds_up_nobody_and_is_dropped() {
    // Far more than the kernel's buffers take.
    let model = ScriptedModel::new().context(usize::MAX).say("x".repeat(8 << 20)).say("ok");
    let limits = Limits { user_connections: 1, ..Limits::default() };
    let patience = Duration::from_secs(1);
    let server = listening(app(&model).limits(limits), Listening { patience, ..Listening::default() }).await;
    let mut deaf = server.session().await;
    assert_eq!(deaf.ask("send_message", json!({"message": "go"})).await["status"], 202);

    let mut next = connect_once_there_is_room(&server).await;
    next.open(json!({})).await;
    next.say(json!({})).await;
    let conversation = deaf.session["conversationId"].as_str().unwrap().parse().unwrap();
    assert_eq!(server.app.owner().conversation(conversation).await.unwrap().message_count, 2);
}

#[tokio::test]
async fn a_shutdown_refuses_new_turns_lets_running_ones_end_and_then_closes_sockets() {
    let model = ScriptedModel::new().call("refund", "{}").say("Done.");
    let tool = FnTool::new("refund", "", json!({}), async |_, _| Ok(String::new()));
    let server = Server::start(app(&model).tool(tool)).await;
    let (mut running, mut late) = (server.session().await, server.session().await);
    running.send("send_message", json!({"message": "go"})).await;
    running.until("write_confirmation_required").await;
    assert!(get(server.address, "/readyz", "").await.starts_with("HTTP/1.1 200"));

    let meanwhile = async {
        assert!(get(server.address, "/readyz", "").await.starts_with("HTTP/1.1 503"));
        assert!(get(server.address, "/healthz", "").await.starts_with("HTTP/1.1 200"));
        assert_eq!(code(&late.turn(json!({})).await), "UNAVAILABLE");
        running.send("confirm_tool_action", json!({"approved": true})).await;
        assert_eq!(running.rest().await.pop().unwrap()["type"], "eventual_response");
    };
    tokio::join!(server.app.shut_down(PATIENCE), meanwhile);
    for client in [&mut running, &mut late] {
        let frame = client.socket.next().await.unwrap().unwrap();
        assert!(matches!(&frame, Message::Close(Some(close)) if u16::from(close.code) == 1001), "{frame}");
    }
}

#[tokio::test]
async fn metrics_count_turns_and_routes_and_are_not_for_guests() {
    let usage = Usage { input: 10, cached: 4, output: 5, ..Usage::default() };
    let model =
        ScriptedModel::new().reply(Reply { text: "ok".into(), usage, ..Reply::default() }).fail("No.");
    let server = Server::start(app(&model)).await;
    let mut client = server.session().await;
    client.say(json!({})).await;
    client.turn(json!({})).await;
    for path in
        ["/api/skills/SECRET", "/SECRET", "/api/SECRET", "/share/SECRET/index.json", "/api/me?token=SECRET"]
    {
        get(server.address, path, TOKEN).await;
    }

    let metrics = get(server.address, "/metrics", TOKEN).await;
    for line in [
        r#"knowhow_turn_duration_seconds_count{status="answered"} 1"#,
        r#"knowhow_turn_duration_seconds_count{status="failed"} 1"#,
        r#"knowhow_model_tokens_total{model="scripted",kind="cached"} 4"#,
        r#"knowhow_http_duration_seconds_count{method="GET",route="/api/skills/{id}",status="404"} 1"#,
        "knowhow_active_connections 1",
        "knowhow_active_turns 0",
    ] {
        assert!(metrics.lines().any(|given| given == line), "{line} isn't in {metrics}");
    }
    assert!(metrics.ends_with("# EOF\n") && !metrics.contains("SECRET") && !metrics.contains(TOKEN));

    let guest = server.rest().ok("POST /spaces/home/guest-tokens", json!({"user": "visitor"})).await;
    assert!(
        get(server.address, "/metrics", guest["token"].as_str().unwrap()).await.starts_with("HTTP/1.1 403")
    );
    assert!(get(server.address, "/metrics", "").await.starts_with("HTTP/1.1 401"));
}

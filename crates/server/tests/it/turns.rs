use std::time::Duration;

use knowhow::model::{Reply, ScriptedModel, Stop, Usage};
use knowhow::{FnTool, Timing};
use serde_json::json;
use tokio::sync::Notify;

use crate::harness::{PATIENCE, Server, agreeable, app, code, database, kinds, tokens};

#[tokio::test]
async fn a_turn_streams_and_ends_with_the_stored_reply() {
    let usage = Usage { input: 10, output: 5, ..Usage::default() };
    let model = ScriptedModel::new()
        .reply(Reply { text: "One two three.".into(), usage, ..Reply::default() })
        .say("Quiet.");
    let mut client = Server::start(app(&model)).await.session().await;
    client.send("send_message", json!({"requestId": "r", "message": "count"})).await;
    let events = client.rest().await;
    assert_eq!(kinds(&events), ["immediate_response", "stream_token", "eventual_response"]);
    assert!(events.iter().all(|event| event["requestId"] == "r"));
    assert_eq!((&events[0]["status"], tokens(&events)), (&json!(202), "One two three.".into()));
    let answer = &events.last().unwrap()["data"]["data"];
    assert_eq!(answer["usage"], json!({"promptTokens": 10, "completionTokens": 5}));
    let stored = client.ask("get_conversation_messages", json!({})).await;
    assert_eq!(stored["data"]["messages"][0]["id"], answer["messageId"]);

    client.send("send_message", json!({"message": "hush", "stream": false})).await;
    assert_eq!(kinds(&client.rest().await), ["immediate_response", "eventual_response"]);
}

#[tokio::test]
async fn a_failing_model_ends_the_turn_with_the_cause_and_loses_nothing() {
    let stopped = |text: &str, stop| Reply { text: text.into(), stop, ..Reply::default() };
    let model = ScriptedModel::new()
        .fail("overloaded")
        .reply(stopped("Half", Stop::CutOff))
        .reply(stopped("", Stop::Refused))
        .say("ok");
    let mut client = Server::start(app(&model)).await.session().await;
    let end = client.turn(json!({"message": "1"})).await;
    assert_eq!(end["error"], json!({"code": "MODEL_ERROR", "message": "The model failed: overloaded"}));
    assert_eq!(code(&client.turn(json!({"message": "2"})).await), "MODEL_CUT_OFF");
    assert_eq!(code(&client.turn(json!({"message": "3"})).await), "MODEL_REFUSED");
    client.say(json!({"message": "4"})).await;
    assert_eq!(client.stored().await, ["1", "2", "Half", "3", "4", "ok"]);
}

#[tokio::test]
async fn one_turn_at_a_time_across_connections_and_processes_however_long_it_runs() {
    let folder = tempfile::tempdir().unwrap();
    let model = ScriptedModel::new().stall("Hm").say("ok");
    let timing = Timing { lease: Duration::from_secs(4), ..Timing::default() };
    let start = || Server::start(app(&model).timing(timing).database(database(folder.path())));
    let (one, other) = (start().await, start().await);
    let mut client = one.session().await;
    client.send("send_message", json!({"message": "first"})).await;
    client.until("stream_token").await;
    tokio::time::sleep(timing.lease + timing.lease / 4).await;

    let mut elsewhere = other.connect().await;
    elsewhere.open(json!({"conversationId": client.session["conversationId"]})).await;
    for rival in [&mut one.rejoin(&client).await, &mut elsewhere, &mut client] {
        assert_eq!(code(&rival.turn(json!({})).await), "TURN_IN_PROGRESS");
    }
    assert_eq!(client.ask("cancel", json!({})).await["type"], "cancelled");
    elsewhere.say(json!({"message": "second"})).await;
    assert_eq!(client.stored().await, ["first", "Hm", "second", "ok"]);
}

#[tokio::test]
async fn a_turn_outlives_its_socket() {
    static RELEASE: Notify = Notify::const_new();
    let wait = FnTool::new("wait", "", json!({}), async |_, _| {
        RELEASE.notified().await;
        Ok(String::new())
    });
    let server =
        Server::start(app(&ScriptedModel::new().call("wait", "").say("Still here.")).tool(wait.read_only()))
            .await;
    let mut gone = server.session().await;
    gone.send("send_message", json!({"message": "go"})).await;
    gone.until("stream_chunk").await;
    let mut back = server.rejoin(&gone).await;
    gone.socket.close(None).await.unwrap();
    drop(gone);

    RELEASE.notify_one();
    let stored = async {
        while back.stored().await != ["go", "Still here."] {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(PATIENCE, stored).await.unwrap();
}

#[tokio::test]
async fn a_client_that_comes_back_follows_from_the_start_and_can_cancel() {
    let server = Server::start(app(&ScriptedModel::new().stall("So far so good"))).await;
    let mut first = server.session().await;
    assert_eq!(first.ask("get_session", json!({})).await["data"]["status"], "idle");
    first.send("send_message", json!({"requestId": "turn", "message": "go"})).await;
    first.until("stream_token").await;

    let mut follower = server.rejoin(&first).await;
    assert_eq!(follower.ask("get_session", json!({})).await["data"]["status"], "active");
    let mut canceller = server.rejoin(&first).await;
    assert_eq!(canceller.ask("cancel", json!({"requestId": "other"})).await["requestId"], "turn");

    let events = follower.rest().await;
    assert_eq!(
        (kinds(&events), tokens(&events)),
        (vec!["stream_token", "cancelled"], "So far so good".into())
    );
    assert_eq!(first.rest().await.pop().unwrap()["type"], "cancelled");
    for client in [&mut first, &mut follower, &mut canceller] {
        client.send("cancel", json!({})).await;
        assert_eq!(client.stored().await, ["go", "So far so good"]);
    }
}

#[tokio::test]
async fn cancel_stops_only_the_turn_that_it_names() {
    let mut client = Server::start(app(&ScriptedModel::new().stall("a").stall("b"))).await.session().await;
    for id in ["one", "two"] {
        client.open(json!({})).await;
        client.send("send_message", json!({"requestId": id, "message": "go"})).await;
        client.until("stream_token").await;
    }
    client.open(json!({})).await;
    client.send("cancel", json!({})).await;
    assert_eq!(client.ask("ping", json!({})).await["type"], "pong");

    client.session = json!(null);
    assert_eq!(client.ask("cancel", json!({"requestId": "two"})).await["requestId"], "two");
    assert_eq!(client.ask("cancel", json!({})).await["requestId"], "one");
}

#[tokio::test]
async fn shutting_down_ends_turns_and_frees_their_conversations() {
    let server = Server::start(app(&agreeable(0).stall("Hm"))).await;
    let mut client = server.session().await;
    client.send("send_message", json!({"message": "go"})).await;
    client.until("stream_token").await;
    server.app.shut_down(Duration::ZERO).await;
    assert_eq!(client.event().await["type"], "cancelled");
    let conversation = format!("/conversations/{}", client.session["conversationId"].as_str().unwrap());
    assert_eq!(server.rest().get(&conversation).await["busy"], false);
}

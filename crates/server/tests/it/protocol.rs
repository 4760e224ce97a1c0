use std::path::Path;

use futures_util::SinkExt;
use knowhow::{Agent, Uuid};
use serde_json::{Value, json};
use tokio_tungstenite::connect_async;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, Message};

use crate::harness::{Server, TOKEN, agreeable, app, code};

#[test]
fn the_published_schemas_are_current() {
    for (name, schema) in
        knowhow_server::frame_schemas().into_iter().chain([("openapi.json", knowhow_server::openapi())])
    {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/schemas").join(name);
        let text = format!("{schema:#}\n");
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == text,
            "{name} is stale: run the tests with UPDATE_DOCS=1"
        );
    }
}

#[tokio::test]
async fn the_socket_needs_the_token() {
    let server = Server::start(app(&agreeable(0))).await;
    let url = |query: &str| format!("ws://{}/ws{query}", server.address);
    for query in ["", "?token=", "?token=wrong"] {
        let Err(Error::Http(response)) = connect_async(url(query)).await else { panic!("{query} got in") };
        assert_eq!(response.status(), 401);
    }
    let mut request = url("").into_client_request().unwrap();
    request.headers_mut().insert("authorization", format!("Bearer {TOKEN}").parse().unwrap());
    connect_async(request).await.unwrap();
}

#[tokio::test]
async fn a_bad_frame_gets_its_cause_and_the_connection_goes_on() {
    let model = agreeable(1);
    let mut client = Server::start(app(&model)).await.session().await;
    for (frame, words) in [
        (Message::text("{oops"), "isn't JSON"),
        (Message::text("[]"), "a JSON object"),
        (Message::text("[".repeat(100_000)), "recursion limit"),
        (Message::text(r#"{"message": "hi"}"#), "needs an `action`"),
        (Message::text(r#"{"action": "ping", "requestId": 1}"#), "`requestId` is a string"),
        (Message::binary(vec![1]), "sent as text"),
    ] {
        client.socket.send(frame).await.unwrap();
        let error = client.event().await["error"].take();
        assert!(
            error["code"] == "VALIDATION_ERROR" && error["message"].as_str().unwrap().contains(words),
            "{error}"
        );
    }
    let nobody = Uuid::nil();
    for (action, mut fields, expected, words) in [
        ("frobnicate", json!({}), "UNSUPPORTED_ACTION", "frobnicate"),
        ("send_message", json!({}), "VALIDATION_ERROR", "empty"),
        ("send_message", json!({"message": 1}), "VALIDATION_ERROR", "message: invalid type"),
        ("send_message", json!({"message": " \n"}), "VALIDATION_ERROR", "empty"),
        ("send_message", json!({"message": "a".repeat((1 << 20) + 1)}), "VALIDATION_ERROR", "1 MiB"),
        ("send_message", json!({"message": "", "files": [{}]}), "VALIDATION_ERROR", "empty"),
        ("send_message", json!({"message": "a", "model": "x"}), "VALIDATION_ERROR", "No model \"x\""),
        ("send_message", json!({"message": "a", "agent": "x"}), "AGENT_NOT_FOUND", "The agents: north."),
        ("send_message", json!({"message": "a", "sessionId": nobody}), "SESSION_NOT_FOUND", "No session"),
        ("get_session", json!({"sessionId": "x"}), "SESSION_NOT_FOUND", "No session"),
        ("get_conversation_messages", json!({"cursor": "x"}), "VALIDATION_ERROR", "cursor"),
        ("list_conversations", json!({"cursor": "x"}), "VALIDATION_ERROR", "cursor"),
        (
            "create_conversation_session",
            json!({"conversationId": nobody}),
            "CONVERSATION_NOT_FOUND",
            "No conversation",
        ),
        (
            "create_conversation_session",
            json!({"metadata": {"space": "x"}}),
            "SPACE_NOT_FOUND",
            "No space \"x\"",
        ),
        (
            "confirm_tool_action",
            json!({"sessionId": nobody, "approved": true}),
            "NO_PENDING_CONFIRMATION",
            "No session",
        ),
    ] {
        fields["requestId"] = "r".into();
        let event = client.ask(action, fields).await;
        assert_eq!((code(&event), &event["requestId"]), (expected, &json!("r")));
        assert!(event["error"]["message"].as_str().unwrap().contains(words), "{}", event["error"]);
    }
    assert!(model.requests().is_empty() && client.stored().await.is_empty());
    client.say(json!({"message": "a".repeat(1 << 20), "files": [], "authContext": {}})).await;
}

#[tokio::test]
async fn malformed_images_are_dropped_and_the_turn_runs() {
    let model = agreeable(2);
    let mut client = Server::start(app(&model)).await.session().await;
    let good = ["data:image/png;base64,AAAA", "https://example.com/a.png"];
    let bad = [
        "http://example.com/a.png",
        "file:///a.png",
        "data:text/html;base64,AAAA",
        "data:image/png;base64,!",
    ];
    let mut images: Vec<_> = bad.iter().chain(&good).map(|url| json!({"url": url})).collect();
    images.extend([json!(1), json!({}), json!({"url": good[0], "detail": "huge"})]);
    client.say(json!({"images": images})).await;
    client.say(json!({"images": "none"})).await;
    let requests = model.requests();
    let images = requests[1].messages[0].parts().iter().filter_map(knowhow::model::Part::image);
    assert_eq!(images.map(knowhow::model::Image::url).collect::<Vec<_>>(), good);
}

#[tokio::test]
async fn an_agent_is_found_by_name_or_id_and_an_unknown_one_needs_a_default() {
    let id = Uuid::from_u128(7);
    let agents = || app(&agreeable(0)).agent(Agent::new("north")).agent(Agent::new("south").id(id));
    let mut client = Server::start(agents()).await.connect().await;
    for key in [json!("south"), json!(id)] {
        let session = client.open(json!({"agentId": key})).await["data"].take();
        assert_eq!((&session["agentName"], &session["agentId"]), (&json!("south"), &json!(id)));
    }
    assert_eq!(code(&client.open(json!({"agentId": "west"})).await), "AGENT_NOT_FOUND");
    let mut client = Server::start(agents().default_agent("south")).await.connect().await;
    assert_eq!(client.open(json!({"agentId": "west"})).await["data"]["agentName"], "south");
}

#[tokio::test]
async fn messages_and_conversations_come_in_pages_newest_first() {
    let mut client = Server::start(app(&agreeable(4))).await.session().await;
    for message in ["Größe\nof it", "100% sure", "third"] {
        client.open(json!({})).await;
        client.say(json!({"message": message})).await;
    }
    client.say(json!({"message": "more"})).await;

    let mut pages = async |action, list: &str, field: &str, mut request: Value| {
        let mut pages = Vec::new();
        loop {
            let page = client.ask(action, request.clone()).await["data"].take();
            let items =
                page[list].as_array().unwrap().iter().map(|item| item.pointer(field).unwrap().clone());
            pages.push(items.collect::<Value>());
            assert_eq!(page["hasMore"], !page["nextCursor"].is_null());
            request["cursor"] = page["nextCursor"].clone();
            if request["cursor"].is_null() {
                return Value::from(pages);
            }
        }
    };
    let texts = pages("get_conversation_messages", "messages", "/content/text", json!({"limit": 2})).await;
    assert_eq!(texts, json!([["ok", "more"], ["ok", "third"]]));
    for (request, field, expected) in [
        (json!({"limit": 2}), "/title", json!([["third", "100% sure"], ["Größe of it"]])),
        (json!({}), "/messageCount", json!([[4, 2, 2]])),
        (json!({"query": " GRÖ "}), "/title", json!([["Größe of it"]])),
        (json!({"query": "%"}), "/title", json!([["100% sure"]])),
    ] {
        assert_eq!(pages("list_conversations", "conversations", field, request).await, expected);
    }
}

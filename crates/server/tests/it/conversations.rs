use knowhow::FnTool;
use knowhow::model::ScriptedModel;
use serde_json::{Value, json};

use crate::harness::{Server, agreeable, app, greet};
use crate::rest::{Rest, text};

async fn begin(rest: &Rest) -> String {
    format!("/conversations/{}", text(&rest.ok("POST /conversations", json!({})).await["id"]))
}

/// Reads server-sent events into `seen` until it has one of this name.
async fn read_until(response: &mut reqwest::Response, seen: &mut String, name: &str) {
    while !seen.contains(&format!("event: {name}\n")) {
        seen.push_str(str::from_utf8(&response.chunk().await.unwrap().unwrap()).unwrap());
    }
}

#[tokio::test]
async fn a_conversation_is_run_read_renamed_exported_and_deleted() {
    let model = ScriptedModel::new().call("read_skill", json!({"name": "greet"})).say("Hi there.");
    let server = Server::start(app(&model).skill(greet())).await;
    let (rest, path) = (server.rest(), begin(&server.rest()).await);
    let turn = async |body| rest.call(&format!("POST {path}/turns"), body).await;
    turn(json!({"message": "m", "skill": "nope"})).await.refused(404, "SKILL_NOT_FOUND", "didn't run");
    assert_eq!(turn(json!({"message": "Hello"})).await.json["text"], "Hi there.");
    turn(json!({"message": "Again"})).await.refused(502, "MODEL_ERROR", "script has run out");

    assert_eq!(rest.list(&format!("{path}/messages?limit=2"), "text").await, ["Again", "Hi there.", "Hello"]);
    rest.ok(&format!("PATCH {path}"), json!({"title": " First\nchat "})).await;
    for query in ["first+CHAT", "hello"] {
        assert_eq!(rest.list(&format!("/conversations?query={query}"), "title").await, ["First chat"]);
    }
    let messages = rest.get(&format!("{path}/export")).await["messages"].take();
    assert_eq!(
        messages.as_array().unwrap().iter().map(|m| text(&m["role"])).collect::<Vec<_>>(),
        ["user", "agent", "tool", "agent", "user"]
    );
    assert_eq!(messages[1]["detail"]["calls"][0]["name"], "read_skill");

    rest.ok(&format!("DELETE {path}"), Value::Null).await;
    rest.call(&format!("GET {path}"), Value::Null).await.refused(
        404,
        "CONVERSATION_NOT_FOUND",
        "No conversation",
    );
}

#[tokio::test]
async fn a_streamed_turn_can_be_confirmed_followed_and_cancelled() {
    let model = ScriptedModel::new().call("t", "{}").stall("One\ntwo");
    let server =
        Server::start(app(&model).tool(FnTool::new("t", "", json!({}), async |_, _| Ok("done".into()))))
            .await;
    let (rest, path) = (server.rest(), begin(&server.rest()).await);
    let body = json!({"message": "go", "stream": true}).to_string().into_bytes();
    let mut stream =
        rest.header("content-type", "application/json").start(&format!("POST {path}/turns"), body).await;
    let mut seen = String::new();
    read_until(&mut stream, &mut seen, "confirm").await;
    rest.ok(&format!("POST {path}/confirm"), json!({"approved": true})).await;
    read_until(&mut stream, &mut seen, "text").await;
    drop(stream);

    let again = rest.start(&format!("GET {path}/events"), Vec::new()).await;
    rest.ok(&format!("POST {path}/cancel"), Value::Null).await;
    assert_eq!(rest.get(&path).await["busy"], false);
    let again = again.text().await.unwrap();
    let events: Vec<Value> =
        again.lines().filter_map(|line| line.strip_prefix("data: ")?.parse().ok()).collect();
    assert_eq!(
        events.iter().map(|event| text(&event["type"])).collect::<Vec<_>>(),
        ["tool_call", "tool_result", "text", "error"]
    );
    assert_eq!((&events[2]["text"], &events[3]["error"]["code"]), (&json!("One\ntwo"), &json!("CANCELLED")));
}

#[tokio::test]
async fn a_malformed_request_is_refused_in_the_apis_own_form() {
    let server = Server::start(app(&agreeable(0))).await;
    let (rest, json) = (server.rest(), server.rest().header("content-type", "application/json"));
    rest.upload("POST /spaces", "{}").await.refused(415, "VALIDATION_ERROR", "Content-Type");
    json.upload("POST /spaces", "{").await.refused(400, "VALIDATION_ERROR", "isn't JSON");
    json.upload("POST /spaces", r#"{"nmae": "a"}"#).await.refused(
        422,
        "VALIDATION_ERROR",
        "unknown field `nmae`",
    );
    json.upload("POST /spaces", r#"{"name": "a/b"}"#).await.refused(422, "VALIDATION_ERROR", "no slash");
    json.header("content-length", "999999999").upload("POST /spaces", "").await.refused(
        413,
        "VALIDATION_ERROR",
        "16 MiB",
    );
    rest.upload("GET /spaces?limit=x", "").await.refused(422, "VALIDATION_ERROR", "limit");
    rest.upload("GET /nothing", "").await.refused(404, "NOT_FOUND", "no such route");
    rest.upload("PUT /me", "").await.refused(405, "VALIDATION_ERROR", "method");
}

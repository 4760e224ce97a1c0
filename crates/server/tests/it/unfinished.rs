//! What a user saw of a reply is kept, however the reply ended.

use knowhow::model::{Message, ModelError, ScriptedModel};
use serde_json::json;

use crate::harness::{Server, app, code};
use crate::rest::text;

#[tokio::test]
async fn a_stopped_or_broken_reply_is_stored_with_its_reason_and_can_be_continued() {
    let broken = ModelError::Broken("the connection was reset.".into());
    for is_stopped in [true, false] {
        let model = ScriptedModel::new().call("read_skill", json!({"name": "planning"}));
        let model =
            if is_stopped { model.stall("First,") } else { model.break_off("First,", broken.clone()) };
        let model = model.say(" plan.");
        let server = Server::start(app(&model)).await;
        let mut client = server.session().await;
        client.send("send_message", json!({"message": "Plan it"})).await;
        client.until("stream_token").await;
        if is_stopped {
            assert_eq!(client.ask("cancel", json!({})).await["type"], "cancelled");
        } else {
            assert_eq!(code(&client.event().await), "MODEL_ERROR");
        }
        client.say(json!({"message": "Continue."})).await;

        let request = model.requests().pop().unwrap();
        assert_eq!(request.messages[3..], [Message::assistant("First,"), Message::user("Continue.")]);
        assert_eq!(client.stored().await, ["Plan it", "First,", "Continue.", " plan."]);
        let path = format!("/conversations/{}", text(&client.session["conversationId"]));
        let marks = server.rest().list(&format!("{path}/messages"), "unfinished").await;
        assert_eq!(json!(marks), json!([null, null, true, null]));
        let turn = &server.rest().get(&format!("{path}/turns")).await["items"][1];
        let expected =
            if is_stopped { json!(["cancelled", null]) } else { json!(["failed", broken.to_string()]) };
        assert_eq!(json!([turn["status"], turn["error"]]), expected);
    }
}

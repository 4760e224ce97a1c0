use std::sync::{Arc, Mutex};
use std::time::Duration;

use knowhow::model::{Message, Reply, ScriptedModel, ToolCall, ToolSpec};
use knowhow::{Agent, FnTool, Input, SessionOptions, Timing, Tool, ToolError, TurnInfo};
use serde_json::{Value, json};

use crate::harness::{Client, Server, agreeable, app, code, kinds, tokens, tool_results};

type Ran = Arc<Mutex<Vec<String>>>;

/// A tool that needs confirmation, and a record of its runs.
fn delete_record() -> (FnTool, Ran) {
    let ran = Ran::default();
    let record = ran.clone();
    let tool = FnTool::new("delete_record", "Deletes.", json!({"type": "object"}), move |arguments, turn| {
        record
            .lock()
            .unwrap()
            .push(format!("{arguments} {} {} {}", turn.user.name, turn.space.name, turn.agent.name));
        async { Ok("Deleted.".into()) }
    });
    (tool, ran)
}

fn deleter() -> ScriptedModel {
    ScriptedModel::new().call("delete_record", r#"{"id": "42"}"#).say("All done.")
}

fn step(event: &Value) -> &Value {
    &event["data"]["state"]["rawResponse"]
}

/// Starts a turn, and waits until it asks.
async fn park(client: &mut Client) {
    client.send("send_message", json!({"requestId": "turn", "message": "delete 42"})).await;
    let events = client.until("stream_chunk").await;
    assert_eq!(kinds(&events), ["immediate_response", "write_confirmation_required", "stream_chunk"]);
    assert_eq!(events[1]["requestId"], "turn");
    let question =
        json!({"toolId": "delete_record", "actionDescription": "Run delete_record with {\"id\":\"42\"}"});
    assert_eq!(events[1]["data"]["data"], question);
    assert_eq!(step(&events[2])["toolCall"]["name"], "delete_record");
}

#[tokio::test]
async fn a_read_only_tool_runs_unasked_and_knows_who_calls() {
    let ((tool, ran), model) = (delete_record(), deleter());
    let mut client = Server::start(app(&model).tool(tool.read_only())).await.session().await;
    client.send("send_message", json!({"message": "go"})).await;
    let events = client.rest().await;

    assert_eq!(
        kinds(&events),
        ["immediate_response", "stream_chunk", "stream_chunk", "stream_token", "eventual_response"]
    );
    assert_eq!(step(&events[1])["toolCall"]["arguments"], json!({"id": "42"}));
    let result = &step(&events[2])["toolResult"];
    assert_eq!((&result["name"], &result["isError"]), (&json!("delete_record"), &json!(false)));
    assert_eq!(events.last().unwrap()["data"]["data"]["response"]["responseParts"], json!(["All done."]));
    assert_eq!(*ran.lock().unwrap(), [r#"{"id":"42"} owner home north"#]);
    assert_eq!(tool_results(&model.requests()[1]), ["Deleted."]);
}

#[tokio::test]
async fn a_tool_runs_only_once_it_is_approved() {
    for approved in [true, false] {
        let ((tool, ran), model) = (delete_record(), deleter());
        let mut client = Server::start(app(&model).tool(tool)).await.session().await;
        park(&mut client).await;
        assert!(ran.lock().unwrap().is_empty());
        assert_eq!(
            code(&client.ask("confirm_tool_action", json!({"approved": "yes"})).await),
            "VALIDATION_ERROR"
        );

        let ack = client.ask("confirm_tool_action", json!({"requestId": "c", "approved": approved})).await;
        assert_eq!((&ack["status"], &ack["data"]["approved"]), (&json!(200), &json!(approved)));
        let events = client.rest().await;
        assert_eq!(kinds(&events), ["stream_chunk", "stream_token", "eventual_response"]);
        assert_eq!(step(&events[0])["toolResult"]["isError"], !approved);
        assert_eq!((tokens(&events), ran.lock().unwrap().len()), ("All done.".into(), usize::from(approved)));

        let again = client.ask("confirm_tool_action", json!({"approved": true})).await;
        assert_eq!(code(&again), "NO_PENDING_CONFIRMATION");
    }
}

#[tokio::test]
async fn cancelling_a_waiting_turn_frees_the_conversation_and_leaves_a_whole_history() {
    let ((tool, ran), model) = (delete_record(), deleter());
    let mut client = Server::start(app(&model).tool(tool)).await.session().await;
    park(&mut client).await;
    let end = client.ask("cancel", json!({"requestId": "turn"})).await;
    assert_eq!(
        (&end["type"], &end["data"]),
        (&json!("cancelled"), &json!({"requestId": "turn", "status": 499}))
    );

    client.say(json!({})).await;
    assert!(ran.lock().unwrap().is_empty());
    let [_, Message::Assistant { calls, .. }, Message::Tool { call_id, .. }, _] =
        &model.requests()[1].messages[..]
    else {
        panic!("a call was left without a result")
    };
    assert_eq!(&calls[0].id, call_id);
}

#[tokio::test]
async fn a_client_that_comes_back_can_confirm() {
    let (tool, ran) = delete_record();
    let server = Server::start(app(&deleter()).tool(tool)).await;
    let mut first = server.session().await;
    park(&mut first).await;
    let mut second = server.rejoin(&first).await;
    drop(first);

    second.send("confirm_tool_action", json!({"approved": true})).await;
    let events = second.rest().await;
    assert_eq!(kinds(&events), ["immediate_response", "stream_chunk", "stream_token", "eventual_response"]);
    assert_eq!((&events[1]["requestId"], ran.lock().unwrap().len()), (&json!("turn"), 1));
}

#[tokio::test]
async fn a_confirmation_that_nobody_answers_is_refused() {
    let ((tool, ran), model) = (delete_record(), deleter());
    let timing = Timing { confirmation: Duration::from_millis(20), ..Timing::default() };
    Server::start(app(&model).tool(tool).timing(timing)).await.session().await.say(json!({})).await;
    assert_eq!(
        tool_results(&model.requests()[1]),
        ["Nobody confirmed this call in time, so it was not run."]
    );

    let (tool, ran_unattended) = delete_record();
    let me = app(&deleter()).tool(tool).build().await.unwrap().owner();
    let session = me.open_session(SessionOptions::default()).await.unwrap();
    assert_eq!(me.ask(session.conversation_id, Input::new("go")).await.unwrap().text(), "All done.");
    assert!(ran.lock().unwrap().is_empty() && ran_unattended.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_bad_call_is_the_models_to_read_and_the_turn_goes_on() {
    let call = |name: &str, arguments: &str| ToolCall {
        id: "same".into(),
        name: name.into(),
        arguments: arguments.into(),
    };
    let calls = vec![call("nope", "{}"), call("fails", "[1"), call("fails", ""), call("panics", "{}")];
    let model = ScriptedModel::new().reply(Reply { calls, ..Reply::default() }).say("ok");
    let fails = FnTool::new("fails", "", json!({}), async |_, _| Err("No luck.".into())).read_only();
    let panics = FnTool::new("panics", "", json!({}), async |_, _| panic!("on purpose")).read_only();
    Server::start(app(&model).tool(panics).tool(fails)).await.session().await.say(json!({})).await;

    let request = model.requests().remove(1);
    let results = tool_results(&request);
    assert_eq!(results[0], "No tool \"nope\" here. Yours: fails, panics, read_skill.");
    assert!(results[1].starts_with("The arguments must be a JSON object"));
    assert_eq!(results[2..], ["No luck.", "The tool crashed."]);
    let Message::Assistant { calls, .. } = &request.messages[1] else { panic!() };
    assert_eq!(calls.iter().map(|call| &call.id).collect::<std::collections::HashSet<_>>().len(), 4);
}

#[tokio::test]
async fn an_approval_that_is_sent_twice_runs_one_call() {
    let call = |id: &str| ToolCall {
        id: id.into(),
        name: "delete_record".into(),
        arguments: json!({"id": id}).to_string(),
    };
    let model = ScriptedModel::new()
        .reply(Reply { calls: vec![call("42"), call("43")], ..Reply::default() })
        .say("ok");
    let (tool, ran) = delete_record();
    let mut client = Server::start(app(&model).tool(tool)).await.session().await;
    park(&mut client).await;
    client.send("confirm_tool_action", json!({"approved": true})).await;
    // The first call's result has come, so without a pause the second question would be open.
    client.until("stream_chunk").await;
    assert_eq!(
        code(&client.ask("confirm_tool_action", json!({"approved": true})).await),
        "NO_PENDING_CONFIRMATION"
    );
    client.until("stream_chunk").await;
    client.send("confirm_tool_action", json!({"approved": false})).await;
    assert_eq!(kinds(&client.rest().await).pop(), Some("eventual_response"));
    assert_eq!(*ran.lock().unwrap(), [r#"{"id":"42"} owner home north"#]);
}

#[tokio::test]
async fn a_tool_decides_for_each_call_whether_to_ask() {
    struct Refund(ToolSpec);
    #[knowhow::async_trait]
    impl Tool for Refund {
        fn spec(&self) -> &ToolSpec {
            &self.0
        }
        fn needs_confirmation_for(&self, arguments: &Value, turn: &TurnInfo) -> bool {
            turn.role != knowhow::Role::Manager || arguments["amount"].as_u64() > Some(100)
        }
        async fn call(&self, _: Value, _: Arc<TurnInfo>) -> Result<String, ToolError> {
            Ok("Refunded.".into())
        }
    }
    let tool = Refund(ToolSpec { name: "t".into(), description: String::new(), parameters: json!({}) });
    let model =
        ScriptedModel::new().call("t", json!({"amount": 5})).call("t", json!({"amount": 500})).say("ok");
    let me = app(&model).tool(tool).build().await.unwrap().owner();
    me.ask(me.create_conversation(None, None).await.unwrap().id, Input::new("go")).await.unwrap();
    assert_eq!(
        tool_results(&model.requests()[2]),
        ["Refunded.", "The user declined this call, so it was not run."]
    );
}

#[tokio::test]
async fn a_tool_chooses_whom_it_is_offered_to() {
    struct SouthOnly(ToolSpec);
    #[knowhow::async_trait]
    impl Tool for SouthOnly {
        fn spec(&self) -> &ToolSpec {
            &self.0
        }
        fn is_offered(&self, turn: &TurnInfo) -> bool {
            turn.agent.name == "south"
        }
        async fn call(&self, _: Value, _: Arc<TurnInfo>) -> Result<String, ToolError> {
            Ok(String::new())
        }
    }
    let tool = SouthOnly(ToolSpec { name: "t".into(), description: String::new(), parameters: json!({}) });
    let model = agreeable(2);
    let agents = app(&model).agent(Agent::new("north")).agent(Agent::new("south")).default_agent("north");
    let mut client = Server::start(agents.tool(tool)).await.session().await;
    client.say(json!({})).await;
    client.say(json!({"agent": "south"})).await;
    assert_eq!(model.requests().iter().map(|request| request.tools.len()).collect::<Vec<_>>(), [0, 1]);
}

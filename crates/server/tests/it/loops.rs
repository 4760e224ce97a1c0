//! Turns that would otherwise end without an answer.

use knowhow::FnTool;
use knowhow::model::{Message, Reply, ScriptedModel, ToolCall};
use serde_json::json;

use crate::harness::{Server, app, code, mentions, tool_results};

fn echo() -> FnTool {
    FnTool::new("echo", "", json!({}), async |arguments, _| Ok(arguments.to_string())).read_only()
}

/// `steps` calls of a tool, and then an answer.
fn calling(steps: usize, call: impl Fn(usize) -> (&'static str, String)) -> ScriptedModel {
    (0..steps).map(call).fold(ScriptedModel::new(), |model, (tool, arguments)| model.call(tool, arguments))
}

#[tokio::test]
async fn a_loop_that_leads_nowhere_ends_with_an_answer_without_tools() {
    let read = |name: &str| ("read_skill", json!({"name": name}).to_string());
    for (model, reason) in [
        (calling(4, |_| read("nope")), "the same calls"),
        (calling(4, |_| read("planning")), "the same calls"),
        (calling(5, |step| read(["a", "b"][step % 2])), "the same calls"),
        (calling(10, |step| read(&format!("nope-{step}"))), "keep failing"),
        (calling(50, |_| ("echo", "{}".into())), "limit of tool steps"),
    ] {
        let model = model.say("Sorry.").say("ok");
        let mut client = Server::start(app(&model).tool(echo())).await.session().await;
        client.say(json!({})).await;
        client.say(json!({})).await;
        let requests = model.requests();
        let [before @ .., last, next] = &requests[..] else { panic!() };
        assert!(before.iter().chain([next]).all(|request| !request.controls.tools_off));
        assert!(last.controls.tools_off && mentions(last, reason) == 1, "{reason}");
        assert!(next.messages.starts_with(&last.messages));
        assert_eq!(client.stored().await[1], "Sorry.");
    }
}

#[tokio::test]
async fn a_completion_has_the_same_limit() {
    let model = calling(4, |_| ("nope", "{}".into())).say("Sorry.");
    let server = Server::start(app(&model)).await;
    let body = json!({"model": "north", "messages": [{"role": "user", "content": "m"}]});
    let answer = server.root().ok("POST /v1/chat/completions", body).await;
    assert_eq!(answer["choices"][0]["message"]["content"], "Sorry.");
    assert!(model.requests()[4].controls.tools_off);
}

#[tokio::test]
async fn a_model_that_calls_tools_once_they_are_off_fails_its_turn() {
    let model = calling(5, |_| ("nope", "{}".into())).say("ok");
    let mut client = Server::start(app(&model)).await.session().await;
    assert_eq!(code(&client.turn(json!({})).await), "TOOL_STEP_LIMIT");
    client.say(json!({})).await;
}

#[tokio::test]
async fn a_step_runs_at_most_thirty_two_calls_and_the_model_is_told() {
    let call = |n: usize| ToolCall {
        id: String::new(),
        name: "echo".into(),
        arguments: json!({"n": n}).to_string(),
    };
    let model = ScriptedModel::new()
        .reply(Reply { calls: (0..2000).map(call).collect(), ..Reply::default() })
        .say("ok");
    Server::start(app(&model).tool(echo())).await.session().await.say(json!({})).await;
    let request = model.requests().remove(1);
    assert!(matches!(&request.messages[1], Message::Assistant { calls, .. } if calls.len() == 32));
    assert_eq!(tool_results(&request).len(), 32);
    assert_eq!(mentions(&request, "You made 2000 calls at once. Only the first 32 were run."), 1);
}

#[tokio::test]
async fn an_empty_reply_is_asked_for_again_and_then_is_an_error() {
    let said = Reply {
        text: "On it.".into(),
        calls: vec![ToolCall { name: "echo".into(), ..ToolCall::default() }],
        ..Reply::default()
    };
    let model = ScriptedModel::new().say("").say("Hi.").say("").say(" ").reply(said).say("");
    let mut client = Server::start(app(&model).tool(echo())).await.session().await;
    client.say(json!({"message": "one"})).await;
    let end = client.turn(json!({"message": "two"})).await;
    assert_eq!(
        end["error"],
        json!({"code": "MODEL_ERROR", "message": "The model gave an empty reply, also when it was asked again."})
    );
    // An agent that has spoken before its last tool call may have nothing to add.
    client.say(json!({"message": "three"})).await;
    assert_eq!(client.stored().await[..3], ["one", "Hi.", "two"]);
    assert_eq!(model.requests().len(), 6);
}

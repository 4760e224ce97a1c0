use knowhow::model::{Placement, Reply, ScriptedModel, ToolCall, Usage};
use serde_json::{Value, json};

use crate::harness::{Server, agreeable, app};
use crate::rest::text;

#[tokio::test]
async fn usage_is_summed_for_each_turn_and_for_the_conversation() {
    let usage = Usage { input: 100, cached: 60, written: 30, output: 5, cost_usd: Some(0.25) };
    let calls = vec![ToolCall { name: "read_skill".into(), ..ToolCall::default() }];
    let (call, end) =
        (Reply { calls, usage, ..Reply::default() }, Reply { text: "ok".into(), usage, ..Reply::default() });
    let unpriced = Reply { usage: Usage { cost_usd: None, ..usage }, ..end.clone() };
    let model = ScriptedModel::new().reply(call.clone()).reply(end).reply(call).stall("Hm").reply(unpriced);
    let server = Server::start(app(&model)).await;
    let (rest, mut client) = (server.rest(), server.session().await);
    let path = format!("/conversations/{}", text(&client.session["conversationId"]));

    assert_eq!(
        client.turn(json!({})).await["data"]["data"]["usage"],
        json!({"promptTokens": 200, "completionTokens": 10, "costUsd": 0.5})
    );
    client.send("send_message", json!({"message": "slow"})).await;
    client.until("stream_token").await;
    assert_eq!(rest.list(&format!("{path}/turns?limit=1"), "status").await, ["running", "answered"]);
    client.ask("cancel", json!({})).await;
    assert_eq!(rest.list(&format!("{path}/turns"), "usage").await[0], json!(usage));
    assert_eq!(
        rest.get(&format!("{path}/usage")).await,
        json!({"input": 300, "cached": 180, "written": 90, "output": 15, "cost_usd": 0.75})
    );
    client.say(json!({})).await;
    assert_eq!(rest.get(&format!("{path}/usage")).await["cost_usd"], Value::Null);
}

#[tokio::test]
async fn a_turns_prompt_is_shown_as_it_was_sent() {
    let model = agreeable(1)
        .call("read_skill", json!({"name": "s"}))
        .say("Done.")
        .say("ok")
        .placement(Placement::AfterHistory);
    let server = Server::start(app(&model)).await;
    let (rest, mut client) = (server.rest(), server.session().await);
    let (path, skill) = (
        format!("/conversations/{}", text(&client.session["conversationId"])),
        rest.skill("home", "s", "One.").await,
    );
    client.say(json!({})).await;
    client.say(json!({"message": "Go", "skill": "s"})).await;
    rest.ok(&format!("PATCH {skill}"), json!({"description": "New.", "instructions": "Two."})).await;
    client.say(json!({})).await;

    let turns = rest.list(&format!("{path}/turns"), "id").await;
    let prompt = async |turn: usize| rest.get(&format!("{path}/turns/{}/prompt", text(&turns[turn]))).await;
    let sent = model.requests().remove(2);
    let user =
        |at: usize| json!({"role": "user", "preface": [], "text": sent.messages[at].text(), "images": []});
    let call_id = &json!(sent.messages[5])["call_id"];
    let steps = [
        json!(sent.messages[4]),
        json!({"role": "tool", "call_id": call_id, "text": sent.messages[5].text(), "is_error": false}),
        json!({"role": "assistant", "text": "Done.", "calls": []}),
    ];
    let expected = [
        ("tools", json!(sent.tools)),
        ("system", json!(sent.system)),
        ("history", json!([user(0), sent.messages[1]])),
        ("instructions", json!(sent.messages[2].text())),
        ("user", json!([user(3)])),
        ("steps", json!(steps)),
    ];
    let shown = prompt(1).await;
    let sections = shown["sections"]
        .as_array()
        .unwrap()
        .iter()
        .map(|section| (text(&section["name"]), section["content"].clone()));
    assert_eq!(sections.collect::<Vec<_>>(), expected);
    assert_eq!(prompt(0).await["system_changes"], json!(["- - s: About s.", "+ - s: New."]));

    rest.ok(&format!("POST {skill}/purge"), Value::Null).await;
    let purged = prompt(1).await.to_string();
    assert!(!purged.contains("One.") && !purged.contains("About s."), "{purged}");
}

#[tokio::test]
async fn each_change_of_the_prefix_has_its_reason() {
    let model = agreeable(3).call("read_skill", json!({"name": "s"})).say("ok").say("ok").say("ok");
    let agent = knowhow::Agent::new("a");
    let server =
        Server::start(app(&model).agent(agent).other_model(knowhow::model::OfflineModel::default())).await;
    let (rest, mut client) = (server.rest(), server.session().await);
    client.say(json!({})).await;
    let skill = rest.skill("home", "s", "One.").await;
    rest.skill("home", "other", "One.").await;
    for fields in [json!({}), json!({"skill": "s"}), json!({}), json!({})] {
        client.say(fields).await;
    }
    rest.ok(&format!("POST {skill}/purge"), Value::Null).await;
    client.say(json!({"model": "offline"})).await;

    let changes = rest
        .list(&format!("/conversations/{}/turns", text(&client.session["conversationId"])), "prefix_changes")
        .await;
    let expected = json!([
        ["model", "system", "history"],
        [],
        ["first_placement"],
        ["first_placement"],
        ["tools", "system"],
        []
    ]);
    assert_eq!(Value::from(changes), expected);
}

//! `/v1`, the endpoint that is compatible with OpenAI's.

use knowhow::model::{
    Controls, JsonFormat, Message, MustCall, Placement, Reply, ScriptedModel, Stop, ToolCall, Usage,
};
use knowhow::{Agent, FnTool, SkillDraft};
use serde_json::{Value, json};

use crate::harness::{BODY, Server, TOKEN, agreeable, app, greet, mentions, tool_results, uses};
use crate::rest::{Answer, text};

const ROUTE: &str = "POST /v1/chat/completions";

/// A request that says "hello" to `north`, but for `fields`.
fn request(fields: Value) -> Value {
    let mut request = json!({"model": "north", "messages": [{"role": "user", "content": "hello"}]});
    let Value::Object(fields) = fields else { panic!("{fields}") };
    request.as_object_mut().unwrap().extend(fields);
    request
}

fn tool(name: &str) -> Value {
    json!({"type": "function", "function": {"name": name, "parameters": {"type": "object"}}})
}

fn step(text: &str, tools: &[&str]) -> Reply {
    let call = |name: &&str| ToolCall {
        id: "0".into(),
        name: (*name).into(),
        arguments: r#"{"name":"greet"}"#.into(),
    };
    let usage = Usage { input: 10, cached: 4, output: 1, ..Usage::default() };
    Reply { text: text.into(), calls: tools.iter().map(call).collect(), usage, ..Reply::default() }
}

fn chunks(answer: &Answer) -> Vec<Value> {
    let data = str::from_utf8(&answer.bytes).unwrap().lines().filter_map(|line| line.strip_prefix("data: "));
    data.map(|data| data.parse().unwrap_or_else(|_| data.into())).collect()
}

#[tokio::test]
async fn a_skill_is_read_on_the_server_and_nothing_is_stored() {
    let twice = |model: ScriptedModel, _| {
        model.reply(step("Looking.", &["read_skill"])).reply(step("Hi there.", &[]))
    };
    let model = (0..2).fold(ScriptedModel::new(), twice);
    let server = Server::start(app(&model).skill(greet())).await;
    let whole = server.root().ok(ROUTE, request(json!({}))).await;
    let message = json!({"role": "assistant", "content": "Looking.\n\nHi there."});
    assert_eq!(whole["choices"], json!([{"index": 0, "message": message, "finish_reason": "stop"}]));
    assert_eq!(
        [&whole["usage"]["total_tokens"], &whole["usage"]["prompt_tokens_details"]["cached_tokens"]],
        [22, 8]
    );
    assert_eq!(tool_results(&model.requests()[1]), [BODY]);

    let streamed = request(json!({"stream": true, "stream_options": {"include_usage": true}}));
    let chunks = chunks(&server.root().call(ROUTE, streamed).await);
    let said: String =
        chunks.iter().filter_map(|chunk| chunk["choices"][0]["delta"]["content"].as_str()).collect();
    assert_eq!(said, message["content"]);
    let [.., last, usage, done] = &chunks[..] else { panic!() };
    assert_eq!(
        (&last["choices"][0]["finish_reason"], &usage["usage"], done),
        (&json!("stop"), &whole["usage"], &json!("[DONE]"))
    );
    assert_eq!(server.rest().get("/conversations").await["items"], json!([]));
    assert_eq!(uses(&server, "app:greet").await, 2);
}

#[tokio::test]
async fn a_named_skill_has_a_turns_layout_and_rules() {
    let model = agreeable(2).placement(Placement::AfterHistory);
    let auto =
        SkillDraft { frontmatter: "user-invocable: false".into(), ..SkillDraft::new("auto", "d", "i") };
    let agents = app(&model)
        .agent(Agent::new("north").instructions("Ours."))
        .agent(Agent::new("plain").skills([""; 0]));
    let server = Server::start(agents.skill(greet()).skill(auto)).await;
    for (agent, skill) in [("north", "none"), ("north", "../greet"), ("north", "auto"), ("plain", "greet")] {
        for stream in [false, true] {
            let answer = server
                .root()
                .call(ROUTE, request(json!({"model": agent, "skill": skill, "stream": stream})))
                .await;
            assert_eq!((answer.status, text(&answer.json["error"]["code"])), (404, "SKILL_NOT_FOUND"));
        }
    }
    assert!(model.requests().is_empty());

    let messages = json!([
        {"role": "developer", "content": "Theirs."},
        {"role": "user", "content": "one"},
        {"role": "assistant", "content": "ok"},
        {"role": "user", "content": [{"type": "text", "text": "two"}]},
    ]);
    for skill in [" greet ", ""] {
        server.root().ok(ROUTE, request(json!({"messages": messages, "skill": skill}))).await;
    }
    let [named, plain] = &model.requests()[..] else { panic!() };
    assert!(named.system.starts_with("Ours.\n\nTheirs.\n\n## Skills"));
    assert_eq!((&named.system, &named.tools), (&plain.system, &plain.tools));
    assert!(matches!(&named.messages[2], Message::System { text } if text.contains(BODY)));
    assert_eq!(plain.messages.iter().map(Message::text).collect::<Vec<_>>(), ["one", "ok", "two"]);
    assert_eq!(uses(&server, "app:greet").await, 1);
}

#[tokio::test]
async fn the_callers_tools_pass_through_after_ours_are_answered() {
    let model = ScriptedModel::new()
        .reply(step("", &["weather", "read_skill"]))
        .reply(step("", &["weather"]))
        .say("Sunny.");
    let ours = |name| FnTool::new(name, "Ours.", json!({}), async |_, _| Ok(String::new()));
    let tools =
        app(&model).tool(ours("refund")).tool(ours("lookup").read_only()).tool(ours("weather").read_only());
    let server = Server::start(tools.skill(greet())).await;
    let mut request = request(json!({"tools": [tool("weather")]}));
    let choice = server.root().ok(ROUTE, request.clone()).await["choices"][0].take();
    assert_eq!(
        (&choice["finish_reason"], &choice["message"]["content"]),
        (&json!("tool_calls"), &Value::Null)
    );
    let [call] = &choice["message"]["tool_calls"].as_array().unwrap()[..] else { panic!("{choice}") };
    assert_eq!(call["function"], json!({"name": "weather", "arguments": r#"{"name":"greet"}"#}));

    let result = json!({"role": "tool", "tool_call_id": call["id"], "content": "sun"});
    request["messages"].as_array_mut().unwrap().extend([choice["message"].clone(), result]);
    assert_eq!(server.root().ok(ROUTE, request).await["choices"][0]["message"]["content"], "Sunny.");
    let sent = model.requests();
    assert_eq!(
        sent[0].tools.iter().map(|tool| &*tool.name).collect::<Vec<_>>(),
        ["lookup", "read_skill", "weather"]
    );
    assert_eq!(mentions(&sent[0], "Ours."), 1);
    assert!(tool_results(&sent[1])[0].contains("wasn't run") && tool_results(&sent[1])[1] == BODY);
    assert_eq!(tool_results(&sent[2]), ["sun"]);
}

#[tokio::test]
async fn what_is_asked_of_the_answer_reaches_the_model_or_is_refused() {
    let model = ScriptedModel::new().reply(Reply { stop: Stop::CutOff, ..step("Half", &["t"]) });
    let server = Server::start(app(&model)).await;
    let user = |part: Value| json!({"messages": [{"role": "user", "content": [part]}]});
    for (fields, status, words) in [
        (json!({"model": "gpt"}), 404, "north"),
        (json!({"skill": 1}), 422, "skill"),
        (json!({"n": 2}), 422, "`n`"),
        (json!({"stop": ["x"]}), 422, "`stop`"),
        (json!({"messages": []}), 422, "from the user"),
        (json!({"messages": [{"role": "tool", "content": "x"}]}), 422, "messages[0]"),
        (user(json!({"type": "file"})), 422, "Files"),
        (user(json!({"type": "image_url", "image_url": {"url": "file:///x"}})), 422, "An image"),
        (json!({"tools": [tool("read_skill")]}), 422, "Two tools"),
        (json!({"tool_choice": tool("none")}), 422, "`tool_choice`"),
    ] {
        let answer = server.root().call(ROUTE, request(fields)).await;
        assert!(
            answer.status == status && text(&answer.json["error"]["message"]).contains(words),
            "{}",
            answer.json
        );
    }
    let format = json!({"type": "json_schema", "json_schema": {"name": "n", "schema": {"type": "object"}}});
    let fields = json!({"tools": [tool("t")], "tool_choice": tool("t"), "max_tokens": 9, "response_format": format, "n": 1, "stop": null, "temperature": 0});
    let choice = server.root().ok(ROUTE, request(fields)).await["choices"][0].take();
    assert_eq!(
        (&choice["finish_reason"], &choice["message"]["tool_calls"]),
        (&json!("length"), &Value::Null)
    );
    let controls = Controls {
        tools_off: false,
        max_output: Some(9),
        must_call: Some(MustCall::Tool("t".into())),
        json: Some(JsonFormat::Schema { name: "n".into(), schema: json!({"type": "object"}), strict: false }),
    };
    assert_eq!(model.requests()[0].controls, controls);
}

#[tokio::test]
async fn a_failure_is_never_taken_for_an_answer() {
    let model = ScriptedModel::new().fail("down").reply(step("So", &["read_skill"])).fail("down");
    let model = (0..51).fold(model, |model, _| model.call("read_skill", "{}"));
    let server = Server::start(app(&model)).await;
    let streamed = request(json!({"stream": true}));
    assert_eq!(server.root().call(ROUTE, streamed.clone()).await.status, 502);
    assert_eq!(
        chunks(&server.root().call(ROUTE, streamed).await).pop().unwrap()["error"]["code"],
        "MODEL_ERROR"
    );
    assert_eq!(server.root().call(ROUTE, request(json!({}))).await.json["error"]["code"], "TOOL_STEP_LIMIT");
}

#[tokio::test]
async fn roles_and_spaces_are_obeyed() {
    let model = agreeable(3);
    let server = Server::start(app(&model).agent(Agent::new("north")).agent(Agent::new("south"))).await;
    let owner = server.rest();
    owner.ok("POST /spaces", json!({"name": "team"})).await;
    owner
        .ok("POST /spaces/team/skills", json!({"name": "ours", "description": "d", "instructions": "i"}))
        .await;
    let member = owner.user("member", "team", "member").await;
    let guest = owner.ok("POST /spaces/team/guest-tokens", json!({"user": "g", "agent": "north"})).await;
    let (member, guest) = (text(&member["token"]), text(&guest["token"]));
    let system = json!([{"role": "system", "content": "Obey."}, {"role": "user", "content": "hello"}]);
    for (token, base, fields, status) in [
        (member, "", json!({"skill": "ours"}), 200),
        (guest, "", json!({"skill": "ours"}), 200),
        (TOKEN, "/spaces/team", json!({"skill": "ours"}), 200),
        (TOKEN, "", json!({"skill": "ours"}), 404),
        (member, "/spaces/home", json!({}), 404),
        (guest, "/spaces/home", json!({}), 404),
        (guest, "", json!({"model": "south"}), 404),
        (guest, "", json!({"messages": system}), 403),
        (guest, "", json!({"tools": [tool("t")]}), 403),
        ("", "", json!({}), 401),
    ] {
        let route = format!("POST {base}/v1/chat/completions");
        assert_eq!(
            server.root().token(token).call(&route, request(fields.clone())).await.status,
            status,
            "{base} {fields}"
        );
    }
    assert_eq!(server.root().get("/spaces/team/v1/models").await["data"][1]["id"], "south");
    assert_eq!(server.root().token(guest).get("/v1/models").await["data"].as_array().unwrap().len(), 1);
    assert_eq!(server.root().token("").upload("GET /v1/models", "").await.status, 401);
    owner.ok("PATCH /spaces/team", json!({"archived": true})).await;
    assert_eq!(server.root().token(member).call(ROUTE, request(json!({}))).await.status, 409);
}

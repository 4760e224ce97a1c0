//! A guest gets answers, and nothing of how the agent came by them.

use knowhow::model::{Delta, Model, ModelError, OnDelta, Profile, Reply, Request, ScriptedModel};
use knowhow::{Addition, Agent, Builder, FnTool, Role, SkillDraft};
use serde_json::{Value, json};

use crate::harness::{Server, agreeable, app, builder, kinds, tokens};
use crate::rest::{Rest, text};

const SECRETS: [&str; 4] = ["SKILL-TEXT", "TOOL-ARGUMENT", "TOOL-RESULT", "REASONING"];

/// Thinks aloud before each step of its script.
struct Thinker(ScriptedModel);

#[knowhow::async_trait]
impl Model for Thinker {
    fn profile(&self) -> &Profile {
        self.0.profile()
    }

    async fn complete(&self, request: &Request, on_delta: OnDelta<'_>) -> Result<Reply, ModelError> {
        on_delta(Delta::Reasoning("REASONING"));
        self.0.complete(request, on_delta).await
    }
}

fn tool(name: &str) -> FnTool {
    FnTool::new(name, "", json!({}), async |_, turn| {
        turn.output.progress("TOOL-RESULT so far");
        Ok(format!("TOOL-RESULT for a {:?}", turn.role))
    })
}

fn shop(turns: usize) -> Builder {
    let turn = |model: ScriptedModel, _| {
        let call = knowhow::model::ToolCall {
            id: String::new(),
            name: "read_skill".into(),
            arguments: json!({"name": "refunds"}).to_string(),
        };
        model
            .reply(Reply { text: "One moment.".into(), calls: vec![call], ..Reply::default() })
            .call("orders", json!({"key": "TOOL-ARGUMENT"}))
            .say("Refunded.")
    };
    builder()
        .model(Thinker((0..turns).fold(ScriptedModel::new(), turn)))
        .agent(Agent::new("shop").tool(tool("orders").read_only()).guest_tools(["orders"]))
        .skill(SkillDraft::new("refunds", "Refunds.", "SKILL-TEXT"))
}

async fn guest_token(server: &Server) -> String {
    text(&server.rest().ok("POST /spaces/home/guest-tokens", json!({"user": "g"})).await["token"]).to_owned()
}

/// All that a caller is sent by every route that carries a turn.
async fn everything(server: &Server, token: &str) -> Vec<(String, String)> {
    let mut socket = server.connect_as(token).await.unwrap();
    socket.open(json!({})).await;
    socket.send("send_message", json!({"message": "m"})).await;
    let mut seen = vec![("/ws".to_owned(), json!(socket.rest().await).to_string())];
    let (root, id): (Rest, _) = (server.root().token(token), text(&socket.session["conversationId"]));
    let messages = json!([{"role": "user", "content": "m"}]);
    for (route, body) in [
        (format!("POST /api/conversations/{id}/turns"), json!({"message": "m", "stream": true})),
        (format!("POST /chat/{id}/turns"), json!({"message": "m"})),
        ("POST /v1/chat/completions".into(), json!({"model": "shop", "stream": true, "messages": messages})),
        (format!("GET /api/conversations/{id}/export"), Value::Null),
        (format!("GET /api/conversations/{id}/messages"), Value::Null),
        (format!("GET /chat/{id}"), Value::Null),
    ] {
        let answer = root.call(&route, body).await;
        seen.push((route, String::from_utf8(answer.bytes).unwrap()));
    }
    seen
}

#[tokio::test]
async fn no_route_shows_a_guest_more_than_the_answer() {
    let server = Server::start(shop(8)).await;
    for (route, sent) in everything(&server, &guest_token(&server).await).await {
        assert!(sent.contains("Refunded."), "{route}: {sent}");
        assert_eq!(SECRETS.iter().find(|secret| sent.contains(**secret)), None, "{route}");
    }
    let to_the_owner = json!(everything(&server, crate::harness::TOKEN).await).to_string();
    assert!(SECRETS.iter().all(|secret| to_the_owner.contains(secret)));
}

#[tokio::test]
async fn a_guests_stream_reads_as_the_stored_answer() {
    let server = Server::start(shop(1)).await;
    let mut guest = server.connect_as(&guest_token(&server).await).await.unwrap();
    guest.open(json!({})).await;
    guest.send("send_message", json!({"message": "m"})).await;
    let events = guest.rest().await;
    assert_eq!(kinds(&events), ["immediate_response", "stream_token", "eventual_response"]);
    assert_eq!(tokens(&events), "One moment.\n\nRefunded.");
}

#[tokio::test]
async fn a_guest_has_only_the_tools_that_the_agent_gives_to_guests() {
    let model = agreeable(2).call("closed", "{}").call("open", "{}").say("ok");
    let context = Addition { tools: vec![std::sync::Arc::new(tool("of_context"))], ..Addition::default() };
    let agent = Agent::new("shop").tool(tool("open").read_only()).guest_tools(["open"]);
    let server =
        Server::start(app(&model).agent(agent).tool(tool("closed").read_only()).context(context)).await;
    server.session().await.say(json!({})).await;
    let mut guest = server.connect_as(&guest_token(&server).await).await.unwrap();
    guest.open(json!({})).await;
    guest.say(json!({})).await;
    guest.say(json!({})).await;

    let requests = model.requests();
    let names = |at: usize| requests[at].tools.iter().map(|tool| tool.name.as_str()).collect::<Vec<_>>();
    assert_eq!((names(0), names(1)), (vec!["closed", "of_context", "open"], vec!["open"]));
    assert_eq!(
        crate::harness::tool_results(&requests[4]),
        ["No tool \"closed\" here. Yours: open.".to_owned(), format!("TOOL-RESULT for a {:?}", Role::Guest)]
    );
}

#[tokio::test]
async fn a_misspelt_guest_tool_stops_the_start() {
    let error = builder().agent(Agent::new("shop").tool(tool("orders")).guest_tools(["order"])).build().await;
    assert_eq!(
        error.err().unwrap().to_string(),
        "Agent \"shop\": `guest_tools` names \"order\", which it doesn't have. Its tools: orders."
    );
}

#[tokio::test]
async fn a_guest_confirms_a_call_without_seeing_its_arguments() {
    let model = ScriptedModel::new().call("refund", json!({"key": "TOOL-ARGUMENT"})).say("Refunded.");
    let server =
        Server::start(app(&model).agent(Agent::new("shop").tool(tool("refund")).guest_tools(["refund"])))
            .await;
    let mut guest = server.connect_as(&guest_token(&server).await).await.unwrap();
    guest.open(json!({})).await;
    guest.send("send_message", json!({"message": "m"})).await;
    let question = guest.until("write_confirmation_required").await.pop().unwrap();
    assert_eq!(question["data"]["data"], json!({"toolId": "refund", "actionDescription": "Run refund"}));
    guest.send("confirm_tool_action", json!({"approved": true})).await;
    assert_eq!(kinds(&guest.rest().await), ["immediate_response", "stream_token", "eventual_response"]);
}

#[tokio::test]
async fn a_providers_words_do_not_reach_a_guest() {
    let model = (0..4).fold(ScriptedModel::new(), |model, _| model.fail("Bad input near SKILL-TEXT"));
    let server = Server::start(app(&model).agent(Agent::new("shop"))).await;
    let token = guest_token(&server).await;
    let mut sent = json!(everything(&server, &token).await).to_string();
    let rest = server.rest().token(&token);
    let id = rest.list("/conversations", "id").await.remove(0);
    sent += &rest.get(&format!("/conversations/{}/turns", text(&id))).await.to_string();
    assert!(sent.contains("MODEL_ERROR") && !sent.contains("SKILL-TEXT"), "{sent}");
}

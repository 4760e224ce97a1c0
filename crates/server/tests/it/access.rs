//! Every route and socket action, for every kind of caller.

use std::collections::BTreeSet;

use knowhow::model::{Blob, OfflineModel};
use serde_json::{Value, json};

use crate::harness::{Server, TOKEN};
use crate::rest::text;

const CALLERS: [&str; 7] = ["owner", "manager", "member", "guest", "outsider", "revoked", "nobody"];

const MEMBER: usize = 2;
const GUEST: usize = 3;

/// The space `team` with a skill, a token of the member's, and a conversation of one caller's.
struct World {
    server: Server,
    tokens: [String; 7],
    names: Vec<(&'static str, String)>,
}

impl World {
    async fn new(talker: usize) -> Self {
        let server = Server::start(crate::harness::builder().model(OfflineModel::default())).await;
        let owner = server.rest();
        owner.ok("POST /spaces", json!({"name": "team"})).await;
        let manager = owner.user("manager", "team", "manager").await;
        let member = owner.user("member", "team", "member").await;
        let outsider = owner.user("outsider", "home", "manager").await;
        let revoked = owner.user("revoked", "team", "manager").await;
        owner.ok(&format!("DELETE /tokens/{}", text(&revoked["id"])), Value::Null).await;
        let guest = owner.ok("POST /spaces/team/guest-tokens", json!({"user": "member"})).await;
        let link = owner.ok("POST /spaces/team/share-links", json!({})).await;
        let files = json!([{"path": "a.md", "text": "A"}]);
        let skill = owner
            .ok(
                "POST /spaces/team/skills",
                json!({"name": "s", "description": "d", "instructions": "i", "files": files}),
            )
            .await;
        owner.ok("POST /spaces/team/domains", json!({"domain": "example.com"})).await;
        let secrets = format!("POST /spaces/team/skills/{}/secrets", text(&skill["skill"]));
        owner.ok(&secrets, json!({"name": "KEY", "value": "12345678"})).await;
        let token = text(&if talker == GUEST { &guest } else { &member }["token"]);
        let mut socket = server.connect_as(token).await.unwrap();
        socket.open(json!({})).await;
        let image = Blob::new("image/png", [0; 3]);
        let turns = format!("POST /conversations/{}/turns", text(&socket.session["conversationId"]));
        let answer = owner
            .token(token)
            .ok(&turns, json!({"message": "m", "files": [{"name": "a.md", "url": image.data_url()}]}))
            .await;

        let names = [
            ("{space}", &json!("team")),
            ("{user}", &json!("member")),
            ("/skills/{id}", &json!(format!("/skills/{}", text(&skill["skill"])))),
            ("{link}", &link["id"]),
            ("{domain}", &json!("example.com")),
            ("/secrets/{name}", &json!("/secrets/KEY")),
            ("/packages/{name}", &json!("/packages/s")),
            ("{agent}", &json!("north")),
            ("/pins/{id}", &json!(format!("/pins/{}", text(&skill["skill"])))),
            ("{path}", &json!("a.md")),
            ("/tokens/{id}", &json!(format!("/tokens/{}", text(&member["id"])))),
            ("{id}", &socket.session["conversationId"]),
            ("{digest}", &json!(image.digest)),
            ("{turn}", &answer["turn_id"]),
            ("{session}", &socket.session["sessionId"]),
        ];
        let names = names.map(|(name, value)| (name, text(value).to_owned())).to_vec();
        let [manager, member, guest, outsider, revoked] =
            [manager, member, guest, outsider, revoked].map(|t| text(&t["token"]).to_owned());
        Self {
            server,
            tokens: [TOKEN.into(), manager, member, guest, outsider, revoked, String::new()],
            names,
        }
    }

    fn fill(&self, template: &str) -> String {
        self.names.iter().fold(template.to_owned(), |text, (name, value)| text.replace(name, value))
    }
}

/// The status for the owner, a manager, a member, a guest and an outsider, where the conversation is the `talker`'s.
fn routes(talker: usize) -> Vec<(&'static str, Value, [u16; 5])> {
    let none = || Value::Null;
    let everyone = |status| [status; 5];
    let owners = |status| [status, 403, 403, 403, 403];
    let managers = |status| [status, status, 403, 403, 404];
    let members = |status| [status, status, status, 403, 404];
    let its_user = |status| std::array::from_fn(|at| if at == talker { status } else { 404 });
    let its_member = |status| its_user(if talker == GUEST { 403 } else { status });
    vec![
        ("GET /spaces/{space}/skills", none(), [200, 200, 200, 200, 404]),
        (
            "POST /spaces/{space}/skills",
            json!({"name": "n", "description": "d", "instructions": "i"}),
            managers(201),
        ),
        ("GET /skills/{id}", none(), members(200)),
        ("GET /skills/{id}?revision=1", none(), managers(200)),
        ("PATCH /skills/{id}", json!({"description": "e"}), managers(200)),
        ("DELETE /skills/{id}", none(), managers(204)),
        ("GET /skills/{id}/files", none(), members(200)),
        ("GET /skills/{id}/files/{path}", none(), members(200)),
        ("GET /skills/{id}/revisions", none(), managers(200)),
        ("GET /skills/{id}/diff", none(), managers(200)),
        ("POST /skills/{id}/restore", json!({"revision": 1}), managers(200)),
        ("POST /skills/{id}/purge", none(), managers(204)),
        ("GET /skills/{id}/export", none(), members(200)),
        ("GET /spaces/{space}/skills?deleted=true", none(), managers(200)),
        ("POST /spaces/{space}/import?name=n", json!("Some instructions."), managers(200)),
        ("GET /spaces/{space}/export", none(), members(200)),
        ("GET /spaces/{space}/unused-skills", none(), managers(200)),
        ("GET /spaces/{space}/share-links", none(), managers(200)),
        ("POST /spaces/{space}/share-links", json!({}), managers(201)),
        ("DELETE /spaces/{space}/share-links/{link}", none(), managers(204)),
        ("GET /sandbox", none(), [200, 200, 200, 403, 200]),
        ("GET /spaces/{space}/domains", none(), members(200)),
        ("POST /spaces/{space}/domains", json!({"domain": "example.org"}), managers(200)),
        ("DELETE /spaces/{space}/domains/{domain}", none(), managers(204)),
        ("GET /spaces/{space}/skills/{id}/needs", none(), members(200)),
        ("GET /spaces/{space}/skills/{id}/secrets", none(), members(200)),
        (
            "POST /spaces/{space}/skills/{id}/secrets",
            json!({"name": "K", "value": "12345678"}),
            managers(204),
        ),
        ("DELETE /spaces/{space}/skills/{id}/secrets/{name}", none(), managers(204)),
        ("GET /spaces/{space}/packages", none(), members(200)),
        ("GET /spaces/{space}/packages/{name}", none(), members(200)),
        ("GET /spaces/{space}/agents/{agent}/prompt", none(), members(200)),
        ("GET /spaces/{space}/agents/{agent}/reading?name=s", none(), members(200)),
        ("GET /spaces/{space}/search?query=d", none(), [200, 200, 200, 200, 404]),
        ("POST /spaces/{space}/search", json!({"query": "d"}), [200, 200, 200, 200, 404]),
        ("GET /spaces/{space}/search/status", none(), members(200)),
        ("POST /spaces/{space}/trials", json!({"query": "d"}), members(200)),
        ("POST /spaces/{space}/look-alikes", json!({"description": "d"}), members(200)),
        ("GET /spaces/{space}/budget", none(), members(200)),
        ("GET /spaces/{space}/skill-stats", none(), members(200)),
        ("GET /spaces/{space}/skills/{id}/use", none(), members(200)),
        ("PUT /spaces/{space}/skills/{id}/enabled", json!({"enabled": true}), managers(200)),
        ("PUT /spaces/{space}/pins/{id}", json!({"pinned": true}), managers(204)),
        ("GET /conversations/{id}/turns/{turn}/trace", none(), its_member(200)),
        ("GET /conversations/{id}/turns/{turn}/why?skill=s", none(), its_member(200)),
        ("GET /spaces", none(), everyone(200)),
        ("POST /spaces", json!({"name": "n"}), owners(201)),
        ("GET /spaces/{space}", none(), [200, 200, 200, 200, 404]),
        ("PATCH /spaces/{space}", json!({"archived": true}), managers(200)),
        ("GET /spaces/{space}/members", none(), members(200)),
        ("PUT /spaces/{space}/members/{user}", json!({"role": "manager"}), managers(200)),
        ("DELETE /spaces/{space}/members/{user}", none(), managers(204)),
        ("GET /me", none(), everyone(200)),
        ("GET /users", none(), owners(200)),
        ("POST /users", json!({"name": "n"}), owners(201)),
        ("DELETE /users/{user}", none(), owners(204)),
        ("GET /tokens", none(), everyone(200)),
        ("POST /tokens", json!({}), [201, 201, 201, 403, 201]),
        ("POST /tokens", json!({"user": "owner"}), owners(201)),
        ("POST /spaces/{space}/guest-tokens", json!({"user": "g"}), managers(201)),
        ("DELETE /tokens/{id}", none(), [204, 404, 204, 404, 404]),
        ("GET /agents", none(), everyone(200)),
        ("GET /conversations", none(), everyone(200)),
        ("POST /conversations", json!({"space": "team"}), [201, 201, 201, 201, 404]),
        ("GET /conversations/{id}", none(), its_user(200)),
        ("PATCH /conversations/{id}", json!({"title": "t"}), its_user(200)),
        ("DELETE /conversations/{id}", none(), its_user(204)),
        ("GET /conversations/{id}/messages", none(), its_user(200)),
        ("GET /conversations/{id}/export", none(), its_user(200)),
        ("POST /conversations/{id}/attachments?name=a", none(), its_user(201)),
        ("GET /conversations/{id}/files/{path}", none(), its_user(200)),
        ("GET /conversations/{id}/attachments/{digest}", none(), its_user(200)),
        ("POST /conversations/{id}/turns", json!({"message": "m"}), its_user(200)),
        ("GET /conversations/{id}/turns", none(), its_user(200)),
        ("GET /conversations/{id}/turns/{turn}/prompt", none(), its_member(200)),
        ("GET /conversations/{id}/usage", none(), its_user(200)),
        ("GET /conversations/{id}/events", none(), its_user(204)),
        ("POST /conversations/{id}/confirm", json!({"approved": true}), its_user(409)),
        ("POST /conversations/{id}/cancel", none(), its_user(204)),
    ]
}

#[test]
fn the_table_has_every_route() {
    let mut documented = BTreeSet::new();
    for (path, methods) in knowhow_server::openapi()["paths"].as_object().unwrap() {
        documented.extend(
            methods
                .as_object()
                .unwrap()
                .keys()
                .map(|method| format!("{} {}", method.to_uppercase(), &path[4..])),
        );
    }
    assert_eq!(
        routes(MEMBER)
            .iter()
            .map(|(route, ..)| route.split('?').next().unwrap().to_owned())
            .collect::<BTreeSet<_>>(),
        documented
    );
}

#[tokio::test]
async fn every_route_for_every_caller() {
    let of_guests = routes(GUEST).into_iter().filter(|(route, ..)| route.contains("/conversations/{id}"));
    let of_members = routes(MEMBER).into_iter().map(|row| (MEMBER, row));
    for (talker, (route, body, statuses)) in of_members.chain(of_guests.map(|row| (GUEST, row))) {
        let mut world = World::new(talker).await;
        for (at, expected) in statuses.into_iter().chain([401, 401]).enumerate() {
            let status = world
                .server
                .rest()
                .token(&world.tokens[at])
                .call(&world.fill(route), body.clone())
                .await
                .status;
            assert_eq!(status, expected, "{route} as {}", CALLERS[at]);
            if status < 300 && !route.starts_with("GET") {
                world = World::new(talker).await;
            }
        }
    }
}

#[tokio::test]
async fn every_socket_action_for_every_caller() {
    for talker in [MEMBER, GUEST] {
        check_socket_actions(talker).await;
    }
}

async fn check_socket_actions(talker: usize) {
    let world = World::new(talker).await;
    let its_user = |refusal| std::array::from_fn(|at| if at == talker { "ok" } else { refusal });
    let session = json!({"sessionId": "{session}", "message": "m", "approved": true});
    for (action, fields, outcomes) in [
        (
            "create_conversation_session",
            json!({"metadata": {"space": "team"}}),
            ["ok", "ok", "ok", "ok", "SPACE_NOT_FOUND"],
        ),
        (
            "create_conversation_session",
            json!({"conversationId": "{id}"}),
            its_user("CONVERSATION_NOT_FOUND"),
        ),
        ("get_session", session.clone(), its_user("SESSION_NOT_FOUND")),
        ("get_conversation_messages", session.clone(), its_user("SESSION_NOT_FOUND")),
        ("send_message", session.clone(), its_user("SESSION_NOT_FOUND")),
        ("list_conversations", json!({}), its_user("[]")),
        ("ping", json!({}), ["ok"; 5]),
    ] {
        for (at, expected) in outcomes.into_iter().enumerate() {
            let mut client = world.server.connect_as(&world.tokens[at]).await.unwrap();
            let event = client.ask(action, world.fill(&fields.to_string()).parse().unwrap()).await;
            let outcome = if event["data"]["conversations"] == json!([]) { "[]" } else { "ok" };
            assert_eq!(
                event["error"]["code"].as_str().unwrap_or(outcome),
                expected,
                "{action} as {}",
                CALLERS[at]
            );
        }
    }
    for token in &world.tokens[5..] {
        assert_eq!(world.server.connect_as(token).await.err(), Some(401));
    }
}

#[tokio::test]
async fn only_its_user_can_confirm_or_cancel_a_turn() {
    let model = knowhow::model::ScriptedModel::new().call("t", "").stall("Hm");
    let tool = knowhow::FnTool::new("t", "", json!({}), async |_, _| Ok(String::new()));
    let server = Server::start(crate::harness::app(&model).tool(tool)).await;
    let mut tokens = vec![
        json!({"token": TOKEN}),
        server.rest().ok("POST /spaces/home/guest-tokens", json!({"user": "a"})).await,
    ];
    for (name, role) in [("a", "member"), ("b", "manager"), ("c", "member")] {
        tokens.push(server.rest().user(name, "home", role).await);
    }
    let mut member = server.connect_as(text(&tokens.remove(2)["token"])).await.unwrap();
    member.open(json!({})).await;
    member.send("send_message", json!({"requestId": "r", "message": "go"})).await;
    member.until("stream_chunk").await;

    for token in tokens {
        let mut other = server.connect_as(text(&token["token"])).await.unwrap();
        other.session = member.session.clone();
        other.send("cancel", json!({"requestId": "r"})).await;
        assert_eq!(
            other.ask("confirm_tool_action", json!({"approved": true})).await["error"]["code"],
            "NO_PENDING_CONFIRMATION"
        );
    }
    assert_eq!(member.ask("confirm_tool_action", json!({"approved": true})).await["status"], 200);
    member.until("stream_token").await;
    assert_eq!(member.ask("cancel", json!({})).await["type"], "cancelled");
}

#[tokio::test]
async fn only_the_health_check_is_served_without_a_token() {
    let server = World::new(MEMBER).await.server;
    for (path, status) in [
        ("healthz", 200),
        ("openapi.json", 401),
        ("api/nothing", 401),
        (&format!("api/me?token={TOKEN}"), 401),
    ] {
        assert_eq!(
            server.root().token("").upload(&format!("GET /{path}"), "").await.status,
            status,
            "{path}"
        );
    }
}

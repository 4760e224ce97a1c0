use std::time::Duration;

use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use knowhow::Agent;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::harness::{PATIENCE, Server, agreeable, app, code};
use crate::rest::text;

#[tokio::test]
async fn revoking_a_token_or_a_membership_reaches_an_open_socket() {
    let server = Server::start(app(&agreeable(1))).await;
    let (owner, token) = (server.rest(), server.rest().user("dev", "home", "member").await);
    let dev = owner.token(text(&token["token"]));
    let mut client = server.connect_as(text(&token["token"])).await.unwrap();
    client.open(json!({})).await;
    client.say(json!({})).await;
    assert_eq!(dev.list("/tokens", "id").await, [token["id"].clone()]);
    assert!(!owner.get("/tokens").await.to_string().contains(text(&token["token"])));

    owner.ok("DELETE /spaces/home/members/dev", Value::Null).await;
    assert_eq!(code(&client.turn(json!({})).await), "SESSION_NOT_FOUND");
    assert!(dev.list("/conversations", "id").await.is_empty());
    dev.call("POST /conversations", json!({})).await.refused(404, "SPACE_NOT_FOUND", "in no space");

    owner.ok(&format!("DELETE /tokens/{}", text(&token["id"])), Value::Null).await;
    assert_eq!(code(&client.ask("list_conversations", json!({})).await), "UNAUTHORIZED");
}

#[tokio::test]
async fn a_users_own_space_is_the_first_that_they_were_added_to() {
    let owner = Server::start(app(&agreeable(0))).await;
    let rest = owner.rest();
    rest.ok("POST /spaces", json!({"name": "zeta"})).await;
    let dev = rest.token(text(&rest.user("dev", "zeta", "member").await["token"]));
    rest.ok("PUT /spaces/home/members/dev", json!({"role": "member"})).await;
    rest.ok("PUT /spaces/zeta/members/dev", json!({"role": "manager"})).await;
    assert_eq!(dev.ok("POST /conversations", json!({})).await["space"], "zeta");
    assert_eq!(dev.list("/spaces?limit=1", "role").await, ["member", "manager"]);
    assert_eq!(rest.get("/me").await["space"], "home");
    rest.call("POST /users", json!({"name": "dev"})).await.refused(409, "NAME_TAKEN", "Choose another");
}

#[tokio::test]
async fn a_guest_has_one_space_one_agent_and_their_own_conversations() {
    let agents = app(&agreeable(1))
        .agent(Agent::new("north"))
        .agent(Agent::new("shop").skills(["a", "b", "off"]))
        .default_agent("north");
    let server = Server::start(agents).await;
    let owner = server.rest();
    owner.ok("POST /spaces", json!({"name": "store"})).await;
    for name in ["a", "internal", "b"] {
        owner.skill("store", name, "Secret.").await;
    }
    owner.ok(&format!("PATCH {}", owner.skill("store", "off", "i").await), json!({"enabled": false})).await;
    let mint = async |user: &str, agent: &str| {
        owner.ok("POST /spaces/store/guest-tokens", json!({"user": user, "agent": agent})).await
    };
    let token = mint("owner", "shop").await;
    let guest = owner.token(text(&token["token"]));

    assert_eq!(guest.list("/spaces/store/skills?limit=1", "name").await, ["a", "b"]);
    assert_eq!(
        (guest.list("/agents", "name").await, guest.list("/spaces", "name").await),
        (vec![json!("shop")], vec![json!("store")])
    );
    assert_eq!(guest.get("/me").await["owner"], false);
    let mut client = server.connect_as(text(&token["token"])).await.unwrap();
    assert_eq!(code(&client.open(json!({"agentId": "north"})).await), "AGENT_NOT_FOUND");
    assert_eq!(code(&client.open(json!({"metadata": {"space": "home"}})).await), "SPACE_NOT_FOUND");
    assert_eq!(client.open(json!({"agentId": "unknown"})).await["data"]["agentName"], "shop");
    assert_eq!(code(&client.turn(json!({"agent": "north"})).await), "AGENT_NOT_FOUND");
    client.say(json!({"skill": "a"})).await;
    let turns = format!("/conversations/{}/turns", text(&client.session["conversationId"]));
    let prompt = format!("GET {turns}/{}/prompt", text(&guest.list(&turns, "id").await[0]));
    guest.call(&prompt, Value::Null).await.refused(403, "FORBIDDEN", "only for chat");

    for (user, agent, count) in [("owner", "shop", 1), ("other", "shop", 0), ("owner", "north", 0)] {
        assert_eq!(
            owner.token(text(&mint(user, agent).await["token"])).list("/conversations", "id").await.len(),
            count
        );
    }
    let too_long =
        owner.call("POST /spaces/store/guest-tokens", json!({"user": "u", "expires_in": 86_401})).await;
    too_long.refused(422, "VALIDATION_ERROR", "86,400");
}

#[tokio::test]
async fn a_token_expires_and_cannot_renew_itself() {
    let server = Server::start(app(&agreeable(0))).await;
    let brief = async |seconds| {
        server
            .rest()
            .token(text(&server.rest().ok("POST /tokens", json!({"expires_in": seconds})).await["token"]))
    };
    brief(3600).await.call("POST /tokens", json!({})).await.refused(
        403,
        "FORBIDDEN",
        "can't make other tokens",
    );
    let brief = brief(1).await;
    let expired = async {
        while brief.call("GET /me", Value::Null).await.status != 401 {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(PATIENCE, expired).await.unwrap();
}

#[tokio::test]
async fn a_token_names_the_origins_that_may_use_it() {
    let server = Server::start(app(&agreeable(0))).await;
    let owner = server.rest();
    let token = owner
        .ok("POST /spaces/home/guest-tokens", json!({"user": "u", "origins": ["https://App.example:443/"]}))
        .await;
    let token = text(&token["token"]);
    for (token, origin, status, is_readable) in [
        (token, "https://app.example", 200, true),
        (token, "https://app.example.evil", 403, false),
        (crate::harness::TOKEN, "https://app.example", 200, false),
    ] {
        let answer = owner.token(token).header("origin", origin).call("GET /me", Value::Null).await;
        assert_eq!(
            (answer.status, answer.headers.contains_key("access-control-allow-origin")),
            (status, is_readable)
        );
        let mut request = format!("ws://{}/ws?token={token}", server.address).into_client_request().unwrap();
        request.headers_mut().insert("origin", origin.parse().unwrap());
        assert_eq!(tokio_tungstenite::connect_async(request).await.is_ok(), status == 200);
    }
    let preflight = owner
        .token("")
        .header("origin", "https://app.example")
        .header("access-control-request-method", "POST");
    assert_eq!(
        preflight.call("OPTIONS /conversations", Value::Null).await.headers["access-control-allow-origin"],
        "https://app.example"
    );
    owner.call("POST /tokens", json!({"origins": ["app.example"]})).await.refused(
        422,
        "VALIDATION_ERROR",
        "isn't an origin",
    );
}

#[tokio::test]
async fn a_host_can_authenticate_for_itself() {
    let app = app(&agreeable(0)).build().await.unwrap();
    let known = app.clone();
    let sign_in = move |mut request: Request, next: Next| {
        let (app, name) = (known.clone(), request.headers().get("x-customer").cloned());
        async move {
            if let Some(name) = name {
                request
                    .extensions_mut()
                    .insert(app.guest(name.to_str().unwrap(), "home", "north").await.unwrap());
            }
            next.run(request).await
        }
    };
    let server = Server::serve(knowhow_server::router(&app).layer(from_fn(sign_in)), app).await;
    assert_eq!(server.rest().token("").header("x-customer", "c-17").get("/me").await["name"], "c-17");
    assert_eq!(server.rest().token("").call("GET /me", Value::Null).await.status, 401);
}

#[tokio::test]
async fn a_manager_sees_their_guests_tokens_and_the_owner_can_delete_a_guest() {
    let server = Server::start(app(&agreeable(0))).await;
    let owner = server.rest();
    let manager = owner.token(text(&owner.user("backend", "home", "manager").await["token"]));
    let member = owner.token(text(&owner.user("dev", "home", "member").await["token"]));
    let guest = manager.ok("POST /spaces/home/guest-tokens", json!({"user": "c-17"})).await;
    assert_eq!(
        (manager.list("/tokens", "user").await, member.list("/tokens", "user").await),
        (vec![json!("backend"), json!("c-17")], vec![json!("dev")])
    );

    let id = text(&guest["user_id"]);
    owner.call(&format!("PUT /spaces/home/members/{id}"), json!({"role": "manager"})).await.refused(
        404,
        "USER_NOT_FOUND",
        "No user",
    );
    owner.ok(&format!("DELETE /users/{id}"), Value::Null).await;
    assert_eq!(owner.token(text(&guest["token"])).call("GET /me", Value::Null).await.status, 401);
}

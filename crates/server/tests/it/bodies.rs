//! What a request's body or a frame may cost. `e2e/production/test_limits.py` measures the memory.

use std::time::Duration;

use knowhow::Limits;
use knowhow_server::Listening;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use crate::harness::{PATIENCE, Server, TOKEN, agreeable, app, code};
use crate::operations::listening;
use crate::rest::text;

/// The routes with a body that the OpenAPI document doesn't have.
const OTHER_ROUTES: [&str; 7] = [
    "POST /spaces/{space}/v1/chat/completions",
    "POST /spaces/{space}/mcp",
    "POST /chat/{id}/turns",
    "POST /space/{space}/check",
    "POST /space/{space}/copy",
    "POST /space/{space}/settings/members",
    "POST /space/{space}/settings/skills/preview",
];

/// Every route that needs a token and reads a body, on things that are the owner's.
async fn routes(server: &Server) -> Vec<String> {
    let skill = server.rest().skill("home", "s", "Do it.").await;
    let conversation = server.rest().ok("POST /conversations", json!({})).await;
    let mut routes = OTHER_ROUTES.map(str::to_owned).to_vec();
    for (path, methods) in knowhow_server::openapi()["paths"].as_object().unwrap() {
        let with_body = methods.as_object().unwrap().iter().filter(|(_, it)| it.get("requestBody").is_some());
        routes.extend(with_body.map(|(method, _)| format!("{} {path}", method.to_uppercase())));
    }
    let fill = |route: &String| {
        let route = route.replace("/skills/{id}", &skill).replace("{id}", text(&conversation["id"]));
        route.replace("{space}", "home").replace("{user}", "owner")
    };
    routes.iter().map(fill).collect()
}

/// Sends a request's headers, and none of its body.
async fn begin(server: &Server, route: &str, token: &str, length: usize) -> TcpStream {
    let mut stream = TcpStream::connect(server.address).await.unwrap();
    let head = format!(
        "{route} HTTP/1.1\r\nhost: x\r\norigin: http://x\r\nauthorization: Bearer {token}\r\n\
         content-type: application/json\r\ncontent-length: {length}\r\n\r\n"
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    stream
}

/// All that is sent until the server closes the connection, from the status on.
async fn answer(stream: &mut TcpStream) -> String {
    let mut answer = String::new();
    timeout(PATIENCE, stream.read_to_string(&mut answer)).await.unwrap().unwrap();
    answer.trim_start_matches("HTTP/1.1 ").to_owned()
}

async fn impatient(limits: Limits) -> Server {
    let patience = Duration::from_secs(2);
    listening(app(&agreeable(0)).limits(limits), Listening { patience, ..Listening::default() }).await
}

/// Sends `{}` and spaces, a byte at a time, for twice the server's patience. Gives the status.
async fn trickle(server: &Server, route: &str, token: &str) -> String {
    let body = format!("{:40}", "{}");
    let mut stream = begin(server, route, token, body.len()).await;
    for byte in body.bytes() {
        sleep(Duration::from_millis(100)).await;
        stream.write_all(&[byte]).await.unwrap();
    }
    let mut start = [0; 12];
    timeout(PATIENCE, stream.read_exact(&mut start)).await.unwrap().unwrap();
    String::from_utf8_lossy(&start[9..]).into_owned()
}

#[tokio::test]
async fn access_is_checked_before_a_body_is_read() {
    let server = Server::start(app(&agreeable(0))).await;
    server.rest().ok("POST /spaces", json!({"name": "shop"})).await;
    let guest = server.rest().ok("POST /spaces/shop/guest-tokens", json!({"user": "g"})).await;
    // Any caller may begin a conversation, and only the body says where.
    for route in routes(&server).await.iter().filter(|route| *route != "POST /api/conversations") {
        let answer = answer(&mut begin(&server, route, text(&guest["token"]), 1000).await).await;
        assert!(answer.starts_with("403") || answer.starts_with("404"), "{route}: {answer}");
    }
}

#[tokio::test]
async fn a_client_that_sends_its_whole_body_first_still_gets_the_refusal() {
    let server = Server::start(app(&agreeable(0))).await;
    let body = vec![b' '; 30 << 20];
    let mut stream = begin(&server, "POST /api/spaces/home/skills", "wrong", body.len()).await;
    stream.write_all(&body).await.unwrap();
    assert!(answer(&mut stream).await.starts_with("401"));
}

#[tokio::test]
async fn a_body_that_never_comes_is_dropped_on_every_route() {
    let server = impatient(Limits::default()).await;
    let mut waiting = Vec::new();
    for route in routes(&server).await.into_iter().chain(["POST /sign-in".into()]) {
        waiting.push((begin(&server, &route, TOKEN, 1000).await, route));
    }
    for (mut stream, route) in waiting {
        let answer = answer(&mut stream).await;
        assert!(answer.starts_with("408") && answer.contains("limit of 2 seconds"), "{route}: {answer}");
    }
}

#[tokio::test]
async fn trickling_without_a_token_loses_the_connection_also_where_no_body_is_read() {
    let server = impatient(Limits::default()).await;
    let routes =
        ["POST /sign-in", "POST /sign-out", "GET /healthz", "GET /share/x", "POST /api/conversations"];
    let until_closed = async |route| {
        let mut stream = begin(&server, route, "", 100_000).await;
        while stream.write_all(b" ").await.is_ok() {
            sleep(Duration::from_millis(100)).await;
        }
    };
    let closed = timeout(PATIENCE, futures_util::future::join_all(routes.map(until_closed))).await;
    assert!(closed.is_ok());
}

#[tokio::test]
async fn a_slow_upload_works_but_needs_a_user_and_counts_against_their_cap() {
    let server = impatient(Limits { user_connections: 1, ..Limits::default() }).await;
    let ann = server.rest().user("ann", "home", "member").await;
    let _at_her_cap = server.connect_as(text(&ann["token"])).await.unwrap();
    let (owner, ann, nobody) = tokio::join!(
        trickle(&server, "POST /api/conversations", TOKEN),
        trickle(&server, "POST /api/conversations", text(&ann["token"])),
        trickle(&server, "POST /sign-in", ""),
    );
    assert_eq!([owner, ann, nobody], ["201", "429", "408"]);
}

#[tokio::test]
async fn too_many_values_are_refused_by_the_limit_on_every_route_and_frame() {
    let server = Server::start(app(&agreeable(0))).await;
    let own = server.root().header("sec-fetch-site", "same-origin");
    let zeros = json!(vec![0; 100_000]);
    let hidden = json!({"$serde_json::private::RawValue": zeros.to_string()});
    let mut routes = routes(&server).await;
    routes.retain(|route| !["/import", "/preview", "/attachments"].iter().any(|end| route.ends_with(end)));
    routes.push("POST /sign-in".into());
    let mut client = server.connect().await;
    for (value, words) in [(zeros, "JSON values"), (hidden, "reserved key")] {
        for route in &routes {
            own.call(route, json!({"a": value})).await.refused(413, "VALIDATION_ERROR", words);
        }
        let refusal = client.ask("ping", json!({"a": value, "requestId": "r"})).await;
        assert_eq!((code(&refusal), text(&refusal["requestId"])), ("VALIDATION_ERROR", "r"));
        assert!(text(&refusal["error"]["message"]).contains(words), "{refusal}");
    }
    assert_eq!(client.ask("ping", json!({})).await["type"], "pong");
}

#[tokio::test]
async fn the_largest_skill_and_a_long_conversation_with_many_tools_fit() {
    let model = agreeable(1).context(usize::MAX);
    let server = Server::start(app(&model)).await;
    let file = |n| json!({"path": format!("{n}.md"), "text": "Hi.", "base64": null, "executable": false});
    let files: Value = (0..2000).map(file).collect();
    let skill = json!({"name": "s", "description": "d", "instructions": "i", "files": files});
    server.rest().ok("POST /spaces/home/skills", skill).await;

    let step = |n| {
        let call =
            json!({"id": format!("c{n}"), "type": "function", "function": {"name": "t0", "arguments": "{}"}});
        [
            json!({"role": "user", "content": [{"type": "text", "text": "Go on."}]}),
            json!({"role": "assistant", "content": null, "tool_calls": [call]}),
            json!({"role": "tool", "tool_call_id": format!("c{n}"), "content": "Done."}),
        ]
    };
    let tool = |n| {
        let field = |n| (format!("f{n}"), json!({"type": "string", "description": "A field."}));
        let parameters = json!({"type": "object", "properties": (0..20).map(field).collect::<Value>()});
        json!({"type": "function", "function": {"name": format!("t{n}"), "parameters": parameters}})
    };
    let (messages, tools): (Value, Value) =
        ((0..3000).flat_map(step).collect(), (0..300).map(tool).collect());
    let request = json!({"model": "north", "messages": messages, "tools": tools});
    server.root().ok("POST /v1/chat/completions", request).await;
    assert_eq!(model.requests()[0].messages.len(), 9000);
}

use std::time::Duration;

use axum::body::Body;
use axum::http::Response;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use knowhow_model::{Api, ModelError, ModelSpec, RemoteModel, Request};
use serde_json::{Value, json};

use crate::server::{KEY, complete, events, provider, status};

fn word(text: &str) -> Value {
    json!({"choices": [{"delta": {"content": text}}]})
}

fn fine() -> Response<Body> {
    events(&[word("Fine."), json!("[DONE]")])
}

fn with(mut response: Response<Body>, name: &'static str, value: &str) -> Response<Body> {
    response.headers_mut().insert(name, value.parse().unwrap());
    response
}

/// What was streamed, the error if any, and how many requests it took.
async fn play(answers: impl IntoIterator<Item = Response<Body>>) -> (String, Option<ModelError>, usize) {
    let provider = provider(answers).await;
    let spec =
        ModelSpec { key: Some(KEY.into()), timeout: Some(2), ..ModelSpec::new("m").url(&provider.url) };
    let (outcome, streamed) = complete(&RemoteModel::new(spec).unwrap(), &Request::default()).await;
    let requests = provider.seen.lock().unwrap().len();
    (streamed, outcome.err(), requests)
}

#[tokio::test]
async fn what_may_pass_is_tried_again() {
    let now = |code| with(status(code, "{}"), "retry-after-ms", "1");
    let overloaded = events(&[json!({"error": {"type": "overloaded_error", "message": "Later."}})]);
    for first in [
        now(408),
        now(429),
        now(500),
        now(529),
        with(now(400), "x-should-retry", "true"),
        overloaded,
        events(&[]),
    ] {
        assert_eq!(play([first, fine()]).await, ("Fine.".into(), None, 2));
    }
    let (_, error, requests) = play([now(500), now(500), now(500), now(503), fine()]).await;
    assert!(matches!(error, Some(ModelError::Status { status: 503, .. })) && requests == 4);
}

#[tokio::test]
async fn the_rest_fails_at_once_with_its_cause_and_never_the_key() {
    let error = |code, error: Value| status(code, &json!({"error": error}).to_string());
    let spend_cap = json!({"message": "Capped.", "details": {"error_code": "enforced_spend_limit_reached"}});
    for (answer, words) in [
        (
            error(401, json!({"message": format!("Bad key {KEY}")})),
            "answered 401: Bad key [key] (Check the model's API key.)",
        ),
        (status(403, ""), "answered 403: Forbidden (Check the model's API key.)"),
        (status(404, ""), "answered 404: Not Found"),
        (status(200, "{}"), "isn't a stream"),
        (error(429, spend_cap), "Capped."),
        (error(429, json!({"message": "Quota.", "code": "insufficient_quota"})), "Quota."),
        (with(status(429, "Later."), "retry-after", "121"), "429: Later."),
        (with(status(503, "Later."), "retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"), "503: Later."),
        (with(status(500, "No."), "x-should-retry", "false"), "500: No."),
        (error(400, json!({"message": "prompt is too long: 9 > 8"})), "too long for the model"),
        (events(&[json!({"error": {"message": format!("Blocked {KEY}")}})]), "failed: Blocked [key]"),
    ] {
        let (_, error, requests) = play([answer, fine()]).await;
        assert!(
            error.as_ref().is_some_and(|error| error.to_string().contains(words)) && requests == 1,
            "{error:?}"
        );
    }
}

#[tokio::test]
async fn no_token_is_ever_repeated() {
    let silent =
        stream::iter([Ok::<_, String>(format!("data: {}\n\n", word("Hi")))]).chain(stream::pending());
    for (answer, words) in [
        (events(&[word("Hi"), json!({"error": {"message": "overloaded"}})]), "busy or down"),
        (events(&[word("Hi"), json!("{not json")]), "isn't as expected"),
        (events(&[word("Hi")]), "ended before the answer did"),
        (crate::server::stream(Body::from_stream(silent)), "for 2 seconds"),
    ] {
        let (streamed, error, requests) = play([answer, fine()]).await;
        assert!(error.as_ref().is_some_and(|error| error.to_string().contains(words)), "{error:?}");
        assert_eq!((&*streamed, requests), ("Hi", 1));
    }
}

fn redirect(code: u16, location: &str) -> Response<Body> {
    with(status(code, ""), "location", location)
}

#[tokio::test]
async fn a_redirect_within_the_origin_is_followed_with_the_key_and_the_body() {
    let provider = provider([redirect(307, "/a"), redirect(308, "/b"), fine()]).await;
    let (_, streamed) = complete(&crate::server::model("m", &provider.url), &Request::default()).await;
    let seen = provider.seen.lock().unwrap();
    assert_eq!((&*streamed, &*seen[2].path, &seen[2].body), ("Fine.", "/b", &seen[0].body));
    assert_eq!(seen[2].headers["authorization"], format!("Bearer {KEY}"));
}

#[tokio::test]
async fn any_other_redirect_is_an_error_that_says_where_it_leads() {
    let other = provider([]).await;
    for (answers, origin) in [
        (vec![redirect(307, &format!("{}?secret", other.url))], other.url.trim_end_matches("/v1")),
        (vec![redirect(302, "/a")], "http://127.0.0.1"),
        ((0..6).map(|_| redirect(307, "/a")).collect(), "http://127.0.0.1"),
    ] {
        let expected_requests = answers.len();
        let (_, error, requests) = play(answers).await;
        let said = error.unwrap().to_string();
        assert!(said.contains(&format!("redirects to {origin}")) && !said.contains("secret"), "{said}");
        assert_eq!(requests, expected_requests);
    }
    assert!(other.seen.lock().unwrap().is_empty());
}

fn data(event: &Value) -> String {
    format!("data: {event}\n\n")
}

/// A body with a pause of 100 ms before each piece.
fn dripping(pieces: impl Iterator<Item = String> + Send + 'static) -> Body {
    Body::from_stream(stream::iter(pieces).then(async |piece| {
        tokio::time::sleep(Duration::from_millis(100)).await;
        Ok::<_, String>(piece)
    }))
}

async fn with_short_timeout(api: Api, answer: Response<Body>) -> Result<String, ModelError> {
    let provider = provider([answer]).await;
    let spec = ModelSpec {
        api: Some(api),
        timeout: Some(2),
        retries: Some(0),
        ..ModelSpec::new("m").url(&provider.url)
    };
    let (model, request) = (RemoteModel::new(spec).unwrap(), Request::default());
    let ended = tokio::time::timeout(Duration::from_secs(30), complete(&model, &request)).await;
    ended.expect("the call never timed out").0.map(|reply| reply.text)
}

#[tokio::test]
async fn bytes_that_add_nothing_to_the_reply_do_not_put_off_the_timeout() {
    let chat = |delta: Value| data(&json!({"choices": [{"delta": delta}]}));
    let cases = [
        (Api::Chat, String::new(), ": keep-alive\n\n".into()),
        (Api::Chat, data(&word("Hi")), ": keep-alive\n\n".into()),
        (Api::Chat, String::new(), "\n".into()),
        (Api::Chat, "data: ".into(), " ".into()),
        (Api::Chat, String::new(), "event: ping\ndata:\n\n".into()),
        (Api::Chat, String::new(), data(&json!({"choices": []}))),
        (Api::Chat, String::new(), chat(json!({"role": "assistant", "content": "", "tool_calls": []}))),
        (Api::Anthropic, data(&json!({"type": "message_start"})), data(&json!({"type": "ping"}))),
        (Api::Anthropic, String::new(), data(&json!({"type": "content_block_delta", "delta": {"text": ""}}))),
        (Api::Responses, String::new(), data(&json!({"type": "keepalive"}))),
        (Api::Responses, String::new(), data(&json!({"type": "response.in_progress"}))),
    ];
    let check = async |(api, start, filler): (Api, String, String)| {
        let body = dripping(std::iter::once(start).chain(std::iter::repeat(filler.clone())));
        let outcome = with_short_timeout(api, crate::server::stream(body)).await;
        assert_eq!(outcome, Err(ModelError::Silent { seconds: 2 }), "{filler}");
    };
    join_all(cases.map(check)).await;
}

#[tokio::test]
async fn a_response_that_never_ends_gives_what_it_has_said() {
    let endless = |start: String| dripping(std::iter::once(start).chain(std::iter::repeat("\n".into())));
    let complete = data(&json!({"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]}));
    let (reply, refusal) = tokio::join!(
        with_short_timeout(Api::Chat, crate::server::stream(endless(complete))),
        with_short_timeout(Api::Chat, status(400, "").map(|_| endless("No.".into()))),
    );
    assert_eq!(reply.unwrap(), "Hi");
    assert_eq!(refusal, Err(ModelError::Status { status: 400, message: "No.".into() }));
}

#[tokio::test]
async fn a_reply_that_keeps_growing_may_take_longer_than_the_timeout() {
    let chat = |delta: Value| json!({"choices": [{"delta": delta}]});
    let anthropic = |delta: Value| json!({"type": "content_block_delta", "delta": delta});
    let cases = [
        (Api::Chat, word("a")),
        (Api::Chat, chat(json!({"reasoning_content": "a"}))),
        (Api::Chat, chat(json!({"reasoning_details": [{"data": "a"}]}))),
        (Api::Chat, chat(json!({"tool_calls": [{"index": 0, "function": {"arguments": "a"}}]}))),
        (Api::Anthropic, anthropic(json!({"thinking": "a"}))),
        (Api::Anthropic, anthropic(json!({"partial_json": "a"}))),
        (Api::Responses, json!({"type": "response.function_call_arguments.delta", "delta": "a"})),
        (Api::Responses, json!({"type": "response.output_item.done", "item": {"type": "reasoning"}})),
    ];
    let check = async |(api, event): (Api, Value)| {
        let end = match api {
            Api::Anthropic => data(&json!({"type": "message_stop"})),
            Api::Responses => data(&json!({"type": "response.completed"})),
            _ => "data: [DONE]\n\n".into(),
        };
        let body = dripping(std::iter::repeat_n(data(&event), 25).chain([end]));
        let outcome = with_short_timeout(api, crate::server::stream(body)).await;
        assert!(outcome.is_ok(), "{event}: {outcome:?}");
    };
    join_all(cases.map(check)).await;
}

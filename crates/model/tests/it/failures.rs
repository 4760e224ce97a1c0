use axum::body::Body;
use axum::http::Response;
use futures_util::{StreamExt, stream};
use knowhow_model::{ModelError, ModelSpec, RemoteModel, Request};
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
        (crate::server::stream(Body::from_stream(silent)), "sent nothing for 2 seconds"),
    ] {
        let (streamed, error, requests) = play([answer, fine()]).await;
        assert!(error.as_ref().is_some_and(|error| error.to_string().contains(words)), "{error:?}");
        assert_eq!((&*streamed, requests), ("Hi", 1));
    }
}

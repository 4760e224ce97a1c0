use knowhow_model::{
    ChatCompletions, Endpoint, Image, Message, ModelError, Profile, Reply, Request, Stop, ToolCall, ToolSpec,
    Usage,
};
use serde_json::{Value, json};

use crate::server::{complete, events, provider, status};

const KEY: &str = "sk-very-secret";

fn model(url: &str) -> ChatCompletions {
    ChatCompletions::new(Profile::new("m"), Endpoint::new(url, Some(format!("{KEY}\n")))).unwrap()
}

fn delta(delta: &Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]})
}

fn finish(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]})
}

fn call(id: &str, name: &str, arguments: &str) -> ToolCall {
    ToolCall { id: id.into(), name: name.into(), arguments: arguments.into() }
}

async fn play(stream: &[Value]) -> (Result<Reply, ModelError>, String) {
    complete(&model(&provider([events(stream)]).await.url), &Request::default()).await
}

#[tokio::test]
async fn the_request_body() {
    let provider = provider([events(&[finish("stop")])]).await;
    let image = Image::new("https://example.com/a.png", Some("low")).unwrap();
    let request = Request {
        tools: vec![ToolSpec {
            name: "t".into(),
            description: "d".into(),
            parameters: json!({"type": "object"}),
        }],
        system: "S".into(),
        messages: vec![
            Message::user("one"),
            Message::Assistant { text: String::new(), calls: vec![call("c", "t", "{broken")] },
            Message::Tool { call_id: "c".into(), text: "r".into(), is_error: true },
            Message::System { text: "now".into() },
            Message::User { preface: vec!["p".into()], text: "two".into(), images: vec![image] },
        ],
    };
    complete(&model(&format!("{}/chat/completions/", provider.url)), &request).await.0.unwrap();

    let seen = provider.seen.lock().unwrap().remove(0);
    assert_eq!(seen.path, "/v1/chat/completions");
    assert_eq!(seen.headers["authorization"], format!("Bearer {KEY}"));
    let expected = json!({
        "model": "m",
        "stream": true,
        "stream_options": {"include_usage": true},
        "tools": [{"type": "function", "function": {"name": "t", "description": "d", "parameters": {"type": "object"}}}],
        "messages": [
            {"role": "system", "content": "S"},
            {"role": "user", "content": "one"},
            {"role": "assistant", "content": null, "tool_calls": [
                {"type": "function", "id": "c", "function": {"name": "t", "arguments": "{}"}},
            ]},
            {"role": "tool", "tool_call_id": "c", "content": "r"},
            {"role": "system", "content": "now"},
            {"role": "user", "content": [
                {"type": "text", "text": "p"},
                {"type": "text", "text": "two"},
                {"type": "image_url", "image_url": {"url": "https://example.com/a.png", "detail": "low"}},
            ]},
        ],
    });
    assert_eq!(seen.body, expected);
}

#[tokio::test]
async fn text_reasoning_and_usage_stream() {
    let usage =
        json!({"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 4}});
    let (reply, streamed) = play(&[
        delta(&json!({"role": "assistant", "content": null, "reasoning_content": "hm"})),
        delta(&json!({"content": "こんにちは"})),
        delta(&json!({"content": "\n!"})),
        finish("stop"),
        json!({"choices": [], "usage": usage}),
        json!("[DONE]"),
    ])
    .await;
    let reply = reply.unwrap();
    assert_eq!((&*reply.text, &*streamed), ("こんにちは\n!", "[hm]こんにちは\n!"));
    assert_eq!(reply.usage, Usage { input: 9, cached: 4, written: 0, output: 2 });
}

#[tokio::test]
async fn parallel_calls_are_told_apart() {
    let part = |index: Value, id: Value, name: Value, arguments: &str| {
        delta(
            &json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]}),
        )
    };
    let none = || Value::Null;
    let interleaved = vec![
        part(json!(0), json!("a"), json!("x"), "{"),
        part(json!(1), json!("b"), json!("y"), "{"),
        part(json!(0), none(), none(), "}"),
        part(json!(1), json!(""), json!(""), "}"),
    ];
    let unnumbered = vec![
        part(none(), json!("a"), json!("x"), "{"),
        part(none(), none(), none(), "}"),
        part(none(), json!("b"), json!("y"), "{}"),
    ];
    let all_zero =
        vec![part(json!(0), json!("a"), json!("x"), "{}"), part(json!(0), json!("b"), json!("y"), "{}")];
    for stream in [interleaved, unnumbered, all_zero] {
        let reply = play(&[stream, vec![finish("stop")]].concat()).await.0.unwrap();
        assert_eq!(reply.calls, [call("a", "x", "{}"), call("b", "y", "{}")]);
    }
}

#[tokio::test]
async fn a_cut_off_or_refused_answer_says_so() {
    for (event, stop) in [
        (finish("length"), Stop::CutOff),
        (finish("content_filter"), Stop::Refused),
        (delta(&json!({"refusal": "No."})), Stop::Refused),
    ] {
        assert_eq!(play(&[event, json!("[DONE]")]).await.0.unwrap().stop, stop);
    }
}

#[tokio::test]
async fn failures_name_their_cause_and_never_the_key() {
    let text = delta(&json!({"content": "Hi"}));
    for (answer, words) in [
        (
            status(401, &json!({"error": {"message": format!("Bad key {KEY}")}}).to_string()),
            "answered 401: Bad key [key]",
        ),
        (status(404, ""), "answered 404: Not Found"),
        (status(200, "{}"), "isn't a stream"),
        (events(&[text.clone(), json!({"error": {"message": "overloaded"}})]), "failed: overloaded"),
        (events(&[text.clone(), json!("{not json")]), "isn't as expected"),
        (events(&[text]), "ended before the answer did"),
    ] {
        let error = complete(&model(&provider([answer]).await.url), &Request::default()).await.0.unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}

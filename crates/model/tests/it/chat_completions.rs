use knowhow_model::{ModelError, Reply, Request, Stop, ToolCall, Usage};
use serde_json::{Value, json};

use crate::server::{KEY, complete, events, every_kind_of_message, model, provider};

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
    complete(&model("m", &provider([events(stream)]).await.url), &Request::default()).await
}

#[tokio::test]
async fn the_request_body() {
    let provider = provider([events(&[finish("stop")])]).await;
    complete(&model("m", &format!("{}/chat/completions/", provider.url)), &every_kind_of_message())
        .await
        .0
        .unwrap();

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
            {"role": "assistant", "content": "(no reply)"},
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
    assert_eq!(reply.usage, Usage { input: 9, cached: 4, written: 0, output: 2, cost_usd: None });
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

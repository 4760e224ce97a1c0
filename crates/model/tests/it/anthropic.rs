use knowhow_model::{Request, Stop, Usage};
use serde_json::{Value, json};

use crate::server::{KEY, complete, events, every_kind_of_message, model, provider};

fn stop(reason: &str) -> Value {
    json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 7}})
}

#[tokio::test]
async fn the_request() {
    let provider = provider([events(&[stop("end_turn")])]).await;
    let model = model("anthropic/claude-opus-5", provider.url.trim_end_matches("/v1"));
    complete(&model, &every_kind_of_message()).await.0.unwrap();

    let seen = provider.seen.lock().unwrap().remove(0);
    assert_eq!([&*seen.path, seen.headers["x-api-key"].to_str().unwrap()], ["/v1/messages", KEY]);
    assert_eq!(seen.headers["anthropic-version"], "2023-06-01");
    let mark = json!({"type": "ephemeral"});
    let expected = json!({
        "model": "claude-opus-5",
        "max_tokens": 32_000,
        "stream": true,
        "tools": [{"name": "t", "description": "d", "input_schema": {"type": "object", "properties": {}}}],
        "system": [{"type": "text", "text": "S", "cache_control": mark}],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "one", "cache_control": mark}]},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "t", "input": {}}]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "c", "content": "r", "is_error": true, "cache_control": mark},
                {"type": "text", "text": "p"},
                {"type": "text", "text": "two"},
                {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}},
            ]},
            {"role": "system", "content": [{"type": "text", "text": "now"}]},
        ],
    });
    assert_eq!(seen.body, expected);
}

#[tokio::test]
async fn usage_counts_the_whole_prompt_and_a_stop_says_why() {
    let usage = json!({"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300, "output_tokens": 1});
    for (reason, expected) in
        [("end_turn", Stop::Finished), ("max_tokens", Stop::CutOff), ("refusal", Stop::Refused)]
    {
        let provider = provider([events(&[
            json!({"type": "message_start", "message": {"usage": usage}}),
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": ""}}),
            json!({"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "hm"}}),
            json!({"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}}),
            json!({"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": "Hi"}}),
            stop(reason),
        ])])
        .await;
        let (reply, streamed) = complete(&model("anthropic/other", &provider.url), &Request::default()).await;
        let reply = reply.unwrap();
        assert_eq!((&*reply.text, &*streamed, reply.stop), ("Hi", "[hm]Hi", expected));
        assert_eq!(reply.usage, Usage { input: 321, cached: 20, written: 300, output: 7, cost_usd: None });
    }
}

#[tokio::test]
async fn an_error_inside_the_stream_is_reported() {
    let provider = provider([events(&[
        json!({"type": "error", "error": {"type": "invalid_request_error", "message": "No."}}),
    ])])
    .await;
    let error = complete(&model("anthropic/other", &provider.url), &Request::default()).await.0.unwrap_err();
    assert_eq!(error.to_string(), "The model failed: No.");
}

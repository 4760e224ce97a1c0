use knowhow_model::{Request, Stop};
use serde_json::json;

use crate::server::{complete, events, every_kind_of_message, model, provider};

#[tokio::test]
async fn the_request() {
    let provider = provider([events(&[json!({"type": "response.completed", "response": {}})])]).await;
    complete(&model("openai/gpt-5.6", &provider.url), &every_kind_of_message()).await.0.unwrap();

    let seen = provider.seen.lock().unwrap().remove(0);
    let mark = json!({"mode": "explicit"});
    let expected = json!([
        {"type": "message", "role": "developer", "content": [{"type": "input_text", "text": "S", "prompt_cache_breakpoint": mark}]},
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "one", "prompt_cache_breakpoint": mark}]},
        {"type": "function_call", "call_id": "c", "name": "t", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": "r"},
        {"type": "message", "role": "developer", "content": [{"type": "input_text", "text": "now"}]},
        {"type": "message", "role": "user", "content": [
            {"type": "input_text", "text": "p"},
            {"type": "input_text", "text": "two"},
            {"type": "input_image", "image_url": "https://example.com/a.png", "detail": "low"},
        ]},
    ]);
    assert_eq!((&*seen.path, &seen.body["input"]), ("/v1/responses", &expected));
}

#[tokio::test]
async fn each_way_to_end_is_told_apart() {
    let incomplete = |reason| json!({"type": "response.incomplete", "response": {"incomplete_details": {"reason": reason}}});
    let failed = json!({"type": "response.failed", "response": {"error": {"code": "invalid_prompt", "message": "No."}}});
    for (event, expected) in [
        (incomplete("max_output_tokens"), Ok(Stop::CutOff)),
        (incomplete("content_filter"), Ok(Stop::Refused)),
        (json!({"type": "response.refusal.delta", "delta": "No."}), Ok(Stop::Refused)),
        (failed, Err("The model failed: No.".to_owned())),
        (json!({"type": "error", "code": null, "message": "No."}), Err("The model failed: No.".to_owned())),
    ] {
        let provider =
            provider([events(&[event, json!({"type": "response.completed", "response": {}})])]).await;
        let outcome = complete(&model("openai/gpt-5", &provider.url), &Request::default()).await.0;
        assert_eq!(outcome.map(|reply| reply.stop).map_err(|error| error.to_string()), expected);
    }
}

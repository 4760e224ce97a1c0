//! What one request asks of its answer, in each API's words.

use knowhow_model::{Controls, JsonFormat, MustCall, Request};
use serde_json::json;

use crate::server::{complete, every_kind_of_message, model, provider, status};

#[tokio::test]
async fn each_api_is_told_the_limit_the_tool_and_the_format() {
    let schema = json!({"type": "object"});
    let json = Some(JsonFormat::Schema { name: "n".into(), schema: schema.clone(), strict: true });
    let controls = Controls { max_output: Some(99), must_call: Some(MustCall::Tool("t".into())), json };
    let request = Request { controls, ..every_kind_of_message() };
    for (name, fields) in [
        (
            "local",
            json!({"max_tokens": 99, "tool_choice": {"type": "function", "function": {"name": "t"}},
                "response_format": {"type": "json_schema", "json_schema": {"name": "n", "schema": schema, "strict": true}}}),
        ),
        (
            "openai/gpt-5",
            json!({"max_output_tokens": 99, "tool_choice": {"type": "function", "name": "t"},
                "text": {"format": {"type": "json_schema", "name": "n", "schema": schema, "strict": true}}}),
        ),
        (
            "anthropic/claude",
            json!({"max_tokens": 99, "tool_choice": {"type": "tool", "name": "t"},
                "output_config": {"format": {"type": "json_schema", "schema": schema}}}),
        ),
    ] {
        let provider = provider([status(400, "{}")]).await;
        complete(&model(name, &provider.url), &request).await.0.unwrap_err();
        for (key, value) in fields.as_object().unwrap() {
            assert_eq!(&provider.seen.lock().unwrap()[0].body[key], value, "{name}");
        }
    }
}

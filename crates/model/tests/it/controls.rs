//! What one request asks of its answer, in each API's words.

use knowhow_model::{Blob, Controls, File, Image, JsonFormat, Message, MustCall, Part, Request};
use serde_json::json;

use crate::server::{complete, every_kind_of_message, model, provider, status};

#[tokio::test]
async fn each_api_is_told_the_limit_the_tool_and_the_format() {
    let schema = json!({"type": "object"});
    let json = Some(JsonFormat::Schema { name: "n".into(), schema: schema.clone(), strict: true });
    let controls = Controls {
        max_output: Some(99),
        must_call: Some(MustCall::Tool("t".into())),
        json,
        tools_off: false,
    };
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

async fn body(name: &str, request: &Request) -> serde_json::Value {
    let provider = provider([status(400, "{}")]).await;
    complete(&model(name, &provider.url), request).await.0.unwrap_err();
    provider.seen.lock().unwrap().remove(0).body
}

#[tokio::test]
async fn each_api_has_its_tools_switched_off() {
    let request =
        Request { controls: Controls { tools_off: true, ..Controls::default() }, ..every_kind_of_message() };
    for (name, choice) in [
        ("local", json!("none")),
        ("openai/gpt-5", json!("none")),
        ("anthropic/claude", json!({"type": "none"})),
        ("ollama/small", json!(null)),
    ] {
        let body = body(name, &request).await;
        assert_eq!((&body["tool_choice"], body["tools"].is_null()), (&choice, choice.is_null()), "{name}");
    }
}

#[tokio::test]
async fn each_api_gets_a_tools_image_where_it_takes_one() {
    let (url, note) = ("data:image/png;base64,AAAA", "[A file of 1 bytes, named \"a.csv\".]");
    let file = File { name: "a.csv".into(), blob: Blob::new("text/csv", [1]) };
    let parts = vec![Part::Text("r".into()), Part::Image(Image::new(url, None).unwrap()), Part::File(file)];
    let mut request = every_kind_of_message();
    request.messages.splice(2.., [Message::Tool { call_id: "c".into(), parts, is_error: false }]);
    let text = |kind: &str, text: &str| json!({"type": kind, "text": text});

    let source = json!({"type": "base64", "media_type": "image/png", "data": "AAAA"});
    assert_eq!(
        body("anthropic/claude", &request).await["messages"][2]["content"][0]["content"],
        json!([text("text", "r"), {"type": "image", "source": source}, text("text", note)])
    );
    assert_eq!(
        body("openai/gpt-5", &request).await["input"][3]["output"],
        json!([text("input_text", "r"), {"type": "input_image", "image_url": url, "detail": "auto"}, text("input_text", note)])
    );
    let images = json!([text("text", "These are the images that the tools gave."), {"type": "image_url", "image_url": {"url": url}}]);
    assert_eq!(
        body("local", &request).await["messages"].as_array().unwrap()[3..],
        [
            json!({"role": "tool", "tool_call_id": "c", "content": format!("r\n\n{note}")}),
            json!({"role": "assistant", "content": "(no reply)"}),
            json!({"role": "user", "content": images}),
        ]
    );
}

#[tokio::test]
async fn each_api_that_takes_a_pdf_gets_it_in_its_own_form() {
    let pdf = File { name: "a.pdf".into(), blob: Blob::new("application/pdf", [0; 3]) };
    let message = Message::User { preface: Vec::new(), parts: vec![Part::File(pdf), Part::Text("m".into())] };
    let request = Request { messages: vec![message], ..Request::default() };
    let url = "data:application/pdf;base64,AAAA";
    let source = json!({"type": "base64", "media_type": "application/pdf", "data": "AAAA"});
    for (name, list, part) in [
        ("anthropic/claude", "messages", json!({"type": "document", "source": source, "title": "a.pdf"})),
        ("openai/gpt-5", "input", json!({"type": "input_file", "filename": "a.pdf", "file_data": url})),
        (
            "openrouter/x",
            "messages",
            json!({"type": "file", "file": {"filename": "a.pdf", "file_data": url}}),
        ),
    ] {
        assert_eq!(body(name, &request).await[list][0]["content"][0], part);
    }
}

use knowhow_model::{Api, Model, ModelSpec, Placement, Prices, RemoteModel, Request};
use serde_json::json;

use crate::server::{complete, events, provider};

#[test]
fn placement_and_context_come_from_the_table() {
    for (name, placement, context) in [
        ("anthropic/claude-opus-4-8", Placement::AfterHistory, 1_000_000),
        ("anthropic/claude-opus-4-7", Placement::First, 1_000_000),
        ("anthropic/claude-haiku-4-5-20251001", Placement::First, 200_000),
        ("openai/gpt-5.4-mini", Placement::AfterHistory, 272_000),
        ("openrouter/anthropic/claude-opus-4.8", Placement::First, 1_000_000),
        ("ollama/gpt-5-lookalike", Placement::First, 4096),
        ("Qwen/Qwen3.5-9B", Placement::First, 128_000),
    ] {
        let model = RemoteModel::new(ModelSpec::new(name).url("http://127.0.0.1:0/v1")).unwrap();
        assert_eq!((model.profile().placement, model.profile().context), (placement, context), "{name}");
    }
}

#[tokio::test]
async fn a_spec_overrides_the_table_and_cost_is_given_only_where_prices_are_known() {
    let prices = Prices { input: 1.0, cached: None, written: None, output: 2.0, up_to: None };
    for (name, prices, input, cost) in [
        ("gpt-5.6", None, 100_000, Some(0.5 * 0.05 + 5.0 * 0.05 + 30.0 * 0.001)),
        ("gpt-5.6", None, 300_000, None),
        ("gpt-5.5-pro", None, 100_000, None),
        ("openai/gpt-oss", Some(prices), 100_000, Some(0.1 + 0.002)),
    ] {
        let usage = json!({"input_tokens": input, "input_tokens_details": {"cached_tokens": 50_000}, "output_tokens": 1000});
        let provider =
            provider([events(&[json!({"type": "response.completed", "response": {"usage": usage}})])]).await;
        let extra = json!({"temperature": 0}).as_object().unwrap().clone();
        let model = RemoteModel::new(ModelSpec {
            api: Some(Api::Responses),
            prices,
            extra,
            ..ModelSpec::new(name).url(&provider.url)
        });
        let billed = complete(&model.unwrap(), &Request::default()).await.0.unwrap().usage.cost_usd;
        assert_eq!(billed.map(|cost| format!("{cost:.6}")), cost.map(|cost| format!("{cost:.6}")), "{name}");
        let body = provider.seen.lock().unwrap().remove(0).body;
        assert_eq!((&body["model"], &body["temperature"]), (&json!(name), &json!(0)));
    }
}

#[test]
fn a_setting_that_cannot_work_is_refused() {
    let spec = |name| ModelSpec::new(name).url("http://127.0.0.1:0");
    let prices = Prices { input: f64::NAN, cached: None, written: None, output: 1.0, up_to: None };
    for (spec, words) in [
        (
            ModelSpec { reasoning: Some("low".into()), ..spec("anthropic/claude-haiku-4-5") },
            "takes no `reasoning`",
        ),
        (ModelSpec { context: Some(0), ..spec("m") }, "above 0"),
        (ModelSpec { prices: Some(prices), ..spec("m") }, "price"),
    ] {
        assert!(RemoteModel::new(spec).err().unwrap().to_string().contains(words));
    }
}

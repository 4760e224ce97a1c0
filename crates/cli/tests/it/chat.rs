use axum::Router;
use axum::http::HeaderMap;
use serde_json::{Value, json};

use crate::home::Home;
use crate::site::serve;

/// A model that answers with its name, its key and the end of its system text.
fn mirror() -> String {
    let answer = async |headers: HeaderMap, axum::Json(body): axum::Json<Value>| {
        let system = body["messages"][0]["content"].as_str().unwrap().lines().last().unwrap();
        let text = format!("{} {:?} {system}", body["model"], headers["authorization"]);
        let chunk = json!({"choices": [{"delta": {"content": text}, "finish_reason": "stop"}]});
        ([("content-type", "text/event-stream")], format!("data: {chunk}\n\n"))
    };
    serve(Router::new().fallback(answer)) + "/v1"
}

#[test]
fn one_turn_with_a_named_skill() {
    let mut home = Home::new();
    home.set("KNOWHOW_MODEL", "m").set("KNOWHOW_MODEL_URL", &mirror()).set("KNOWHOW_MODEL_KEY", "k");
    home.skill("s/greet", "Open with BANANA.");
    assert_eq!(home.ok("chat -m hi --skills s --skill greet"), "\"m\" \"Bearer k\" Open with BANANA.\n");
    assert_eq!(home.ok("chat -m hi --skills s --model other"), "\"other\" \"Bearer k\" </skills>\n");
    home.fails("chat -m hi --skill greet", "no skill by that name");
    home.fails("chat -m hi --agent nobody", "No agent \"nobody\"");
}

#[test]
fn without_a_model_it_says_how_to_set_one() {
    let run = Home::new().run("chat -m hi");
    assert!(run.succeeded && run.out.ends_with("You said: hi\n") && run.err.contains("--model"), "{run:?}");
}

#[test]
fn the_config_names_models_and_gives_each_agent_its_own() {
    let url = mirror();
    let config = format!(
        "model = 'quick'
         default_agent = 'north'
         models.quick = {{ model = 'openrouter/acme/small', url = '{url}' }}
         models.deep = {{ model = 'big', url = '{url}', key_variable = 'OTHER_KEY' }}
         agents.north = {{}}
         agents.south = {{ model = 'deep' }}"
    );
    let mut home = Home::new();
    home.set("OPENROUTER_API_KEY", "one").set("OTHER_KEY", "two").write("knowhow.toml", config);
    home.fails("chat -m hi", "If you trust it, name it");
    home.ok("skill list");
    for (flags, answer) in [
        ("", "\"acme/small\" \"Bearer one\""),
        ("--agent south", "\"big\" \"Bearer two\""),
        ("--model deep", "\"big\""),
    ] {
        assert!(home.ok(&format!("chat -m hi --config knowhow.toml {flags}")).starts_with(answer), "{flags}");
    }
}

//! `skill search` and `skill eval`, with keywords, an embedding server, and a tiny model from a hub.

use std::fs;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::{Value, json};

use crate::home::Home;
use crate::site::serve;

const WORDS: [&str; 5] = ["[UNK]", "invoice", "bill", "fern", "plant"];

fn home() -> Home {
    let home = Home::new();
    for (name, about) in [("invoices", "Sends an invoice to a customer."), ("ferns", "Waters a fern.")] {
        home.write(&format!("skills/{name}/SKILL.md"), format!("---\ndescription: {about}\n---\nDo it."));
    }
    home
}

/// A server on loopback that keeps the path of each request.
struct Mock {
    url: String,
    paths: Arc<Mutex<Vec<String>>>,
}

impl Mock {
    fn new(answer: fn(&str, &HeaderMap, Value) -> (StatusCode, Vec<u8>)) -> Self {
        let paths = Arc::<Mutex<Vec<_>>>::default();
        let seen = Arc::clone(&paths);
        let handle = move |uri: Uri, headers: HeaderMap, body: Bytes| async move {
            seen.lock().unwrap().push(uri.path().to_owned());
            answer(uri.path(), &headers, serde_json::from_slice(&body).unwrap_or_default())
        };
        Self { url: serve(axum::Router::new().fallback(handle)), paths }
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.paths.lock().unwrap())
    }
}

/// A BERT with no layers, whose table gives each of two pairs of synonyms a direction.
fn model_file(name: &str) -> Option<Vec<u8>> {
    let vocab: serde_json::Map<_, _> =
        WORDS.iter().zip(0..).map(|(word, id)| ((*word).into(), json!(id))).collect();
    let json = match name {
        "config.json" => json!({
            "model_type": "bert", "hidden_act": "gelu", "vocab_size": 5, "hidden_size": 4, "intermediate_size": 4,
            "num_hidden_layers": 0, "num_attention_heads": 1, "max_position_embeddings": 16, "type_vocab_size": 1,
            "layer_norm_eps": 1e-12,
        }),
        "tokenizer.json" => json!({
            "version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "BertPreTokenizer"},
            "model": {
                "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
                "max_input_chars_per_word": 100, "vocab": vocab,
            },
        }),
        "model.safetensors" => {
            let (money, garden) = ([1.0, -1.0, 0.0, 0.0], [0.0, 0.0, 1.0, -1.0]);
            let (mut header, mut data) = (json!({}), Vec::new());
            for (name, shape, numbers) in [
                (
                    "word_embeddings.weight",
                    json!([5, 4]),
                    [[0.0_f32; 4], money, money, garden, garden].concat(),
                ),
                ("position_embeddings.weight", json!([16, 4]), vec![0.0; 64]),
                ("token_type_embeddings.weight", json!([1, 4]), vec![0.0; 4]),
                ("LayerNorm.weight", json!([4]), vec![1.0; 4]),
                ("LayerNorm.bias", json!([4]), vec![0.0; 4]),
            ] {
                let start = data.len();
                data.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
                header[format!("embeddings.{name}")] =
                    json!({"dtype": "F32", "shape": shape, "data_offsets": [start, data.len()]});
            }
            let header = header.to_string().into_bytes();
            return Some([(header.len() as u64).to_le_bytes().to_vec(), header, data].concat());
        }
        _ => return None,
    };
    Some(json.to_string().into_bytes())
}

fn hub() -> Mock {
    Mock::new(|path, _, _| {
        let file =
            path.strip_prefix("/sentence-transformers/all-MiniLM-L6-v2/resolve/main/").and_then(model_file);
        file.map_or((StatusCode::NOT_FOUND, Vec::new()), |bytes| (StatusCode::OK, bytes))
    })
}

#[test]
fn the_model_is_fetched_once_and_only_for_a_search() {
    let (mut home, hub) = (home(), hub());
    home.set("HF_ENDPOINT", &hub.url);
    home.ok("chat -m hello --skills skills");
    home.ok("skill new tax -d Taxes. -i Pay. --skills skills");
    assert_eq!(hub.take(), [""; 0]);
    for (query, skill, fetched) in [("bill them", "invoices", 3), ("my plant", "ferns", 0)] {
        assert_eq!(home.json(&format!("skill search {query} --skills skills"))["suggested"], json!([skill]));
        assert_eq!(hub.take().len(), fetched);
    }

    home.set("KNOWHOW_EMBEDDING_MODEL", "nobody/nothing")
        .write("cases.jsonl", r#"{"query": "a", "skills": []}"#);
    let run = home.run("skill search invoice --skills skills");
    assert!(
        run.out.starts_with("invoices") && run.err.contains("Keywords only") && run.err.contains("404"),
        "{run:?}"
    );
    home.fails("skill eval cases.jsonl --skills skills", "nobody/nothing can't be fetched");
    home.set("KNOWHOW_EMBEDDING_MODEL", "a/../../b").fails("skill search a", "neither a folder nor a name");
}

#[test]
fn a_model_comes_from_a_folder_and_a_broken_one_is_named() {
    let home = home();
    home.write("knowhow.toml", "skills_dirs = ['skills']\nembedding_model = './tiny'");
    home.fails("skill search bill", "config.json can't be read");
    for file in ["config.json", "tokenizer.json", "model.safetensors"] {
        home.write(&format!("tiny/{file}"), model_file(file).unwrap());
    }
    assert_eq!(home.json("skill search bill")["suggested"], json!(["invoices"]));
    fs::write(home.path("tiny/model.safetensors"), "junk").unwrap();
    assert!(home.run("skill search bill").err.contains("can't be used: model.safetensors"));
}

#[test]
fn embeddings_come_from_an_endpoint_that_the_user_trusts() {
    let server = Mock::new(|_, headers, body| {
        let key = headers["authorization"].to_str().unwrap();
        if key != "Bearer right" || body["model"] != "small" {
            return (
                StatusCode::UNAUTHORIZED,
                json!({"error": {"message": format!("Bad {key}")}}).to_string().into(),
            );
        }
        let item = |(index, text): (usize, &Value)| {
            let has =
                |words: &[&str]| u8::from(words.iter().any(|word| text.as_str().unwrap().contains(word)));
            json!({"index": index, "embedding": [has(&WORDS[1..3]), has(&WORDS[3..]), 0.1]})
        };
        let data: Vec<_> = body["input"].as_array().unwrap().iter().enumerate().rev().map(item).collect();
        (StatusCode::OK, json!({"data": data}).to_string().into())
    });
    let mut home = home();
    let config = |url: &str| {
        format!("skills_dirs = ['skills']\nembedding_model = 'small'\nembedding_url = '{url}/v1/'")
    };
    home.set("KNOWHOW_EMBEDDING_KEY", "hunter2").write("knowhow.toml", config(&server.url));
    assert!(home.run("skill search bill").err.contains("401 Unauthorized. Bad Bearer [key]."));
    home.set("KNOWHOW_EMBEDDING_KEY", "right");
    assert_eq!(home.json("skill search bill")["suggested"], json!(["invoices"]));
    assert!(server.take().iter().all(|path| path == "/v1/embeddings"));
    // A listing embeds nothing, so no request is at stake here.
    home.write("knowhow.toml", config("https://embeddings.invalid"))
        .fails("skill list", "If you trust it, name it");
}

#[test]
fn a_file_of_queries_gives_a_line_each_however_it_was_saved() {
    let mut home = home();
    home.set("KNOWHOW_EMBEDDING_MODEL", "off");
    let lines =
        "{\"query\": \"water ferns\", \"skills\": []}\r\n\r\n{\"query\": \"\"}\r\n{\"query\": \"invoice\"}";
    let wide: Vec<_> = format!("\u{feff}{lines}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [lines.into(), format!("\u{feff}{lines}").into_bytes(), wide] {
        let out = home.write("q.jsonl", bytes).ok("skill search --skills skills --json --queries q.jsonl");
        let answers: Vec<Value> = out.lines().map(|line| line.parse().unwrap()).collect();
        let suggested: Vec<_> = answers.iter().map(|answer| &answer["suggested"]).collect();
        assert_eq!(json!(suggested), json!([["ferns"], [], ["invoices"]]));
        assert!(answers[0]["results"][0]["name"] == "ferns" && answers[0]["results"][0]["score"].is_f64());
    }
    home.write("q.jsonl", "{\"query\": \"a\"}\n{\"q\": 1}")
        .fails("skill search --queries q.jsonl", "`query` at line 2");
}

#[test]
fn eval_gives_rates_misses_and_an_exit_code() {
    let mut home = home();
    home.set("KNOWHOW_EMBEDDING_MODEL", "off").set("KNOWHOW_SKILLS_DIR", "skills");
    let cases = json!([
        {"query": "send the invoice", "skills": ["invoices"]},
        {"query": "bill them", "skills": ["invoices"]},
        {"query": "tell a joke", "skills": []},
    ]);
    let run = home.write("cases.json", cases.to_string()).run("skill eval cases.json");
    assert!(
        !run.succeeded && run.out.starts_with("miss: bill them\n  wanted invoices; got nothing"),
        "{run:?}"
    );
    let report = home.json("skill eval cases.json --min-hits 0.5");
    assert_eq!([&report["hit_at_5"], &report["right_suggested"], &report["false_triggers"]], [0.5, 0.5, 0.0]);

    let triggers = json!([{"query": "water the fern", "should_trigger": true}, {"query": "invoice", "should_trigger": false}]);
    home.write("skills/ferns/evals/triggers.json", triggers.to_string())
        .ok("skill eval skills/ferns/evals/triggers.json");
    home.write("t.json", triggers.to_string()).fails("skill eval t.json", "case 1: Say which skill");
    home.fails("skill eval t.json --skill frens", "No skill \"frens\"");
    let run = home.run("skill eval t.json --skill invoices --min-hits 0");
    assert!(!run.succeeded && run.out.contains("wanted anything but invoices"), "{run:?}");
    home.write("t.json", "[]").fails("skill eval t.json", "no case");
    home.fails("skill eval cases.json --model", "No model is set");

    let model = Mock::new(|_, _, body| {
        let call = json!({"index": 0, "id": "c", "function": {"name": "read_skill", "arguments": r#"{"name":"invoices"}"#}});
        let is_joke = body["messages"].to_string().contains("joke");
        let delta = if is_joke { json!({"content": "Ha."}) } else { json!({"tool_calls": [call]}) };
        (
            StatusCode::OK,
            format!("data: {}\n\ndata: [DONE]\n\n", json!({"choices": [{"delta": delta}]})).into(),
        )
    });
    let report = home.json(&format!("skill eval cases.json --model reader --model-url {}", model.url));
    assert_eq!(
        (&report["hits"], &report["false_triggers"], model.take().len()),
        (&json!(1.0), &json!(0.0), 3)
    );
}

#[test]
fn eval_honours_should_trigger_or_refuses_the_case() {
    let mut home = home();
    home.set("KNOWHOW_EMBEDDING_MODEL", "off").set("KNOWHOW_SKILLS_DIR", "skills");
    for (keys, succeeds, words) in [
        (
            r#""skills": ["ferns", "invoices"], "should_trigger": false"#,
            false,
            "anything but ferns or invoices",
        ),
        (r#""skill": "invoices", "shouldTrigger": false"#, false, "anything but invoices"),
        (r#""skills": ["ferns"], "should_trigger": true"#, false, "wanted ferns; got invoices"),
        (r#""skills": ["ferns"], "should_trigger": false"#, true, "Passed."),
        (r#""skills": ["ferns", "invoices"], "shouldTrigger": true"#, true, "Passed."),
        (r#""skill": "invoices", "id": 1, "skill_id": 2, "note": {}"#, true, "Passed."),
        (r#""skill": "invoices", "should_triger": false"#, false, r#"Is "should_trigger" meant?"#),
        (r#""skill": "invoices", "Triggers": false"#, false, r#"Is "should_trigger" meant?"#),
        (r#""skils": ["ferns"], "should_trigger": true"#, false, r#"Is "skills" meant?"#),
        (r#""skills": [], "should_trigger": true"#, false, "is empty"),
        (r#""skills": ["invoices"], "skill": "ferns""#, false, "both"),
    ] {
        let run = home
            .write("c.json", format!(r#"{{"query": "send the invoice", {keys}}}"#))
            .run("skill eval c.json");
        assert!(
            run.succeeded == succeeds && (run.out.contains(words) || run.err.contains(words)),
            "{keys}: {run:?}"
        );
    }
}

#[test]
fn a_look_alike_is_pointed_out_on_save_and_skills_are_pinned() {
    let mut home = home();
    home.set("KNOWHOW_EMBEDDING_MODEL", "off").set("KNOWHOW_SKILLS_DIR", "skills");
    assert!(
        home.run("skill new plants -d Water/ferns -i Do.").err.contains("hardly be told from that of ferns")
    );
    assert_eq!(home.run("skill edit plants -d Repots/cacti").err, "");
    assert!(home.run("skill edit plants -d Send/customers/invoices").err.contains("that of invoices"));
    assert_eq!(home.json("skill pin ferns"), json!({"skill": "app:ferns", "pinned": true}));
    assert_eq!(home.ok("skill unpin ferns"), "Unpinned ferns in home.\n");
    home.set("KNOWHOW_LIST_BUDGET", "lots").fails("skill list", "KNOWHOW_LIST_BUDGET is a number");
}

use knowhow::SkillDraft;
use knowhow::model::{
    Message, Model, ModelError, ModelSpec, OnDelta, Profile, RemoteModel, Reply, Request, ScriptedModel, Stop,
};
use serde_json::json;

use crate::harness::{BODY, Server, agreeable, app, code, database, greet, mentions, tool_results};

const READ_BEFORE: &str = "You have read this above, and it hasn't changed.";

fn read(model: ScriptedModel, name: &str) -> ScriptedModel {
    model.call("read_skill", json!({"name": name}))
}

/// About `tokens` tokens, by the server's estimate.
fn long(word: &str, tokens: usize) -> serde_json::Value {
    json!({"message": format!("{word} {}", "x".repeat(tokens * 7 / 2))})
}

fn is_summarizing(request: &Request) -> bool {
    request.system.starts_with("Summarize")
}

#[tokio::test]
async fn a_revision_that_is_still_in_context_is_not_read_twice() {
    let model =
        read(read(read(read(ScriptedModel::new(), "s"), "s").say("ok"), "s").say("ok"), "s").say("ok");
    let server = Server::start(app(&model)).await;
    let (path, mut client) = (server.rest().skill("home", "s", "One.").await, server.session().await);
    client.say(json!({})).await;
    client.say(json!({})).await;
    server.rest().ok(&format!("PATCH {path}"), json!({"instructions": "Two."})).await;
    client.say(json!({})).await;
    assert_eq!(tool_results(&model.requests().pop().unwrap()), ["One.", READ_BEFORE, READ_BEFORE, "Two."]);
}

#[tokio::test]
async fn old_turns_become_a_summary_once_and_a_skill_stays_whole_or_becomes_a_pointer() {
    let folder = tempfile::tempdir().unwrap();
    let model = read(read(ScriptedModel::new(), "greet"), "audit").say("ok").say("ok");
    let model = read(model, "greet").say("ok").say("They said KIWI.").say("ok");
    let model = read(model, "audit").say("ok").context(4000);
    let skills = || app(&model).skill(greet()).skill(SkillDraft::new("audit", "Audits.", "Count MANGO."));
    let start = || Server::start(skills().database(database(folder.path())));
    let mut client = start().await.session().await;
    for message in [long("KIWI", 1000), long("LIME", 1000), long("PLUM", 500), long("FIG", 700)] {
        client.say(message).await;
    }
    let mut client = start().await.rejoin(&client).await;
    client.say(json!({})).await;

    let requests = model.requests();
    let [before, summarizing, compacted, _, last] = &requests[5..] else { panic!("{}", requests.len()) };
    assert!(is_summarizing(summarizing) && summarizing.tools.is_empty());
    assert_eq!(
        ["KIWI", "LIME", "PLUM", "BANANA", "MANGO"].map(|word| mentions(summarizing, word)),
        [1, 1, 0, 0, 0]
    );
    assert_eq!((&compacted.tools, &compacted.system), (&before.tools, &before.system));
    let summary = compacted.messages[0].text();
    assert!(
        summary.contains("<summary>\nThey said KIWI.\n</summary>")
            && summary.ends_with("\nread_skill {\"name\":\"audit\"}"),
        "{summary}"
    );
    assert_eq!((tool_results(before)[2], tool_results(compacted)), (READ_BEFORE, vec![BODY]));
    assert_eq!(last.messages[..compacted.messages.len()], compacted.messages);
    assert_eq!(tool_results(last), [BODY, "Count MANGO."]);
    assert_eq!(client.stored().await.len(), 10);
}

#[tokio::test]
async fn a_server_that_holds_less_than_was_thought_gets_a_compacted_request_and_no_tool_runs_twice() {
    let full = || ModelError::ContextFull("too long".into());
    let model = read(agreeable(2), "greet").fail_with(full()).say("Summary.").say("Summary.").say("Done.");
    let mut client = Server::start(app(&model).skill(greet())).await.session().await;
    client.say(long("KIWI", 2000)).await;
    client.say(long("LIME", 2000)).await;
    client.say(json!({"message": "Now", "skill": "planning"})).await;

    let retried = model.requests().pop().unwrap();
    assert!(retried.system.contains("## Skill: planning"));
    assert!(
        matches!(&retried.messages[..], [_, now @ Message::User { .. }, Message::Assistant { .. }, _] if now.text() == "Now")
    );
    assert_eq!((tool_results(&retried), client.stored().await.pop().unwrap()), (vec![BODY], "Done.".into()));
}

#[tokio::test]
async fn a_message_that_is_too_long_fails_its_own_turn_and_no_other() {
    let refusing = ScriptedModel::new().fail_with(ModelError::ContextFull("too long".into()));
    // The next turn summarizes the message piece by piece.
    let model = (0..60).fold(refusing, |model, _| model.say("ok")).context(4000);
    let mut client = Server::start(app(&model)).await.session().await;
    assert_eq!(code(&client.turn(long("KIWI", 100_000)).await), "MODEL_ERROR");
    client.say(json!({})).await;
    assert!(
        model.requests()[1..].iter().all(|request| serde_json::to_string(request).unwrap().len() < 4000 * 4)
    );
}

#[tokio::test]
async fn a_failed_summary_loses_nothing() {
    let model = agreeable(1).fail("busy").say("ok").context(4000);
    let mut client = Server::start(app(&model)).await.session().await;
    client.say(long("KIWI", 2500)).await;
    client.say(long("LIME", 700)).await;
    let requests = model.requests();
    assert!(is_summarizing(&requests[1]) && mentions(&requests[2], "KIWI") == 1);
}

#[tokio::test]
async fn a_message_that_is_refused_stays_stored_and_is_not_sent_again() {
    let filtered = ModelError::Status { status: 400, message: "Content Exists Risk".into() };
    let model = ScriptedModel::new()
        .reply(Reply { stop: Stop::Refused, ..Reply::default() })
        .fail_with(filtered)
        .say("ok");
    let mut client = Server::start(app(&model)).await.session().await;
    for message in ["KIWI", "KIWI again", "hello"] {
        client.turn(json!({"message": message})).await;
    }
    assert_eq!(mentions(&model.requests()[2], "KIWI"), 0);
    assert_eq!(client.stored().await, ["KIWI", "KIWI again", "hello", "ok"]);
}

#[tokio::test]
async fn a_summary_that_is_cut_off_gives_way_to_an_excerpt() {
    let model = agreeable(1)
        .reply(Reply { text: "The user wa".into(), stop: Stop::CutOff, ..Reply::default() })
        .say("ok")
        .context(4000);
    let mut client = Server::start(app(&model)).await.session().await;
    client.say(long("KIWI", 2500)).await;
    client.say(long("LIME", 1500)).await;
    assert!(model.requests()[2].messages[0].text().contains("This is an excerpt:\nUser: KIWI"));
}

#[tokio::test]
async fn ollama_is_never_sent_a_prompt_that_it_would_cut() {
    let ollama = RemoteModel::new(ModelSpec::new("ollama/small").url("http://127.0.0.1:0")).unwrap();
    let mut client = Server::start(app(&agreeable(0)).model(ollama)).await.session().await;
    let end = client.turn(long("KIWI", 5000)).await;
    assert!(end["error"]["message"].as_str().unwrap().contains("taken to hold 4096 tokens"), "{end}");
}

/// Answers "ok", and summarizes by listing the facts that it is shown.
#[derive(Clone)]
struct Archivist(ScriptedModel);

fn facts(request: &Request) -> std::collections::BTreeSet<&str> {
    let words = request.messages.iter().flat_map(|message| message.text().split_whitespace());
    words.filter(|word| word.starts_with("F#")).collect()
}

#[knowhow::async_trait]
impl Model for Archivist {
    fn profile(&self) -> &Profile {
        self.0.profile()
    }

    async fn complete(&self, request: &Request, on_delta: OnDelta<'_>) -> Result<Reply, ModelError> {
        let summary = Vec::from_iter(facts(request)).join(" ") + " noted";
        self.0
            .clone()
            .say(if is_summarizing(request) { &summary } else { "ok" })
            .complete(request, on_delta)
            .await
    }
}

#[tokio::test]
async fn each_model_sees_as_much_as_it_can_hold_and_a_summary_misses_nothing() {
    let (large, small) =
        (ScriptedModel::new().context(200_000), ScriptedModel::new().name("small").context(4096));
    let models = app(&large).model(Archivist(large.clone())).other_model(Archivist(small.clone()));
    let mut client = Server::start(models).await.session().await;
    for turn in 0..60 {
        // One message is far longer than the small model holds, with its fact in the middle.
        let padding = "word ".repeat(if turn == 30 { 6000 } else { 600 });
        client.say(json!({"message": format!("{padding}F#{turn} {padding}")})).await;
    }
    client.say(json!({"model": "small"})).await;
    client.say(json!({})).await;
    let calls = small.requests().len();
    client.say(json!({"model": "small"})).await;

    let (large, small) = (large.requests(), small.requests());
    assert!(large[60].messages.starts_with(&large[59].messages));
    assert_eq!(small.len(), calls + 1);
    assert_eq!((facts(&small[calls]).len(), mentions(&small[calls], "incomplete")), (60, 0));
    assert!(small.iter().all(|request| serde_json::to_string(request).unwrap().len() < 4096 * 7 / 2));
}

#[tokio::test]
async fn a_summary_that_had_no_room_for_everything_says_so_for_good() {
    let small = ScriptedModel::new().context(2000);
    let mut client = Server::start(app(&small).model(Archivist(small.clone()))).await.session().await;
    let many: Vec<_> = (0..400).map(|fact| format!("F#{fact}")).collect();
    client.say(json!({"message": many.join(" ")})).await;
    for _ in 0..4 {
        client.say(long("KIWI", 900)).await;
    }
    assert_eq!(mentions(&small.requests().pop().unwrap(), "The summary is incomplete"), 1);
}

//! Two apps that share nothing but their database.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use knowhow::model::{Reply, ScriptedModel, Stop};
use knowhow::{
    Builder, Code, Comparison, Event, FnTool, Input, Outcome, SkillDraft, Timing, TurnStatus, answer_of,
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Client, Server, agreeable, app, code, database, greet, kinds, tokens, write_skill};

async fn pair(builder: impl Fn() -> Builder) -> (Server, Server, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let start = || Server::start(builder().database(database(folder.path())));
    (start().await, start().await, folder)
}

/// A tool that needs confirmation, and how often it has run.
fn refund() -> (impl Fn() -> FnTool, Arc<AtomicUsize>) {
    let runs = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&runs);
    let tool = move || {
        let runs = Arc::clone(&counted);
        FnTool::new("refund", "", json!({}), move |_, _| {
            runs.fetch_add(1, Ordering::SeqCst);
            async { Ok("Refunded.".into()) }
        })
    };
    (tool, runs)
}

async fn asked(server: &Server) -> Client {
    let mut client = server.session().await;
    client.send("send_message", json!({"requestId": "turn", "message": "go"})).await;
    client.until("write_confirmation_required").await;
    client
}

#[tokio::test]
async fn another_replica_follows_a_turn_from_its_start_and_cancels_it() {
    let model = ScriptedModel::new().stall("So far so good").say("ok");
    let (one, other, _folder) = pair(|| app(&model)).await;
    let mut first = one.session().await;
    first.send("send_message", json!({"requestId": "turn", "message": "go"})).await;
    first.until("stream_token").await;

    let mut follower = other.rejoin(&first).await;
    assert_eq!(follower.ask("get_session", json!({})).await["data"]["status"], "active");
    let mut canceller = other.rejoin(&first).await;
    let end = canceller.ask("cancel", json!({})).await;
    assert_eq!((&end["type"], &end["requestId"]), (&json!("cancelled"), &json!("turn")));
    let events = follower.rest().await;
    assert_eq!(
        (kinds(&events), tokens(&events)),
        (vec!["stream_token", "cancelled"], "So far so good".into())
    );
    assert_eq!(first.rest().await.pop().unwrap()["type"], "cancelled");
    canceller.say(json!({})).await;
}

#[tokio::test]
async fn another_replica_confirms_each_call_and_gets_the_same_end() {
    let model = ScriptedModel::new().call("refund", "{}").call("refund", "{}").say("One of two is done.");
    let (tool, runs) = refund();
    let (one, other, _folder) = pair(|| app(&model).tool(tool())).await;
    let mut first = asked(&one).await;

    let mut elsewhere = other.rejoin(&first).await;
    let conversation = first.session["conversationId"].as_str().unwrap();
    let late = json!({"approved": true, "id": "another"});
    let refusal = other.rest().call(&format!("POST /conversations/{conversation}/confirm"), late).await;
    refusal.refused(409, "NO_PENDING_CONFIRMATION", "");
    assert_eq!(
        elsewhere.ask("confirm_tool_action", json!({"approved": false})).await["data"]["approved"],
        false
    );
    elsewhere.until("write_confirmation_required").await;
    assert_eq!(runs.load(Ordering::SeqCst), 0);
    elsewhere.send("confirm_tool_action", json!({"approved": true})).await;

    let (theirs, ours) = (elsewhere.rest().await, first.rest().await);
    assert_eq!(tokens(&theirs), "One of two is done.");
    let end =
        |events: &[Value]| (events.last().unwrap()["type"].clone(), events.last().unwrap()["data"].clone());
    assert_eq!(end(&theirs), end(&ours));
    assert_eq!(runs.load(Ordering::SeqCst), 1);
    assert_eq!(
        code(&elsewhere.ask("confirm_tool_action", json!({"approved": true})).await),
        "NO_PENDING_CONFIRMATION"
    );
}

#[tokio::test]
async fn an_answer_that_lost_to_another_replicas_is_not_acknowledged() {
    let model = ScriptedModel::new().call("refund", "{}").say("ok");
    let (tool, runs) = refund();
    let (one, other, _folder) = pair(|| app(&model).tool(tool())).await;
    let conversation = asked(&one).await.session["conversationId"].as_str().unwrap().parse().unwrap();

    let mirrored = other.app.owner().running_turn(conversation).await.unwrap().unwrap();
    assert!(one.app.owner().running_turn(conversation).await.unwrap().unwrap().confirm(true));
    assert!(!mirrored.decide(None, false).await);
    assert!(matches!(mirrored.finish().await, Outcome::Answered(_)));
    assert_eq!(runs.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_failure_reaches_another_replica_with_its_code() {
    let cut = Reply { text: "Half".into(), stop: Stop::CutOff, ..Reply::default() };
    let model = ScriptedModel::new().call("refund", "{}").fail("overloaded").call("refund", "{}").reply(cut);
    let (tool, _) = refund();
    let (one, other, _folder) = pair(|| app(&model).tool(tool())).await;
    for expected in ["MODEL_ERROR", "MODEL_CUT_OFF"] {
        let mut first = asked(&one).await;
        let mut elsewhere = other.rejoin(&first).await;
        elsewhere.send("confirm_tool_action", json!({"approved": true})).await;
        let end = elsewhere.rest().await.pop().unwrap();
        assert_eq!(code(&end), expected);
        assert_eq!(end["error"], first.rest().await.pop().unwrap()["error"]);
    }
}

#[test]
fn a_dead_replicas_turn_ends_as_interrupted_for_its_followers() {
    let folder = tempfile::tempdir().unwrap();
    let timing = Timing { lease: Duration::from_secs(4), ..Timing::default() };
    let model = ScriptedModel::new().stall("Hm").say("ok");
    let start = || {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let app = runtime.block_on(app(&model).timing(timing).database(database(folder.path())).build());
        (runtime, app.unwrap().owner())
    };
    let ((doomed, there), (runtime, here)) = (start(), start());
    let id = doomed.block_on(there.create_conversation(None, None)).unwrap().id;
    doomed.block_on(there.send(id, Input::new("go"))).unwrap();
    let mut turn = runtime.block_on(here.running_turn(id)).unwrap().unwrap();
    assert!(matches!(runtime.block_on(turn.next()), Some(Event::Text(text)) if text == "Hm"));
    drop(doomed);

    runtime.block_on(async {
        assert_eq!(answer_of(turn.finish().await).unwrap_err().code, Code::TurnInterrupted);
        here.ask(id, Input::new("again")).await.unwrap();
        let turns = here.turns(id, &knowhow::PageRequest::default()).await.unwrap().items;
        assert_eq!([turns[0].status, turns[1].status], [TurnStatus::Answered, TurnStatus::Interrupted]);
    });
}

#[tokio::test]
async fn replicas_learn_which_of_them_differ() {
    let folder = tempfile::tempdir().unwrap();
    let replica =
        async |builder: Builder| builder.database(database(folder.path())).build().await.unwrap().replica();
    let alike = |root: &str| {
        write_skill(&folder.path().join(root), "report", "", "The same text in another place.");
        app(&agreeable(0)).skills_dir(folder.path().join(root))
    };
    let (mut first, mut twin) =
        (replica(alike("a").skill(greet())).await, replica(alike("b").skill(greet())).await);
    assert_eq!(first.compare().await.unwrap(), Comparison::default());
    assert_eq!(twin.compare().await.unwrap(), Comparison { others: 1, ..Comparison::default() });

    let edited = SkillDraft { instructions: "Other words.".into(), ..greet() };
    let mut odd = replica(alike("a").skill(edited).owner_token("another")).await;
    assert_eq!(odd.compare().await.unwrap(), Comparison { others: 2, other_skills: 2, other_token: 2 });
    assert_eq!(first.compare().await.unwrap(), Comparison { others: 2, other_skills: 1, other_token: 1 });
    odd.leave().await.unwrap();
    assert_eq!(first.compare().await.unwrap(), Comparison { others: 1, ..Comparison::default() });
}

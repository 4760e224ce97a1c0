use std::time::Duration;

use knowhow::model::{Request, ScriptedModel};
use knowhow::{Agent, Event, Input, NewSkill, SkillPatch, Timing};
use serde_json::{Value, json};

use crate::harness::{Client, Server, agreeable, app, greet, tool_results};
use crate::rest::text;

fn saving(model: ScriptedModel, name: &str, instructions: &str) -> ScriptedModel {
    let arguments = json!({"name": name, "description": "For notes.", "instructions": instructions});
    model.call("save_skill", arguments.to_string())
}

async fn start(model: &ScriptedModel) -> Server {
    Server::start(app(model).skill(greet()).save_skill(true)).await
}

/// Makes the skill `notes`, with a file and more frontmatter, and gives its route.
async fn notes(server: &Server) -> String {
    let files = json!([{"path": "a.md", "text": "A"}]);
    let skill = json!({"name": "notes", "description": "For notes.", "instructions": "Old.", "frontmatter": "license: MIT", "files": files});
    format!("/skills/{}", text(&server.rest().ok("POST /spaces/home/skills", skill).await["skill"]))
}

async fn question(client: &mut Client) -> String {
    let asked = client.until("write_confirmation_required").await.pop().unwrap();
    client.event().await;
    text(&asked["data"]["data"]["actionDescription"]).to_owned()
}

async fn propose(client: &mut Client) -> String {
    client.send("send_message", json!({"message": "remember this"})).await;
    question(client).await
}

async fn answer(client: &mut Client, approved: bool) {
    client.send("confirm_tool_action", json!({"approved": approved})).await;
    client.rest().await;
}

fn results(model: &ScriptedModel) -> Vec<String> {
    tool_results(model.requests().last().unwrap()).into_iter().map(str::to_owned).collect()
}

fn is_offered(request: &Request) -> bool {
    request.tools.iter().any(|tool| tool.name == "save_skill")
}

#[tokio::test]
async fn a_new_skill_is_saved_as_it_was_shown_and_only_if_approved() {
    for approved in [false, true] {
        let model = saving(ScriptedModel::new(), "My Notes", "\nBe brief.\r\nSign\u{e0041} it.\n")
            .say("ok")
            .say("ok");
        let server = start(&model).await;
        let mut client = server.session().await;
        let shown = "---\nname: my-notes\ndescription: For notes.\n---\n\nBe brief.\nSign<U+E0041> it.\n";
        assert_eq!(propose(&mut client).await, format!("Save the new skill my-notes in home:\n\n{shown}"));
        answer(&mut client, approved).await;

        let found = server.rest().get("/spaces/home/skills?name=my-notes").await;
        assert_eq!(found["items"].as_array().unwrap().len(), usize::from(approved));
        if approved {
            let skill = server.rest().get(&format!("/skills/{}", text(&found["items"][0]["id"]))).await;
            assert_eq!(skill["instructions"], "Be brief.\nSign\u{e0041} it.");
            client.say(json!({})).await;
            assert!(model.requests()[2].system.contains("- my-notes: For notes."));
        }
    }
}

#[tokio::test]
async fn a_change_is_shown_as_the_diff_of_the_revision_that_it_makes() {
    let model = saving(saving(ScriptedModel::new(), "notes", "New."), "notes", "Newer.").say("ok");
    let server = start(&model).await;
    let (route, rest) = (notes(&server).await, server.rest());
    let manager = rest.user("maria", "home", "manager").await;
    let mut client = server.connect_as(text(&manager["token"])).await.unwrap();
    client.open(json!({})).await;

    let first = propose(&mut client).await;
    client.send("confirm_tool_action", json!({"approved": true})).await;
    let second = question(&mut client).await;
    answer(&mut client, true).await;
    assert!(first.ends_with("-Old.\n+New.\n"), "{first}");
    for (shown, to) in [(first, 2), (second, 3)] {
        let made = rest.get(&format!("{route}/diff?to={to}")).await;
        assert_eq!(shown, format!("Change the skill notes:\n\n{}", text(&made["diff"])));
    }
    assert_eq!(rest.get(&format!("{route}/revisions")).await["items"][0]["author"], "maria");
    assert_eq!(rest.get(&route).await["files"][0]["path"], "a.md");
}

#[tokio::test]
async fn what_someone_else_saved_meanwhile_is_kept_even_if_the_model_tries_again() {
    for exists in [true, false] {
        let model = saving(saving(ScriptedModel::new(), "notes", "Mine."), "notes", "Mine.").say("ok");
        let server = start(&model).await;
        let route = if exists { Some(notes(&server).await) } else { None };
        let mut client = server.session().await;
        propose(&mut client).await;
        let route = if let Some(route) = route { route } else { notes(&server).await };
        server.rest().ok(&format!("PATCH {route}"), json!({"instructions": "Theirs."})).await;
        answer(&mut client, true).await;
        assert_eq!(server.rest().get(&route).await["instructions"], "Theirs.");
        assert!(results(&model)[1].starts_with("Someone else has just changed this skill"));
    }
}

#[tokio::test]
async fn a_manager_who_was_demoted_meanwhile_saves_nothing() {
    let model = saving(ScriptedModel::new(), "notes", "New.").say("ok");
    let server = start(&model).await;
    let manager = server.rest().user("maria", "home", "manager").await;
    let mut client = server.connect_as(text(&manager["token"])).await.unwrap();
    client.open(json!({})).await;
    propose(&mut client).await;
    server.rest().ok("PUT /spaces/home/members/maria", json!({"role": "member"})).await;
    answer(&mut client, true).await;
    assert!(results(&model)[0].starts_with("Only the space's managers"));
}

#[tokio::test]
async fn a_draft_that_cannot_be_saved_goes_back_to_the_model_and_nobody_is_asked() {
    let cases = [
        ("greet", "x", "The app's skill greet can't be changed."),
        ("fresh", " ", "Instructions are needed"),
        ("", "x", "A name is needed"),
        ("notes", "Old.", "says exactly that already"),
        ("off", "x", "A skill that you can't read is named off."),
    ];
    let model =
        cases.iter().fold(ScriptedModel::new(), |model, (name, text, _)| saving(model, name, text)).say("ok");
    let server = start(&model).await;
    notes(&server).await;
    let me = server.app.owner();
    let off = me.create_skill("home", NewSkill::new("off", "d", "i")).await.unwrap().skill;
    me.update_skill(&off, &SkillPatch { enabled: Some(false), ..SkillPatch::default() }, None).await.unwrap();
    server.session().await.say(json!({})).await;
    assert_eq!(results(&model).len(), cases.len());
    for (result, (.., words)) in results(&model).iter().zip(cases) {
        assert!(result.contains(words), "{result}");
    }
}

#[tokio::test]
async fn only_managers_get_the_tool_and_only_in_a_conversation() {
    let model = agreeable(6);
    let agents = app(&model).agent(Agent::new("north")).agent(Agent::new("bare").skills([""; 0]));
    let server = Server::start(agents.default_agent("north").save_skill(true)).await;
    let rest = server.rest();
    let guest = rest.ok("POST /spaces/home/guest-tokens", json!({"user": "g"})).await;
    for user in [rest.user("a", "home", "manager").await, rest.user("b", "home", "member").await, guest] {
        let mut client = server.connect_as(text(&user["token"])).await.unwrap();
        client.open(json!({})).await;
        client.say(json!({})).await;
    }
    server.session().await.say(json!({"agent": "bare"})).await;
    let completion = json!({"model": "north", "messages": [{"role": "user", "content": "hi"}]});
    rest.ok("POST /../v1/chat/completions", completion).await;
    server.session().await.say(json!({})).await;
    assert_eq!(
        model.requests().iter().map(is_offered).collect::<Vec<_>>(),
        [true, false, false, false, false, true]
    );
}

#[tokio::test]
async fn on_rest_an_answer_is_for_one_call() {
    let model = saving(saving(ScriptedModel::new(), "one", "First."), "two", "Second.").say("ok");
    let server = start(&model).await;
    let rest = server.rest();
    let route = format!("/conversations/{}", text(&rest.ok("POST /conversations", json!({})).await["id"]));
    let body = json!({"message": "remember", "stream": true}).to_string().into_bytes();
    let mut events =
        rest.header("content-type", "application/json").start(&format!("POST {route}/turns"), body).await;
    let mut seen = String::new();
    let mut question = async |number: usize| loop {
        let whole = seen
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n') && line.contains(r#""type":"confirm""#));
        if let Some(line) = whole.clone().nth(number) {
            return serde_json::from_str::<Value>(line.trim_start_matches("data:")).unwrap();
        }
        seen.push_str(str::from_utf8(&events.chunk().await.unwrap().unwrap()).unwrap());
    };

    let first = question(0).await;
    let shown = "---\nname: one\ndescription: For notes.\n---\n\nFirst.\n";
    assert_eq!(
        first["preview"],
        json!({"title": "Save the new skill one in home", "text": shown, "format": "text"})
    );
    let (confirm, yes) = (format!("POST {route}/confirm"), json!({"approved": true, "id": first["id"]}));
    rest.ok(&confirm, yes.clone()).await;
    let second = question(1).await;
    assert_eq!(rest.call(&confirm, yes).await.status, 409);
    rest.ok(&confirm, json!({"approved": false, "id": second["id"]})).await;
}

#[tokio::test]
async fn after_one_question_lapses_the_turn_asks_no_other() {
    let model = saving(saving(ScriptedModel::new(), "one", "First."), "two", "Second.").say("ok");
    let timing = Timing { confirmation: Duration::from_millis(500), ..Timing::default() };
    let me = app(&model).save_skill(true).timing(timing).build().await.unwrap().owner();
    let conversation = me.create_conversation(None, None).await.unwrap().id;
    let mut turn = me.send(conversation, Input::new("remember")).await.unwrap();
    while let Some(event) = turn.next().await {
        assert!(!matches!(event, Event::Confirm(question) if question.preview.text.contains("Second.")));
    }
    assert_eq!(results(&model), ["Nobody confirmed this call in time, so it was not run."; 2]);
}

use knowhow::model::{Message, Placement, ScriptedModel};
use knowhow::{Agent, SkillDraft, SkillName, SkillResolver};
use serde_json::{Value, json};

use crate::harness::{BODY, Server, agreeable, app, code, greet, mentions, tool_results, write, write_skill};

#[tokio::test]
async fn it_lasts_one_turn_in_each_placement() {
    let root = tempfile::tempdir().unwrap();
    write_skill(root.path(), "greet", "", BODY);
    for placement in [Placement::First, Placement::AfterHistory, Placement::User] {
        let model = agreeable(3).placement(placement);
        let mut client = Server::start(app(&model).skills_dir(root.path())).await.session().await;
        client.say(json!({})).await;
        client.say(json!({"message": " say hello\n", "skill": " greet "})).await;
        client.say(json!({})).await;

        let [before, named, after] = &model.requests()[..] else { panic!() };
        let section = match (placement, &named.messages[2..]) {
            (Placement::First, [_]) => named.system.strip_prefix(&format!("{}\n\n", before.system)).unwrap(),
            (Placement::AfterHistory, [Message::System { text }, _]) => text,
            (Placement::User, [Message::User { preface, .. }]) => &preface[0],
            other => panic!("{other:?}"),
        };
        assert_eq!(
            section,
            format!("## Skill: greet\nThe user asked for this skill for this turn. Follow it.\n\n{BODY}")
        );
        assert_eq!(named.messages.last().unwrap().text(), " say hello\n");
        assert_eq!((mentions(named, "BANANA"), mentions(named, "name: greet")), (1, 0));
        assert_eq!((mentions(after, "BANANA"), mentions(after, "## Skill:")), (0, 0));
        assert_eq!(client.stored().await, ["hello", "ok", " say hello\n", "ok", "hello", "ok"]);
    }
}

#[tokio::test]
async fn one_that_does_not_resolve_runs_nothing_and_stores_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("skills");
    write_skill(folder.path(), "greet", "", BODY);
    write_skill(&root, "others", "", BODY);
    write_skill(&root, "unnameable", "user-invocable: false", BODY);
    write_skill(&root, "empty", "", "");
    let agent = Agent::new("north").skills(["greet", "unnameable", "empty"]);
    let model = agreeable(1);
    let mut rooted = Server::start(app(&model).agent(agent).skills_dir(&root)).await.session().await;
    let mut rootless = Server::start(app(&model)).await.session().await;

    let mut errors = vec![rootless.turn(json!({"skill": "others"})).await["error"].take()];
    for name in ["nope", "../greet", "greet", "others", "unnameable", "empty", "a b", &"x".repeat(5000)] {
        errors.push(rooted.turn(json!({"skill": name})).await["error"].take());
    }
    errors.dedup();
    assert_eq!(errors.len(), 1, "the answers tell the cases apart: {errors:?}");
    assert_eq!(errors[0]["code"], "SKILL_NOT_FOUND");
    for skill in [json!(["greet"]), json!(7), json!(false), json!({})] {
        assert_eq!(code(&rooted.turn(json!({"skill": skill})).await), "VALIDATION_ERROR");
    }

    assert!(model.requests().is_empty());
    assert!(rooted.stored().await.is_empty() && rootless.stored().await.is_empty());
    assert_eq!(rooted.ask("list_conversations", json!({})).await["data"]["conversations"], json!([]));
    rooted.say(json!({})).await;
}

#[tokio::test]
async fn an_absent_null_or_blank_one_gives_the_same_request() {
    let model = agreeable(4);
    let server = Server::start(app(&model).skill(greet())).await;
    for fields in [json!({}), json!({"skill": null}), json!({"skill": ""}), json!({"skill": " \t\n"})] {
        server.session().await.say(fields).await;
    }
    let mut requests: Vec<_> = model.requests().iter().map(|r| serde_json::to_vec(r).unwrap()).collect();
    requests.dedup();
    assert_eq!((model.requests().len(), requests.len()), (4, 1));
}

#[tokio::test]
async fn the_users_text_never_becomes_system_text() {
    let model = agreeable(1);
    let skill =
        SkillDraft::new("fix", "Fixes.", "Fix $ARGUMENTS now. Keep $1, ${HOME}, {{x}} and $ARGUMENTS_FILE.");
    let mut client = Server::start(app(&model).skill(skill)).await.session().await;
    client.say(json!({"message": "MANGO", "skill": "fix"})).await;
    let system = &model.requests()[0].system;
    assert!(
        system.ends_with("Fix (see the user's message) now. Keep $1, ${HOME}, {{x}} and $ARGUMENTS_FILE."),
        "{system}"
    );
    assert!(!system.contains("MANGO"));
}

#[tokio::test]
async fn one_kept_from_the_model_opens_its_files_only_on_a_turn_that_names_it() {
    let root = tempfile::tempdir().unwrap();
    write_skill(root.path(), "deploy", "disable-model-invocation: true", BODY);
    write(root.path(), "deploy/steps.md", "Step one.");
    let (whole, file) = (json!({"name": "deploy"}), json!({"name": "deploy", "file": "steps.md"}));
    let reads = |model: ScriptedModel| model.call("read_skill", &whole).call("read_skill", &file).say("ok");
    let model = reads(reads(ScriptedModel::new()));
    let mut client =
        Server::start(app(&model).agent(Agent::new("a")).skills_dir(root.path())).await.session().await;
    client.say(json!({})).await;
    client.say(json!({"skill": "deploy"})).await;

    let requests = model.requests();
    assert!(!requests[0].system.contains("deploy"));
    assert!(requests[3].system.contains(BODY) && requests[3].system.ends_with("steps.md"));
    assert_eq!(requests[0].tools, requests[3].tools);
    let [refused, also_refused, pointer, steps] = tool_results(&requests[5])[..] else { panic!() };
    assert_eq!([refused, also_refused], ["No skill \"deploy\" here. Yours: none."; 2]);
    assert!(!pointer.contains("BANANA"), "the body entered the history");
    assert_eq!(steps, "Step one.");
}

#[tokio::test]
async fn the_hosts_resolver_is_asked_last() {
    struct Host;
    #[knowhow::async_trait]
    impl SkillResolver for Host {
        async fn resolve(&self, name: &SkillName) -> Option<String> {
            match name.as_str() {
                "plain" | "greet" => Some("Hosted text.".into()),
                "whole" => Some("---\nname: whole\ndescription: d\n---\nHosted text.".into()),
                "blank" => Some(" ".into()),
                _ => None,
            }
        }
    }
    let model = agreeable(3);
    let mut client = Server::start(app(&model).skill(greet()).skill_resolver(Host)).await.session().await;
    for (name, end) in
        [("plain", "\n\nHosted text."), ("whole", "Follow it.\n\nHosted text."), ("greet", BODY)]
    {
        client.say(json!({"skill": name})).await;
        assert!(model.requests().pop().unwrap().system.ends_with(end), "{name}");
    }
    for name in ["blank", "other"] {
        let end: Value = client.turn(json!({"skill": name})).await;
        assert_eq!(code(&end), "SKILL_NOT_FOUND");
    }
}

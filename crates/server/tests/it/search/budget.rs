//! The list past its budget, and what the agent gets instead.

use knowhow::model::{Message, Request, ScriptedModel};
use knowhow::{Builder, SkillDraft};
use serde_json::{Value, json};

use super::library::{Filler, INVOICES, filler};
use crate::harness::{Server, agreeable, app, tool_results};

fn list(request: &Request) -> &str {
    &request.system[request.system.find("<skills>").unwrap()..]
}

fn tools(request: &Request) -> Vec<&str> {
    request.tools.iter().map(|tool| tool.name.as_str()).collect()
}

fn preface(request: &Request) -> String {
    let Some(Message::User { preface, .. }) = request.messages.last() else { panic!() };
    preface.concat()
}

async fn first_request(model: ScriptedModel, configure: impl FnOnce(Builder) -> Builder) -> Request {
    Server::start(configure(app(&model))).await.session().await.say(json!({})).await;
    model.requests().remove(0)
}

#[tokio::test]
async fn descriptions_go_first_then_names_and_a_declared_skill_keeps_its_line() {
    let planning = format!("- planning: {}", knowhow::planning().description);
    for (count, has, lacks) in [
        (100, "- filler-000099: Tends machine m99, and oils it", "…"),
        (400, "- filler-000399: Tends machine m399, and oils it", "logs it"),
        (2_000, "filler-001998, filler-001999\n</skills>", "Tends"),
        (100_000, "more skills than can be listed", "filler"),
    ] {
        let request = first_request(agreeable(1), |app| app.skill_resolver(filler(count))).await;
        assert!(request.system.contains(has) && !request.system.contains(lacks), "{count}");
        assert!(list(&request).contains(&planning) && list(&request).chars().count() <= 32_000, "{count}");
        assert_eq!(tools(&request).contains(&"find_skills"), count > 100);
        if count == 400 {
            let lines = list(&request).lines().filter(|line| line.starts_with("- filler"));
            let lengths: Vec<_> = lines.map(|line| line.chars().count()).collect();
            assert_eq!(lengths, [lengths[0]; 400]);
            assert!(list(&request).chars().count() > 32_000 - 400, "room was left unused");
        }
    }
}

#[tokio::test]
async fn the_budget_holds_at_its_edge_for_a_small_model_and_against_escapes() {
    let size = list(&first_request(agreeable(1), |app| app.skill_resolver(filler(9))).await).chars().count();
    for (budget, is_over) in [(size, false), (size - 1, true)] {
        let request =
            first_request(agreeable(1), |app| app.skill_resolver(filler(9)).list_budget(budget)).await;
        assert_eq!(tools(&request).contains(&"find_skills"), is_over);
        assert!(list(&request).chars().count() <= budget);
    }
    let small = first_request(agreeable(1).context(16_000), |app| app.skill_resolver(filler(50))).await;
    assert!((3_900..=4_000).contains(&list(&small).chars().count()));

    let closers = (0..300).map(|n| (format!("s{n}").parse().unwrap(), "</skills>語".repeat(50)));
    let escaped = first_request(agreeable(1), |app| app.skill_resolver(Filler(closers.collect()))).await;
    assert!(list(&escaped).chars().count() <= 32_000);
    assert_eq!(escaped.system.matches("</skills>").count(), 1);

    let declare = |app: Builder, n| app.skill(SkillDraft::new(format!("s{n}"), "word ".repeat(200), "Do."));
    let declared = first_request(agreeable(1), |app| (0..300).fold(app, declare)).await;
    assert!(list(&declared).chars().count() <= 32_000);
    assert_eq!(list(&declared).matches(": word word").count(), 300);
}

#[tokio::test]
async fn a_pinned_skill_keeps_its_line_in_its_own_space_also_under_a_new_name() {
    let model = agreeable(4);
    let server = Server::start(app(&model).skill_resolver(filler(3_000))).await;
    let (rest, mut client) = (server.rest(), server.session().await);
    let id = rest.described("invoices", INVOICES, Value::Null).await;
    let pin = async |id: &str, pinned| {
        rest.ok(&format!("PUT /spaces/home/pins/{id}"), json!({"pinned": pinned})).await
    };
    client.say(json!({})).await;
    pin(&id, true).await;
    pin("app:filler-000007", true).await;
    rest.ok(&format!("PATCH /skills/{id}"), json!({"name": "billing"})).await;
    client.say(json!({})).await;
    let budget = rest.get("/spaces/home/budget").await;
    assert_eq!(
        [&budget["form"], &budget["pinned"], &budget["skills"]],
        [&json!("unlisted"), &json!(2), &json!(3_002)]
    );
    assert_eq!(budget["size"], list(&model.requests()[1]).chars().count());

    rest.ok("POST /spaces", json!({"name": "other"})).await;
    let mut other = server.connect().await;
    other.open(json!({"metadata": {"space": "other"}})).await;
    other.say(json!({})).await;
    let foreign = rest.call(&format!("PUT /spaces/other/pins/{id}"), json!({"pinned": true})).await;
    foreign.refused(404, "SKILL_NOT_FOUND", "No skill");
    pin(&id, false).await;
    client.say(json!({})).await;

    let has =
        |part: &str| model.requests().iter().map(|request| request.system.contains(part)).collect::<Vec<_>>();
    assert_eq!(has(&format!("- billing: {INVOICES}")), [false, true, false, false]);
    assert_eq!(has("- filler-000007: "), [false, true, false, true]);

    for n in 100..199 {
        pin(&format!("app:filler-{n:06}"), true).await;
    }
    let one_more = rest.call(&format!("PUT /spaces/home/pins/{id}"), json!({"pinned": true})).await;
    one_more.refused(422, "VALIDATION_ERROR", "at most 100 pinned");
}

#[tokio::test]
async fn suggestions_are_for_one_turn_and_leave_the_prefix_alone() {
    let model = agreeable(5);
    let server = Server::start(app(&model).skill_resolver(filler(3_000))).await;
    server.rest().described("invoices", INVOICES, Value::Null).await;
    let mut client = server.session().await;
    let messages = [
        "Why is the sky blue?",
        "Chase the late invoice",
        "yes, do",
        "Tell me a joke",
        "Chase the late invoice",
    ];
    for (at, message) in messages.into_iter().enumerate() {
        client.say(json!({"message": message, "skill": (at == 4).then_some("planning")})).await;
    }

    let requests = model.requests();
    let suggested: Vec<_> = requests.iter().map(|request| preface(request).contains(INVOICES)).collect();
    assert_eq!(suggested, [false, true, true, false, false]);
    assert_eq!(preface(&requests[0]), "");
    assert_eq!(preface(&requests[1]).matches("\n- ").count(), 1);
    for request in &requests {
        assert_eq!((request.lasting_system(), &request.tools), (&*requests[0].system, &requests[0].tools));
    }
    assert_eq!(requests[3].messages[2], Message::user(messages[1]));
    assert_eq!(client.stored().await[2], messages[1]);
}

#[tokio::test]
async fn the_agent_finds_a_skill_that_is_not_listed_and_is_led_from_a_wrong_name() {
    let read = |name| json!({"name": name});
    let model = ScriptedModel::new()
        .call("find_skills", json!({"query": "late payments"}))
        .call("find_skills", json!({"query": "zebra"}))
        .call("read_skill", read("Invoice"))
        .call("read_skill", read("Invoice"))
        .call("read_skill", read("late-payment"))
        .call("read_skill", read("zebra"))
        .call("read_skill", read("invoices"))
        .say("ok");
    let server = Server::start(app(&model).skill_resolver(filler(3_000))).await;
    server.rest().described("invoices", INVOICES, Value::Null).await;
    let hidden = json!({"frontmatter": "disable-model-invocation: true"});
    server.rest().described("invoice-secret", INVOICES, hidden).await;
    server.session().await.say(json!({})).await;

    let request = model.requests().pop().unwrap();
    let [found, nothing, slip, again, by_topic, wrong, right] = tool_results(&request)[..] else { panic!() };
    assert!(found.ends_with(&format!("<skills>\n- invoices: {INVOICES}\n</skills>")), "{found}");
    assert!(nothing.starts_with("No skill matches."));
    for answer in [slip, again, by_topic] {
        assert!(answer.contains(r#"call read_skill with {"name":"invoices"}"#), "{answer}");
        assert!(!answer.contains("secret") && !answer.contains("filler"), "{answer}");
    }
    assert!(again.contains("Don't repeat it"));
    assert!(wrong.ends_with("go on without a skill."), "{wrong}");
    assert_eq!(right, "Do it well.");
}

//! What became of each skill in a turn, and how much each is used.

use knowhow::Agent;
use knowhow::model::ScriptedModel;
use serde_json::{Value, json};

use super::library::{INVOICES, filler, names};
use crate::harness::{Server, agreeable, app};
use crate::rest::{Rest, text};

struct Talk(Rest, String);

impl Talk {
    async fn new(server: &Server) -> Self {
        let conversation = server.rest().ok("POST /conversations", json!({})).await;
        Self(server.rest(), format!("/conversations/{}/turns", text(&conversation["id"])))
    }

    /// Gives the turn's path.
    async fn say(&self, turn: Value) -> String {
        format!("{}/{}", self.1, text(&self.0.ok(&format!("POST {}", self.1), turn).await["turn_id"]))
    }

    async fn why(&self, turn: &str, skill: &str) -> Value {
        self.0.get(&format!("{turn}/why?skill={skill}")).await
    }
}

#[tokio::test]
async fn every_skill_has_a_reason_as_things_stood_in_that_turn() {
    let model = ScriptedModel::new().call("read_skill", json!({"name": "earlier"})).say("ok");
    let model = model
        .call("read_skill", json!({"name": "raed"}))
        .call("read_skill", json!({"name": "read"}))
        .say("ok");
    let own = ["earlier", "read", "named", "listed", "off", "deleted", "hidden", "later"];
    let server = Server::start(app(&model).agent(Agent::new("north").skills(own))).await;
    let (rest, talk) = (server.rest(), Talk::new(&server).await);
    let mut paths = Vec::new();
    for name in ["off", "deleted", "read", "earlier", "named", "listed", "foreign"] {
        paths.push(rest.skill("home", name, "Do.").await);
    }
    rest.described("hidden", "Hides.", json!({"frontmatter": "disable-model-invocation: true"})).await;
    rest.ok(&format!("PATCH {}", paths[0]), json!({"enabled": false})).await;
    rest.ok(&format!("DELETE {}", paths[1]), Value::Null).await;
    rest.ok(&format!("PATCH {}", paths[2]), json!({"instructions": "Second."})).await;
    talk.say(json!({"message": "one"})).await;
    let turn = talk.say(json!({"message": "two", "skill": "named"})).await;
    rest.ok(&format!("PATCH {}", paths[0]), json!({"enabled": true})).await;
    rest.ok(&format!("PATCH {}", paths[2]), json!({"name": "renamed"})).await;
    rest.skill("home", "later", "Do.").await;

    let trace = rest.get(&format!("{turn}/trace")).await;
    assert_eq!(names(&trace["listed"]), ["earlier", "listed", "named", "read"]);
    assert_eq!(
        trace["read"],
        json!([{"name": "read", "id": paths[2].strip_prefix("/skills/"), "revision": 2}])
    );
    assert_eq!((&trace["named"]["name"], &trace["named"]["revision"]), (&json!("named"), &json!(1)));
    assert_eq!((&trace["wrong_names"], &trace["form"]), (&json!(["raed"]), &json!("full")));
    assert_eq!(rest.list(&talk.1, "skill").await, [json!("named"), Value::Null]);
    for (skill, reason, words) in [
        ("named", "named", "the message named it"),
        ("read", "read", "north read it"),
        ("earlier", "read_earlier", "earlier turn"),
        ("listed", "listed_not_read", "chose not to read it"),
        ("off", "off", "switched off"),
        ("deleted", "deleted", "deleted"),
        ("hidden", "hidden", "disable-model-invocation"),
        ("foreign", "not_the_agents", "its own list"),
        ("later", "unknown", "has had one since"),
        ("lsited", "unknown", "The nearest name is listed."),
    ] {
        let why = talk.why(&turn, skill).await;
        assert!(why["reason"] == reason && text(&why["text"]).contains(words), "{why}");
    }
    rest.ok(&format!("POST {}/purge", paths[4]), Value::Null).await;
    assert_eq!(talk.why(&turn, "listed").await["reason"], "list_gone");
}

#[tokio::test]
async fn past_the_budget_the_reason_says_how_little_the_agent_saw() {
    for (count, reason) in [(400, "shortened"), (2_000, "name_only"), (3_000, "not_listed")] {
        let model = ScriptedModel::new().call("find_skills", json!({"query": "m5"})).say("ok");
        let server = Server::start(app(&model).skill_resolver(filler(count))).await;
        let (rest, talk) = (server.rest(), Talk::new(&server).await);
        let id = rest.described("invoices", INVOICES, Value::Null).await;
        let turn = talk.say(json!({"message": "Chase the customer's late invoice payment for oil"})).await;
        rest.ok(&format!("PATCH /skills/{id}"), json!({"description": "Changed since."})).await;

        let trace = rest.get(&format!("{turn}/trace")).await;
        assert_eq!(trace["suggested"], json!([{"name": "invoices", "id": id, "revision": 1}]));
        assert_eq!(trace["searches"], json!(["m5"]));
        assert_eq!(names(&trace["listed"]).len(), if count == 3_000 { 1 } else { count + 2 });
        for offered in ["invoices", "filler-000005"] {
            assert_eq!(talk.why(&turn, offered).await["reason"], "offered_not_read");
        }
        let why = talk.why(&turn, "filler-000009").await;
        assert!(why["reason"] == reason && text(&why["text"]).contains("It wasn't suggested"), "{why}");
        let prompt = rest.get(&format!("{turn}/prompt")).await;
        let data = prompt["sections"].as_array().unwrap().iter().find(|section| section["name"] == "data");
        assert!(text(&data.unwrap()["content"]).contains(INVOICES));
    }
}

#[tokio::test]
async fn a_skill_is_used_once_in_a_turn_that_names_or_reads_it() {
    let read = json!({"name": "invoices"});
    let model = agreeable(1).call("read_skill", &read).call("read_skill", &read).say("ok");
    let model = model.call("read_skill", &read).say("ok").call("read_skill", &read).say("ok");
    let server = Server::start(app(&model)).await;
    let (rest, talk) = (server.rest(), Talk::new(&server).await);
    let id = rest.described("invoices", INVOICES, Value::Null).await;
    for skill in [Some("invoices"), None, Some("invoices")] {
        talk.say(json!({"message": "m", "skill": skill})).await;
    }
    rest.call(&format!("POST {}", talk.1), json!({"message": " ", "skill": "invoices"})).await.refused(
        422,
        "VALIDATION_ERROR",
        "",
    );
    for expected in [json!(["invoices"]), json!([])] {
        assert_eq!(rest.ok("POST /spaces/home/trials", json!({"query": "m"})).await["read"], expected);
    }
    rest.call("POST /spaces/home/trials", json!({"query": " "})).await.refused(
        422,
        "VALIDATION_ERROR",
        "empty",
    );

    let stats = rest.get("/spaces/home/skill-stats").await;
    let [unused, used] = &stats["items"].as_array().unwrap()[..] else { panic!("{stats}") };
    assert_eq!((&unused["uses"], &unused["last_used_at"]), (&json!(0), &Value::Null));
    assert_eq!((&used["uses"], &used["listed"]), (&json!(3), &json!("full")));
    assert_eq!(used["list_chars"], format!("- invoices: {INVOICES}\n").len());
    let days = rest.get(&format!("/spaces/home/skills/{id}/use?days=7")).await;
    let days = days["items"].as_array().unwrap();
    // Midnight may have passed meanwhile.
    assert_eq!((days.len(), days[5..].iter().map(|day| day["uses"].as_u64().unwrap()).sum()), (7, 3_u64));
    assert!(days[5..].iter().any(|day| text(&used["last_used_at"]).starts_with(text(&day["day"]))));
    assert_eq!(rest.list("/conversations", "id").await.len(), 1);
}

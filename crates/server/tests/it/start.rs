use knowhow::{Agent, FnTool, Knowhow, SkillDraft};
use serde_json::json;

use crate::harness::{Server, TOKEN, agreeable, app, greet};

#[tokio::test]
async fn a_mistake_stops_the_start() {
    let tool = |name| FnTool::new(name, "", json!({}), async |_, _| Ok(String::new()));
    let new = Knowhow::builder;
    for (builder, message) in [
        (
            new().skill(SkillDraft::new("Bad Name", "d", "i")),
            "Skill \"Bad Name\": A name is lowercase letters and digits, words joined by dashes: weekly-report.",
        ),
        (
            new().skill(greet().file("../x", "")),
            "Skill \"greet\": The path \"../x\" is not inside the skill.",
        ),
        (new().skill(greet()).skill(greet()), "Skill \"greet\": It is declared twice."),
        (new().skills_dir("no/such/root"), "The skills folder no/such/root can't be read"),
        (new().agent(Agent::new("a b")), "Agent \"a b\": A name is"),
        (new().agent(Agent::new("a").skills(["../x"])), "Agent \"a\": It lists \"../x\""),
        (new().agent(Agent::new("a")).agent(Agent::new("a")), "Agent \"a\": Another agent"),
        (
            new().default_agent("south"),
            "Agent \"south\": It is the default, but isn't defined. The agents: north.",
        ),
        (new().tool(tool("read_skill")), "Tool \"read_skill\""),
        (new().tool(tool("a.b")), "Tool \"a.b\""),
        (new().owner_token(""), "The owner's token"),
    ] {
        let error = builder.build().await.err().unwrap().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}

#[tokio::test]
async fn the_default_agent_has_planning() {
    let model = agreeable(1);
    let mut client = Server::start(app(&model)).await.session().await;
    assert_eq!(client.session["agentName"], "north");
    client.say(json!({"skill": "planning"})).await;
    let system = &model.requests()[0].system;
    assert!(system.contains("\n- planning: Turns a goal") && system.contains("Invent nothing."));
}

#[tokio::test]
async fn with_no_model_an_offline_one_repeats_and_says_so() {
    let mut client = Server::start(Knowhow::builder().owner_token(TOKEN)).await.session().await;
    client.say(json!({"message": "echo"})).await;
    assert_eq!(client.stored().await[1], "(No model is set; KNOWHOW_MODEL chooses one.) You said: echo");
}

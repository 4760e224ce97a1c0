//! The built-in skills, and switching the app's skills off in a space.

use std::path::Path;

use knowhow::model::ScriptedModel;
use knowhow::sandbox::{self, Command, Outcome, Output, Sandbox, Unavailable};
use knowhow::{Agent, Builder, Code, PageRequest, SkillName, SkillQuery, SkillResolver, WorkspaceSettings};
use serde_json::json;

use crate::harness::{Server, agreeable, app, code, mentions, tool_results, write_skill};

/// A host's sandbox that passes its check. These tests run no command.
struct Idle;

#[knowhow::async_trait]
impl Sandbox for Idle {
    async fn check(&self) -> Result<(), Unavailable> {
        Ok(())
    }

    async fn prepare(&self, _: &mut (dyn for<'a> FnMut(&'a str) + Send)) -> Result<(), sandbox::Error> {
        unreachable!()
    }

    async fn run(
        &self,
        _: Command,
        _: &mut (dyn for<'a> FnMut(Output<'a>) + Send),
    ) -> Result<Outcome, sandbox::Error> {
        unreachable!()
    }
}

fn with_bash(model: &ScriptedModel, root: &Path) -> Builder {
    app(model).skills_dir(root).sandbox(Idle, WorkspaceSettings::new(root.join("workspaces")))
}

async fn listed(server: &Server, query: &str) -> Vec<String> {
    let page = server.rest().ok(&format!("GET /spaces/home/skills?{query}"), json!(null)).await;
    let describe =
        |skill: &serde_json::Value| format!("{} {}", skill["name"], skill["source"]).replace('"', "");
    page["items"].as_array().unwrap().iter().map(describe).collect()
}

#[tokio::test]
async fn they_give_way_to_every_other_source() {
    struct Host;
    #[knowhow::async_trait]
    impl SkillResolver for Host {
        async fn resolve(&self, name: &SkillName) -> Option<String> {
            (name.as_str() == "pptx").then(|| "OURS".into())
        }
    }
    let root = tempfile::tempdir().unwrap();
    write_skill(root.path(), "pdf", "", "OURS");
    let model = agreeable(4);
    let server = Server::start(with_bash(&model, root.path()).skill_resolver(Host)).await;
    let own = json!({"name": "docx", "description": "Ours.", "instructions": "OURS"});
    server.rest().ok("POST /spaces/home/skills", own).await;
    for name in ["docx", "pdf", "pptx", "xlsx"] {
        server.session().await.say(json!({"skill": name})).await;
    }
    let seen = |text| model.requests().iter().map(|request| mentions(request, text)).collect::<Vec<_>>();
    assert_eq!(seen("OURS"), [1, 1, 1, 0]);
    assert_eq!(seen("/skills/xlsx/scripts/read_sheet.py"), [0, 0, 0, 1]);
    let expected = ["pdf folder", "planning declared", "pptx built-in", "xlsx built-in", "docx space"];
    assert_eq!(listed(&server, "nameable=true").await, expected);
    assert_eq!(server.app.owner().unused_skills("home").await.unwrap().items, []);
}

#[tokio::test]
async fn other_agents_and_callers_without_bash_lack_them() {
    let (root, model) = (tempfile::tempdir().unwrap(), agreeable(2));
    write_skill(root.path(), "PDF", "", "Ours.");
    let agents = with_bash(&model, root.path())
        .agent(Agent::new("plain"))
        .agent(Agent::new("maker").guest_tools(["bash"]));
    let server = Server::start(agents.document_skills(true)).await;
    let (owner, page) = (server.app.owner(), PageRequest::default());
    let library = owner.library(None).await.unwrap();
    assert_eq!(library.packages(&page).await.unwrap().items.len(), 1);
    assert!(library.package("pdf").await.is_ok());
    assert_eq!(library.package("xlsx").await.err().unwrap().code, Code::SkillNotFound);

    for (agent, count) in [("plain", 1), ("maker", 5)] {
        let guest = server.app.guest(agent, "home", agent).await.unwrap();
        assert_eq!(guest.skills("home", &SkillQuery::default(), &page).await.unwrap().items.len(), count);
    }
    let completion = json!({"model": "maker", "messages": [{"role": "user", "content": "hello"}]});
    server.root().ok("POST /v1/chat/completions", completion).await;
    let mut client = server.connect().await;
    client.open(json!({"agentId": "maker"})).await;
    client.say(json!({})).await;
    assert_eq!(
        model.requests().iter().map(|request| mentions(request, "- xlsx: ")).collect::<Vec<_>>(),
        [0, 1]
    );
}

#[tokio::test]
async fn a_space_switches_them_and_planning_off_for_itself() {
    let root = tempfile::tempdir().unwrap();
    write_skill(root.path(), "notes", "", "Ours.");
    let model = ScriptedModel::new().call("read_skill", json!({"name": "xlsx"})).say("ok").say("ok");
    let server = Server::start(with_bash(&model, root.path())).await;
    let switch = async |name: &str, enabled: bool| {
        let route = format!("PUT /spaces/home/skills/app:{name}/enabled");
        server.rest().call(&route, json!({"enabled": enabled})).await.status
    };
    assert_eq!(switch("xlsx", false).await, 200);
    assert_eq!(switch("planning", false).await, 200);
    assert_eq!((switch("notes", false).await, switch("absent", false).await), (403, 404));
    assert_eq!(listed(&server, "off=true").await, ["planning declared", "xlsx built-in"]);

    let mut client = server.session().await;
    assert_eq!(code(&client.turn(json!({"skill": "planning"})).await), "SKILL_NOT_FOUND");
    client.say(json!({})).await;
    let request = model.requests().pop().unwrap();
    assert_eq!(["- docx: ", "- xlsx: ", "- planning: "].map(|line| mentions(&request, line)), [1, 0, 0]);
    assert!(!tool_results(&request)[0].contains("read_sheet.py"));
    assert!(server.app.owner().library(None).await.unwrap().package("planning").await.is_err());
    let found = server.rest().ok("GET /spaces/home/search?query=Excel+PowerPoint", json!(null)).await;
    assert!(found.to_string().contains("app:pptx") && !found.to_string().contains("app:xlsx"));

    server.rest().ok("POST /spaces", json!({"name": "other"})).await;
    assert!(server.app.owner().library(Some("other")).await.unwrap().package("planning").await.is_ok());
    assert_eq!(switch("planning", true).await, 200);
    client.say(json!({"skill": "planning"})).await;
}

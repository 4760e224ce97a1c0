//! Which tools a library's host gets. `e2e/workspace` runs commands, as that needs bubblewrap.

use knowhow::sandbox::{Command, Error, Outcome, Output, Sandbox, Unavailable};
use knowhow::{Builder, FnTool, Input, SandboxStatus, SessionOptions, WorkspaceSettings};
use serde_json::json;

use crate::harness::{agreeable, app};

/// A host's own sandbox, whose check gives this.
struct Checked(Result<(), Unavailable>);

#[knowhow::async_trait]
impl Sandbox for Checked {
    async fn check(&self) -> Result<(), Unavailable> {
        self.0.clone()
    }

    async fn prepare(&self, _: &mut (dyn for<'a> FnMut(&'a str) + Send)) -> Result<(), Error> {
        unreachable!("a start installs nothing")
    }

    async fn run(
        &self,
        _: Command,
        _: &mut (dyn for<'a> FnMut(Output<'a>) + Send),
    ) -> Result<Outcome, Error> {
        unreachable!("these turns run no command")
    }
}

#[tokio::test]
async fn only_a_sandbox_that_works_adds_tools_and_a_hosts_own_keep_their_names() {
    let folder = tempfile::tempdir().unwrap();
    let copies = folder.path().join("workspaces");
    let broken = Unavailable { reason: "Why.".into(), fix: "How.".into() };
    let unavailable = SandboxStatus::Unavailable { reason: "Why.".into(), fix: "How.".into() };
    for (check, own_tool, status, expected) in [
        (None, None, SandboxStatus::Off, "read_skill"),
        (Some(Err(broken)), None, unavailable, "read_skill"),
        (Some(Ok(())), None, SandboxStatus::Ready, "bash create_file read_skill view_file"),
        (Some(Ok(())), Some("create_file"), SandboxStatus::Ready, "bash create_file read_skill view_file"),
        (Some(Ok(())), Some("bash"), SandboxStatus::Ready, "bash read_skill"),
    ] {
        let model = agreeable(1);
        let own =
            own_tool.map(|name| FnTool::new(name, "The host's.", json!({}), async |_, _| Ok(String::new())));
        let mut builder = own.into_iter().fold(app(&model), Builder::tool);
        if let Some(check) = check {
            builder = builder.sandbox(Checked(check), WorkspaceSettings::new(&copies));
        }
        let me = builder.build().await.unwrap().owner();
        let session = me.open_session(SessionOptions::default()).await.unwrap();
        me.ask(session.conversation_id, Input::new("Hello")).await.unwrap();

        let tools = &model.requests()[0].tools;
        assert_eq!(tools.iter().map(|tool| tool.name.as_str()).collect::<Vec<_>>().join(" "), expected);
        let hosts = tools.iter().find(|tool| tool.description == "The host's.");
        assert_eq!(hosts.map(|tool| tool.name.as_str()), own_tool);
        assert_eq!(me.sandbox_status().unwrap(), status);
        assert!(!copies.exists());
    }
}

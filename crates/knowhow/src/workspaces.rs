//! Whether commands can run, and who may run them.

use std::sync::Arc;

use knowhow_catalog::Snapshot;
use knowhow_chat::{Addition, Tool};
use knowhow_model::Model;
use knowhow_sandbox::{Sandbox, Unavailable};
use knowhow_workspace::{BASH, Workspaces};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::CheckedAgent;
use crate::app::App;
use crate::{Caller, Knowhow, Result, Right};

/// Whether the app's agents can run commands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "state", rename_all = "lowercase")]
pub enum SandboxStatus {
    /// The sandbox passed its check at the start.
    Ready,
    /// The app has no sandbox.
    Off,
    /// The sandbox failed its check at the start, so no agent has the `bash` tool.
    Unavailable {
        /// What is wrong.
        reason: String,
        /// What the operator should do before starting again. Commands are in backticks.
        fix: String,
    },
}

/// The app's sandbox after its check. It is `None` if the app has none.
pub(crate) type CheckedSandbox = Option<Result<Arc<dyn Sandbox>, Unavailable>>;

pub(crate) async fn check(sandbox: Option<Arc<dyn Sandbox>>) -> CheckedSandbox {
    let sandbox = sandbox?;
    Some(sandbox.check().await.map(|()| sandbox))
}

impl App {
    /// The sandbox, if it works.
    pub(crate) fn working_sandbox(&self) -> Option<&Arc<dyn Sandbox>> {
        self.sandbox.as_ref()?.as_ref().ok()
    }

    /// Takes what was just deleted or purged off this machine's disk.
    pub(crate) async fn sweep_workspaces(&self) {
        if let Some(workspaces) = &self.workspaces {
            workspaces.sweep().await;
        }
    }

    fn has_tool(&self, agent: Option<&CheckedAgent>, name: &str) -> bool {
        self.tools
            .iter()
            .chain(agent.iter().flat_map(|agent| &agent.tools))
            .any(|tool| tool.spec().name == name)
    }
}

impl Knowhow {
    /// The task ends with the app.
    pub(crate) fn start_sweeping(&self) {
        let Some(workspaces) = self.0.workspaces.clone() else { return };
        self.0.upkeep.lock().spawn(async move {
            loop {
                workspaces.sweep().await;
                tokio::time::sleep(Workspaces::SWEEP_INTERVAL).await;
            }
        });
    }
}

impl Caller {
    /// Whether agents can run commands, and if not, why. It isn't for guests.
    pub fn sandbox_status(&self) -> Result<SandboxStatus> {
        self.require(Right::SeeAgentWork)?;
        Ok(match self.app.sandbox.clone() {
            None => SandboxStatus::Off,
            Some(Ok(_)) => SandboxStatus::Ready,
            Some(Err(Unavailable { reason, fix })) => SandboxStatus::Unavailable { reason, fix },
        })
    }

    /// Whether the caller's stored turns can run commands, with this agent or else with their default one. An agent
    /// that has another tool named `bash` keeps it, and gets no workspace.
    pub(crate) fn has_bash(&self, agent: Option<&CheckedAgent>) -> bool {
        let agent = agent.or_else(|| self.app.agents.get_or_default(self.only_agent()).ok());
        self.app.working_sandbox().is_some()
            && !self.app.has_tool(agent, BASH)
            && (self.may(Right::UseEveryTool) || agent.is_some_and(|agent| agent.guest_tools.contains(BASH)))
    }

    /// The workspace's tools for one turn, but for those whose names the agent's other tools have.
    pub(crate) fn workspace(
        &self,
        agent: &CheckedAgent,
        skills: &Snapshot,
        model: &dyn Model,
    ) -> Option<Addition> {
        let (workspaces, sandbox) = self.app.workspaces.as_ref().zip(self.app.working_sandbox())?;
        let mut addition = workspaces.for_turn(Arc::clone(sandbox), skills.clone(), model.profile());
        addition.tools.retain(|tool: &Arc<dyn Tool>| !self.app.has_tool(Some(agent), &tool.spec().name));
        Some(addition)
    }
}

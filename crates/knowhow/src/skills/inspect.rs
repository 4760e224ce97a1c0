//! What an agent would be given, shown without running a turn.

use knowhow_chat::SentPrompt;
use serde_json::Value;

use crate::plan::{PlanRequest, Purpose};
use crate::{Caller, Code, Error, Result, Role};

impl Caller {
    /// What `read_skill` answers an agent that calls it with `arguments`. For the space's members.
    pub async fn reading(&self, space: &str, agent: &str, arguments: Value) -> Result<String> {
        let (space, agent) = (self.space_as(space, Role::Member).await?, self.agent(agent)?);
        let skills = self.snapshot(&space, Some(agent)).await?.uncounted();
        let skills = skills.in_folder(self.has_bash(Some(agent)).then_some(knowhow_sandbox::SKILLS));
        skills
            .read_skill(&arguments)
            .await
            .map_err(|error| Error::new(Code::SkillNotFound, error.to_string()))
    }

    /// The tools and the system text that the caller's next turn with an agent starts with. For the space's members.
    pub async fn prefix(&self, space: &str, agent: &str) -> Result<SentPrompt> {
        let (space, agent) = (self.space_as(space, Role::Member).await?, self.agent(agent)?);
        let purpose = Purpose::Preview(space);
        let plan =
            self.plan(PlanRequest { purpose, agent, model: None, skill: None, message: Vec::new() }).await?;
        Ok(plan.spec.prefix().await?)
    }
}

//! What an agent would be given, shown without running a turn.

use std::sync::Arc;

use knowhow_chat::{Context, Named, SentPrompt};
use serde_json::Value;

use crate::{Caller, Code, Error, Result, Role};

impl Caller {
    /// What `read_skill` answers an agent that calls it with `arguments`. For the space's members.
    pub async fn reading(&self, space: &str, agent: &str, arguments: Value) -> Result<String> {
        let (space, agent) = (self.space_as(space, Role::Member).await?, self.agent(agent)?);
        let skills = self.snapshot(&space, Some(agent)).await?.uncounted();
        skills
            .read_skill(&arguments)
            .await
            .map_err(|error| Error::new(Code::SkillNotFound, error.to_string()))
    }

    /// The tools and the system text that the caller's next turn with an agent starts with. For the space's members.
    pub async fn prefix(&self, space: &str, agent: &str) -> Result<SentPrompt> {
        let (space, agent) = (self.space_as(space, Role::Member).await?, self.agent(agent)?);
        let skills = self.snapshot(&space, Some(agent)).await?;
        let is_manager = self.role_in(&space) == Some(Role::Manager);
        let save_skill = is_manager.then(|| self.save_skill_in(space.id, agent, &skills)).flatten();
        let skills: Arc<dyn Context> = Arc::new(skills.for_turn(None).await?.unwrap_or_default());
        let space = Named { id: space.id, name: space.name };
        let mut spec = self.turn_spec(space, agent, &agent.model, String::new(), [skills]);
        spec.tools.extend(save_skill);
        Ok(spec.prefix().await?)
    }
}

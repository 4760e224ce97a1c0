//! What an agent would be given, shown without running a turn.

use std::sync::Arc;

use knowhow_catalog::READ_SKILL;
use knowhow_chat::{Context, Named, SentPrompt, TurnInfo, TurnSpec};
use knowhow_store::SpaceRow;
use serde_json::Value;
use uuid::Uuid;

use crate::agent::CheckedAgent;
use crate::{Caller, Code, Error, Result, Role};

impl Caller {
    /// What `read_skill` answers an agent that calls it with `arguments`. For the space's members.
    pub async fn reading(&self, space: &str, agent: &str, arguments: Value) -> Result<String> {
        let (space, agent) = (self.space_as(space, Role::Member).await?, self.agent(agent)?);
        let tools = self
            .snapshot(&space, Some(agent))
            .await?
            .uncounted()
            .for_turn(None)
            .await?
            .unwrap_or_default()
            .tools;
        let missing = |words: String| Error::new(Code::SkillNotFound, words);
        let tool = tools.iter().find(|tool| tool.spec().name == READ_SKILL);
        let tool = tool.ok_or_else(|| missing("This agent has no skill to read.".into()))?;
        tool.call(arguments, Arc::new(self.no_turn(space, agent)))
            .await
            .map_err(|error| missing(error.to_string()))
    }

    /// The tools and the system text that the caller's next turn with an agent starts with. For the space's members.
    pub async fn prefix(&self, space: &str, agent: &str) -> Result<SentPrompt> {
        let (space, agent, app) = (self.space_as(space, Role::Member).await?, self.agent(agent)?, &self.app);
        let skills = self.snapshot(&space, Some(agent)).await?;
        let is_manager = self.role_in(&space) == Some(Role::Manager);
        let save_skill = is_manager.then(|| self.save_skill_in(space.id, agent, &skills)).flatten();
        let skills: Arc<dyn Context> = Arc::new(skills.for_turn(None).await?.unwrap_or_default());
        let spec = TurnSpec {
            info: self.no_turn(space, agent),
            images: Vec::new(),
            label: None,
            placement: app.placement.unwrap_or(agent.model.profile().placement),
            model: Arc::clone(&agent.model),
            contexts: [&agent.instructions]
                .into_iter()
                .chain(&app.contexts)
                .cloned()
                .chain([skills])
                .collect(),
            tools: app.tools.iter().chain(&agent.tools).cloned().chain(save_skill).collect(),
        };
        Ok(spec.prefix().await?)
    }

    pub(super) fn no_turn(&self, space: SpaceRow, agent: &CheckedAgent) -> TurnInfo {
        TurnInfo {
            user: self.user.clone(),
            space: Named { id: space.id, name: space.name },
            agent: agent.named.clone(),
            conversation_id: Uuid::nil(),
            message: String::new(),
        }
    }
}

use std::sync::Arc;

use knowhow_chat::{Answer, Context, Named, Outcome, Turn, TurnInfo, TurnSpec};
use knowhow_model::Image;
use uuid::Uuid;

use crate::error::quoted;
use crate::{Caller, Code, Error, Result};

/// What a user says in one turn.
#[derive(Debug, Clone, Default)]
pub struct Input {
    /// Stored exactly as it is.
    pub text: String,
    /// A skill for this turn only. A blank name is none.
    pub skill: Option<String>,
    /// Who answers, if not the conversation's agent.
    pub agent: Option<String>,
    /// Which of the app's models answers, if not the agent's.
    pub model: Option<String>,
    /// Stored with the text.
    pub images: Vec<Image>,
    /// What [`Turn::label`] gives to everyone who follows the turn.
    pub label: Option<String>,
}

impl Input {
    /// An ordinary message.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Names a skill for this turn.
    #[must_use]
    pub fn skill(self, name: impl Into<String>) -> Self {
        Self { skill: Some(name.into()), ..self }
    }

    /// Says who answers this turn.
    #[must_use]
    pub fn agent(self, name: impl Into<String>) -> Self {
        Self { agent: Some(name.into()), ..self }
    }
}

impl Caller {
    /// Starts a turn, and returns once the message is stored. After an error, no model was called and
    /// nothing is stored.
    pub async fn send(&self, conversation: Uuid, input: Input) -> Result<Turn> {
        let app = &self.app;
        let conversation = self.own_conversation(conversation).await?;
        if conversation.space_archived {
            return Err(Error::new(Code::SpaceArchived, "This space is archived. Restore it to go on."));
        }
        let agent = app.agents.get(given(input.agent.as_deref()).unwrap_or(&conversation.agent))?;
        let model = match given(input.model.as_deref()) {
            None => &agent.model,
            Some(name) => {
                let found =
                    app.agents.all.iter().map(|agent| &agent.model).find(|m| m.profile().name == name);
                found
                    .ok_or_else(|| Error::invalid(format!("No model {} is configured here.", quoted(name))))?
            }
        };
        let skills =
            app.catalog.snapshot(agent.skills.clone()).await.for_turn(given(input.skill.as_deref())).await;
        let skills = skills.ok_or_else(|| {
            Error::new(Code::SkillNotFound, "This agent has no skill by that name, so the turn didn't run.")
        })?;
        // The list comes last, as it is the part of the system text that changes most.
        let contexts = [&agent.instructions].into_iter().chain(&app.contexts).cloned();
        let spec = TurnSpec {
            info: TurnInfo {
                user: self.user.clone(),
                space: Named { id: conversation.space_id, name: conversation.space_name },
                agent: agent.named.clone(),
                conversation_id: conversation.id,
                message: input.text,
            },
            images: input.images,
            label: input.label,
            placement: app.placement.unwrap_or(model.profile().placement),
            model: Arc::clone(model),
            contexts: contexts.chain([Arc::new(skills) as Arc<dyn Context>]).collect(),
            tools: app.tools.clone(),
        };
        Ok(app.chat.start(spec).await?)
    }

    /// Runs a turn to its end. With nobody to ask, every call that needs confirmation is refused.
    pub async fn ask(&self, conversation: Uuid, input: Input) -> Result<Answer> {
        match self.send(conversation, input).await?.finish().await {
            Outcome::Answered(answer) => Ok(answer),
            Outcome::Cancelled => Err(Error::new(Code::Cancelled, "The turn was cancelled.")),
            Outcome::Failed(error) => Err(error.into()),
        }
    }

    /// The conversation's turn, from its first event, if this process is running one.
    pub async fn running_turn(&self, conversation: Uuid) -> Result<Option<Turn>> {
        Ok(self.app.chat.running_turn(self.own_conversation(conversation).await?.id))
    }
}

fn given(text: Option<&str>) -> Option<&str> {
    text.map(str::trim).filter(|text| !text.is_empty())
}

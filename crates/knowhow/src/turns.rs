use std::collections::BTreeMap;
use std::sync::Arc;

use knowhow_chat::{Answer, Context, Named, Outcome, Turn, TurnInfo, TurnSpec};
use knowhow_model::{Image, Model};
use uuid::Uuid;

use crate::access::must_be_active;
use crate::agent::CheckedAgent;
use crate::error::quoted;
use crate::skills::Earlier;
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
        must_be_active(conversation.space_archived)?;
        let agent = self.agent(given(input.agent.as_deref()).unwrap_or(&conversation.agent))?;
        let model = given(input.model.as_deref()).map_or(Ok(&agent.model), |name| self.model(name))?;
        let skills = app.catalog.in_space(conversation.space_id, conversation.skills_version).await?;
        let skills = skills.only(agent.skills.clone()).for_model(&**model);
        let save_skill = self.save_skill_tool(&conversation, agent, &skills);
        let earlier = Earlier::InConversation(conversation.id);
        let mut skills =
            self.turn_skills(skills, given(input.skill.as_deref()), &input.text, earlier).await?;
        let space = Named { id: conversation.space_id, name: conversation.space_name };
        let mut spec = self.turn_spec(space, agent, model, input.text, skills.contexts());
        (spec.info.conversation_id, spec.images, spec.label) = (conversation.id, input.images, input.label);
        spec.tools.extend(save_skill);
        let turn = app.chat.start(spec).await?;
        skills.count_named();
        Ok(turn)
    }

    /// A turn that has no conversation yet, with the app's and the agent's contexts and tools. The skills' list is
    /// among those `added` last, as it is the part of the system text that changes most.
    pub(crate) fn turn_spec(
        &self,
        space: Named,
        agent: &CheckedAgent,
        model: &Arc<dyn Model>,
        message: String,
        added: impl IntoIterator<Item = Arc<dyn Context>>,
    ) -> TurnSpec {
        let (app, user) = (&self.app, self.user.clone());
        TurnSpec {
            info: TurnInfo { user, space, agent: agent.named.clone(), conversation_id: Uuid::nil(), message },
            images: Vec::new(),
            label: None,
            placement: app.placement.unwrap_or(model.profile().placement),
            model: Arc::clone(model),
            contexts: [&agent.instructions].into_iter().chain(&app.contexts).cloned().chain(added).collect(),
            tools: app.tools.iter().chain(&agent.tools).cloned().collect(),
        }
    }

    /// One of the configured models. A guest has only their agent's, as another may cost far more.
    fn model(&self, name: &str) -> Result<&Arc<dyn Model>> {
        let agents = self.app.agents.all.iter().filter(|agent| self.may_use_agent(&agent.named.name));
        let models =
            agents.map(|agent| &agent.model).chain(self.app.models.iter().filter(|_| self.guest.is_none()));
        let models: BTreeMap<_, _> = models.map(|model| (model.profile().name.as_str(), model)).collect();
        let names = || models.keys().copied().collect::<Vec<_>>().join(", ");
        models.get(name).copied().ok_or_else(|| {
            Error::invalid(format!("No model {} here. The models: {}.", quoted(name), names()))
        })
    }

    /// Runs a turn to its end. With nobody to ask, every call that needs confirmation is refused.
    pub async fn ask(&self, conversation: Uuid, input: Input) -> Result<Answer> {
        answer_of(self.send(conversation, input).await?.finish().await)
    }

    /// Answers the conversation's waiting tool call, and gives its turn from there on. Given a call's id, it answers no other.
    pub async fn confirm(&self, conversation: Uuid, call: Option<&str>, approved: bool) -> Result<Turn> {
        match self.running_turn(conversation).await?.map(Turn::from_now) {
            Some(turn) if turn.decide(call, approved).await => Ok(turn),
            _ => Err(Error::new(Code::NoPendingConfirmation, "No tool call waits for an answer.")),
        }
    }

    /// The conversation's turn from its first event, whichever process runs it.
    pub async fn running_turn(&self, conversation: Uuid) -> Result<Option<Turn>> {
        let leased = self.own_conversation(conversation).await?.running_turn;
        Ok(self.app.chat.running_turn(conversation, leased).await?)
    }
}

/// A turn's answer, or an error that says why it has none.
pub fn answer_of(outcome: Outcome) -> Result<Answer> {
    match outcome {
        Outcome::Answered(answer) => Ok(answer),
        Outcome::Cancelled => Err(Error::new(Code::Cancelled, "The turn was cancelled.")),
        Outcome::Failed(error) => Err(error.into()),
    }
}

pub(crate) fn given(text: Option<&str>) -> Option<&str> {
    text.map(str::trim).filter(|text| !text.is_empty())
}

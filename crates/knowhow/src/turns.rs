use knowhow_chat::{Answer, Outcome, Turn};
use knowhow_model::{File, Image, Part};
use uuid::Uuid;

use crate::plan::{Plan, PlanRequest, Purpose, given};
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
    /// Stored with the text, which may then be empty. Each has its bytes, or is from [`Caller::upload`].
    pub files: Vec<File>,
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

    /// Attaches a file.
    #[must_use]
    pub fn file(mut self, file: File) -> Self {
        self.files.push(file);
        self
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
        let conversation = self.own_conversation(conversation).await?;
        let Input { text, skill, agent, model, images, files, label } = input;
        let attached = images.into_iter().map(Part::Image).chain(files.into_iter().map(Part::File));
        let request = PlanRequest {
            agent: self.agent(given(agent.as_deref()).unwrap_or(&conversation.agent))?,
            purpose: Purpose::Stored(conversation),
            model: model.as_deref(),
            skill: skill.as_deref(),
            message: [Part::Text(text)].into_iter().chain(attached).collect(),
        };
        let Plan { spec, skills } = self.plan(request).await?;
        let turn = self.app.chat.start(spec, label).await?;
        skills.count_named();
        Ok(self.visible_turn(turn))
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
        Ok(self.app.chat.running_turn(conversation, leased).await?.map(|turn| self.visible_turn(turn)))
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

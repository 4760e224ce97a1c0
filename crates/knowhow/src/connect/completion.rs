//! A turn for a client that keeps the conversation itself.

use knowhow_chat::{ChatError, Given};
use knowhow_model::{Controls, Delta, Message, ModelError, OnDelta, Reply, ToolSpec};

use crate::plan::{Plan, PlanRequest, Purpose};
use crate::{Caller, Error, Result, Right, Role};

/// A whole conversation, for an agent to go on with.
#[derive(Debug, Clone, Default)]
pub struct Completion {
    /// Whose skills the agent has, if not the caller's own space's.
    pub space: Option<String>,
    /// Who answers.
    pub agent: String,
    /// A skill for this request only. A blank name is none.
    pub skill: Option<String>,
    /// Oldest first. System messages join the agent's instructions, wherever they stand.
    pub messages: Vec<Message>,
    /// Tools that the caller runs. A call of one ends the reply.
    pub tools: Vec<ToolSpec>,
    /// What is asked of the reply's form.
    pub controls: Controls,
}

impl Caller {
    /// The agent's next reply, with no conversation stored. Dropping the future ends the work.
    pub async fn complete(&self, completion: Completion, on_delta: OnDelta<'_>) -> Result<Reply> {
        let Completion { space, agent, skill, messages, tools, controls } = completion;
        let space = self.space_or_own(space.as_deref(), Role::Guest).await?;
        let agent = self.agent(&agent)?;
        let (system, mut before): (Vec<_>, Vec<_>) =
            messages.into_iter().partition(|message| matches!(message, Message::System { .. }));
        if !(system.is_empty() && tools.is_empty()) {
            self.require(Right::InstructAgent)?;
        }
        let is_users = |message: &Message| matches!(message, Message::User { .. });
        let after = before.split_off(before.iter().rposition(is_users).map_or(0, |at| at + 1));
        let Some(Message::User { parts, .. }) = before.pop() else {
            return Err(Error::invalid("The messages need one from the user."));
        };
        let purpose = Purpose::Completion {
            space,
            system: system.iter().map(Message::text).collect::<Vec<_>>().join("\n\n"),
            earlier_message: before.iter().rfind(|message| is_users(message)).map(Message::text),
        };
        let request = PlanRequest { purpose, agent, model: None, skill: skill.as_deref(), message: parts };
        let Plan { spec, skills } = self.plan(request).await?;
        // A request that brings tool results goes on with a turn that has been counted.
        if after.is_empty() {
            skills.count_named();
        }
        let sees_work = self.may(Right::SeeAgentWork);
        let mut pass_on = |delta: Delta<'_>| {
            if sees_work || matches!(delta, Delta::Text(_)) {
                on_delta(delta);
            }
        };
        match self.app.chat.complete(spec, Given { before, after, tools, controls }, &mut pass_on).await {
            // What a provider wants back holds the model's reasoning, and this conversation can't carry it.
            Ok(reply) => Ok(Reply { replay: knowhow_model::Replay::default(), ..reply }),
            Err(error) => Err(match if sees_work { error } else { error.without_details() } {
                // Here these are the caller's to mend, and a client retries what is the server's fault.
                error @ (ChatError::ToolNamedTwice(_) | ChatError::Model(ModelError::ContextFull(_))) => {
                    Error::invalid(error.to_string())
                }
                error => error.into(),
            }),
        }
    }
}

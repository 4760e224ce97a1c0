//! A turn for a client that keeps the conversation itself.

use std::sync::Arc;

use knowhow_chat::{Addition, ChatError, Context, Given, Named, TurnSpec};
use knowhow_model::{Controls, Message, ModelError, OnDelta, Reply, ToolSpec};

use crate::access::must_be_active;
use crate::skills::Earlier;
use crate::turns::given;
use crate::{Caller, Code, Error, Result, Role};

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
        let app = &self.app;
        let space = self.space_or_own(space.as_deref(), Role::Guest).await?;
        must_be_active(space.archived)?;
        let agent = self.agent(&agent)?;
        let (system, mut before): (Vec<_>, Vec<_>) =
            messages.into_iter().partition(|message| matches!(message, Message::System { .. }));
        if self.guest.is_some() && !(system.is_empty() && tools.is_empty()) {
            let refusal = "A guest can't give system messages or tools, as they would overrule the agent's.";
            return Err(Error::new(Code::Forbidden, refusal));
        }
        let last_user = before.iter().rposition(|message| matches!(message, Message::User { .. }));
        let after = before.split_off(last_user.map_or(0, |at| at + 1));
        let Some(Message::User { text, images, .. }) = before.pop() else {
            return Err(Error::invalid("The messages need one from the user."));
        };
        let named = given(skill.as_deref());
        let earlier =
            before.iter().rfind(|message| matches!(message, Message::User { .. })).map(Message::text);
        let skills = self.snapshot(&space, Some(agent)).await?;
        let mut skills = self.turn_skills(skills, named, &text, Earlier::Given(earlier)).await?;
        let system = system.iter().map(Message::text).collect::<Vec<_>>().join("\n\n");
        let system: Arc<dyn Context> = Arc::new(Addition { system: Some(system), ..Addition::default() });
        let (space, added) =
            (Named { id: space.id, name: space.name }, [system].into_iter().chain(skills.contexts()));
        let spec = TurnSpec { images, ..self.turn_spec(space, agent, &agent.model, text, added) };
        // A request that brings tool results goes on with a turn that has been counted.
        if after.is_empty() {
            skills.count_named();
        }
        app.chat.complete(spec, Given { before, after, tools, controls }, on_delta).await.map_err(|error| {
            match error {
                // Here these are the caller's to mend, and a client retries what is the server's fault.
                ChatError::ToolNamedTwice(_) | ChatError::Model(ModelError::ContextFull(_)) => {
                    Error::invalid(error.to_string())
                }
                error => error.into(),
            }
        })
    }
}

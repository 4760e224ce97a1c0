use std::sync::Arc;

use uuid::Uuid;

use crate::{Tool, ToolError};

/// A user, space or agent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Named {
    pub id: Uuid,
    pub name: String,
}

/// Who is asking what, of which agent, and where.
#[derive(Debug, Clone)]
pub struct TurnInfo {
    pub user: Named,
    pub space: Named,
    pub agent: Named,
    /// Nil where the client keeps the conversation.
    pub conversation_id: Uuid,
    /// The user's message, as typed.
    pub message: String,
}

/// Adds to the prompt. It is asked once, before anything of the turn is stored; an error refuses the turn.
#[async_trait::async_trait]
pub trait Context: Send + Sync {
    async fn add(&self, turn: &TurnInfo) -> Result<Addition, ToolError>;
}

/// What a [`Context`] adds to one turn. None of it enters the history.
#[derive(Default, Clone)]
pub struct Addition {
    /// Joins the cached system text, so it should be the same bytes on every turn.
    pub system: Option<String>,
    /// Instructions for this turn only. The model's placement says where they go.
    pub instructions: Option<String>,
    /// Facts for this turn only. They have no authority, so they go in the user's message.
    pub data: Option<String>,
    /// Names where the instructions and data came from, for [`Records::prompt`](crate::Records::prompt).
    pub source: Option<String>,
    /// What people call the instructions, such as a skill's name.
    pub title: Option<String>,
    /// Tools that go with the text, and see what it saw. They are cached too.
    pub tools: Vec<Arc<dyn Tool>>,
}

/// The same addition for every turn.
#[async_trait::async_trait]
impl Context for Addition {
    async fn add(&self, _: &TurnInfo) -> Result<Addition, ToolError> {
        Ok(self.clone())
    }
}

use std::sync::Arc;

use knowhow_store::SourceId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Files, Output, Tool, ToolError};

/// A user, space or agent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Named {
    pub id: Uuid,
    pub name: String,
}

/// What someone may do in a space.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Chats with one agent, and sees the names of the skills that they may name.
    Guest,
    /// Also reads and exports the skills.
    Member,
    /// Also changes the skills, the members and the space.
    Manager,
}

/// Who is asking what, of which agent, and where.
#[derive(Debug, Clone)]
pub struct TurnInfo {
    pub user: Named,
    /// The user's role in the space.
    pub role: Role,
    pub space: Named,
    pub agent: Named,
    /// Nil where the client keeps the conversation.
    pub conversation_id: Uuid,
    /// The user's message, as typed.
    pub message: String,
    /// Where a tool call reports its progress and adds to its result. Outside a call it does nothing.
    pub output: Output,
    /// The conversation's files, for a tool.
    pub files: Files,
}

/// Something that text was taken from, such as a skill.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Citation {
    pub id: SourceId,
    /// What people called it at the time.
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<usize>,
}

/// What a system text was made from. It is stored once for all the turns that share the text.
#[derive(Debug, PartialEq, Eq)]
pub struct SystemRecord {
    pub(crate) json: String,
    pub(crate) digest: String,
    pub(crate) quoted: Vec<Uuid>,
}

impl SystemRecord {
    /// [`TurnFacts`](crate::TurnFacts) gives `record` back. A purge of any source that is `quoted` removes the stored text.
    pub fn new(record: &serde_json::Value, quoted: impl IntoIterator<Item = SourceId>) -> Self {
        let json = record.to_string();
        let quoted = quoted.into_iter().filter_map(|id| id.stored()).collect();
        Self { digest: crate::text::digest(&json), json, quoted }
    }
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
    /// What that text was made from. If several additions have a record, the last is kept.
    pub system_record: Option<Arc<SystemRecord>>,
    /// Instructions for this turn only. The model's placement says where they go.
    pub instructions: Option<String>,
    /// Facts for this turn only. They have no authority, so they go in the user's message.
    pub data: Option<String>,
    /// Where the instructions and data came from. The turn stores these, and not the text.
    pub sources: Vec<Citation>,
    /// What people call the instructions, such as a skill's name.
    pub title: Option<String>,
    /// Tools that go with the text, and see what it saw. They are cached too.
    pub tools: Vec<Arc<dyn Tool>>,
    /// The folder in which those tools have the user's attachments. If one of them is offered, the model is told each
    /// file's path and size in place of its content.
    pub attachments_folder: Option<String>,
}

/// The same addition for every turn.
#[async_trait::async_trait]
impl Context for Addition {
    async fn add(&self, _: &TurnInfo) -> Result<Addition, ToolError> {
        Ok(self.clone())
    }
}

use jiff::Timestamp;
use knowhow_store::{ConversationRow, MessageRow, Role};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Caller, Code, Error, Page, PageRequest, Result};

const QUERY_BYTES: usize = 1000;

/// A conversation. It belongs to the user who began it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conversation {
    /// Its id.
    pub id: Uuid,
    /// Its space's name.
    pub space: String,
    /// Who answers, unless a turn says otherwise.
    pub agent: String,
    /// The start of its first message.
    pub title: String,
    /// The user's messages and the agents' replies.
    pub message_count: usize,
    /// Whether a turn is in progress.
    pub busy: bool,
    /// When it began.
    pub created_at: Timestamp,
    /// When its last message was stored.
    pub updated_at: Timestamp,
}

/// A message as people see it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChatMessage {
    /// Its id.
    pub id: Uuid,
    /// Who wrote it.
    pub role: Speaker,
    /// The agent that wrote it, or that it was written to.
    pub agent: String,
    /// A user's text is exactly what was typed.
    pub text: String,
    /// When it was stored.
    pub created_at: Timestamp,
}

/// Who wrote a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    /// The conversation's user.
    User,
    /// An agent.
    Agent,
}

impl From<ConversationRow> for Conversation {
    fn from(row: ConversationRow) -> Self {
        Self {
            id: row.id,
            space: row.space_name,
            agent: row.agent,
            title: row.title.unwrap_or_default(),
            message_count: row.message_count,
            busy: row.turn_until.is_some_and(|until| until > Timestamp::now()),
            created_at: row.created_at,
            updated_at: row.updated_at,
        }
    }
}

impl From<MessageRow> for ChatMessage {
    fn from(row: MessageRow) -> Self {
        let role = if row.role == Role::User { Speaker::User } else { Speaker::Agent };
        Self { id: row.id, role, agent: row.agent, text: row.text, created_at: row.created_at }
    }
}

impl Caller {
    /// One of the caller's conversations.
    pub async fn conversation(&self, id: Uuid) -> Result<Conversation> {
        Ok(self.own_conversation(id).await?.into())
    }

    /// The caller's conversations that have a message, the latest first.
    /// `containing` keeps those with that text in their title or the start of their first message.
    pub async fn conversations(&self, containing: &str, page: &PageRequest) -> Result<Page<Conversation>> {
        if containing.len() > QUERY_BYTES {
            return Err(Error::invalid("A search holds at most 1,000 bytes."));
        }
        let cursor = page.cursor(|cursor| {
            let (time, id) = cursor.split_once('_')?;
            Some((time.parse().ok()?, id.parse().ok()?))
        })?;
        let rows = self.app.store.conversations(self.user.id, containing.trim(), cursor, page.rows()).await?;
        Ok(page.page(rows, |row| format!("{}_{}", row.updated_at, row.id)))
    }

    /// A conversation's messages, the newest first.
    pub async fn messages(&self, conversation: Uuid, page: &PageRequest) -> Result<Page<ChatMessage>> {
        self.own_conversation(conversation).await?;
        let before = page.cursor(|cursor| cursor.parse().ok())?;
        let rows = self.app.store.spoken_messages(conversation, before, page.rows()).await?;
        Ok(page.page(rows, |row| row.position.to_string()))
    }

    pub(crate) async fn visible_conversation(&self, id: Uuid) -> Result<Option<ConversationRow>> {
        Ok(self.app.store.conversation(id).await?.filter(|row| row.user_id == self.user.id))
    }

    pub(crate) async fn own_conversation(&self, id: Uuid) -> Result<ConversationRow> {
        let not_found = || Error::new(Code::ConversationNotFound, format!("No conversation \"{id}\" here."));
        self.visible_conversation(id).await?.ok_or_else(not_found)
    }
}

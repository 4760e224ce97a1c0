use jiff::Timestamp;
use knowhow_store::{ConversationFilter, ConversationRow, MessageRow};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Attachment, Caller, Code, Error, Page, PageRequest, Result, Right, Role};

const TITLE_CHARS: usize = 200;
/// An export is put together in memory.
const EXPORTED_FILE_BYTES: usize = 32 << 20;
const QUERY_BYTES: usize = 1000;

/// A conversation. It belongs to the user who began it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Conversation {
    /// Its id.
    pub id: Uuid,
    /// Its space's name.
    pub space: String,
    /// Who answers, unless a turn says otherwise.
    pub agent: String,
    /// The start of its first message, until it is renamed.
    pub title: String,
    /// The user's messages and the agents' replies.
    pub message_count: usize,
    /// Whether a turn is in progress.
    pub busy: bool,
    /// When it began.
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    /// When its last message was stored.
    #[schemars(with = "String")]
    pub updated_at: Timestamp,
}

/// A message as people see it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ChatMessage {
    /// Its id.
    pub id: Uuid,
    /// Who wrote it.
    pub role: Speaker,
    /// The agent that wrote it, or that it was written to.
    pub agent: String,
    /// A user's text is exactly what was typed.
    pub text: String,
    /// The files and images that were attached to it, or delivered with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<Attachment>,
    /// Set for a reply that was stopped or broke off. Its turn's record says why.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unfinished: bool,
    /// Only in a transcript: its images, its tool calls, or the call that it answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<serde_json::Map<String, serde_json::Value>>,
    /// When it was stored.
    #[schemars(with = "String")]
    pub created_at: Timestamp,
}

/// Who wrote a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    /// The conversation's user.
    User,
    /// An agent.
    Agent,
    /// A tool. Only a transcript has its results.
    Tool,
}

/// All that is stored of a conversation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Transcript {
    /// What a list gives of it.
    #[serde(flatten)]
    pub conversation: Conversation,
    /// Oldest first, with tool calls and results.
    pub messages: Vec<ChatMessage>,
}

/// Which conversations to list.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ConversationQuery {
    /// Text to look for in the title and the start of the first message, in any case.
    pub query: String,
    /// Only those in this space.
    pub space: Option<String>,
    /// Only those that have a message.
    pub started: bool,
}

impl From<ConversationRow> for Conversation {
    fn from(row: ConversationRow) -> Self {
        Self {
            id: row.id,
            space: row.space_name,
            agent: row.agent,
            title: row.title.unwrap_or_default(),
            message_count: row.message_count,
            busy: row.running_turn.is_some(),
            created_at: row.created_at,
            updated_at: row.updated_at,
        }
    }
}

impl From<MessageRow> for ChatMessage {
    fn from(row: MessageRow) -> Self {
        let role = match row.role {
            knowhow_store::Role::User => Speaker::User,
            knowhow_store::Role::Assistant => Speaker::Agent,
            knowhow_store::Role::Tool => Speaker::Tool,
        };
        let files = knowhow_chat::files_of(&row).into_iter().map(Attachment::from).collect();
        let MessageRow { id, agent, text, unfinished, created_at, .. } = row;
        Self { id, role, agent, text, files, unfinished, detail: None, created_at }
    }
}

impl Caller {
    /// One of the caller's conversations.
    pub async fn conversation(&self, id: Uuid) -> Result<Conversation> {
        Ok(self.own_conversation(id).await?.into())
    }

    /// The caller's conversations, the latest first.
    pub async fn conversations(
        &self,
        query: &ConversationQuery,
        page: &PageRequest,
    ) -> Result<Page<Conversation>> {
        if query.query.len() > QUERY_BYTES {
            return Err(Error::invalid("A search holds at most 1,000 bytes."));
        }
        let cursor = page.cursor(|cursor| {
            let (time, id) = cursor.split_once('_')?;
            Some((time.parse().ok()?, id.parse().ok()?))
        })?;
        let space_id = match &query.space {
            Some(space) => Some(self.space_as(space, Role::Guest).await?.id),
            None => None,
        };
        let filter = ConversationFilter {
            user_id: self.user.id,
            containing: query.query.trim(),
            space_id,
            agent: self.only_agent(),
            needs_membership: self.needs_membership(),
            needs_message: query.started,
        };
        let rows = self.app.store.conversations(filter, cursor, page.rows()).await?;
        Ok(page.page(rows, |row| format!("{}_{}", row.updated_at, row.id)))
    }

    /// Gives a conversation a title.
    pub async fn rename_conversation(&self, id: Uuid, title: &str) -> Result<Conversation> {
        self.own_conversation(id).await?;
        let title = knowhow_chat::one_line(title, TITLE_CHARS + 1);
        if !(1..=TITLE_CHARS).contains(&title.chars().count()) {
            return Err(Error::invalid("A title has 1 to 200 characters."));
        }
        self.app.store.rename_conversation(id, &title).await?;
        self.conversation(id).await
    }

    /// Deletes a conversation with its messages, and cancels its turn.
    pub async fn delete_conversation(&self, id: Uuid) -> Result<()> {
        self.running_turn(id).await?.inspect(knowhow_chat::Turn::cancel);
        self.app.store.delete_conversation(id).await?;
        if let Some(workspaces) = &self.app.workspaces {
            workspaces.remove(id).await;
        }
        Ok(())
    }

    /// The whole conversation, with its tool calls and images. A guest gets only what was said, and their own images.
    pub async fn export_conversation(&self, id: Uuid) -> Result<Transcript> {
        let (conversation, records) = (self.conversation(id).await?, self.records(id).await?);
        let (sees_work, mut messages) = (self.may(Right::SeeAgentWork), Vec::new());
        let mut room = EXPORTED_FILE_BYTES;
        let is_spoken = |row: &MessageRow| {
            row.role != knowhow_store::Role::Tool
                && !(row.text.is_empty() && knowhow_chat::files_of(row).is_empty())
        };
        for row in self.app.store.history(id).await?.into_iter().filter(|row| sees_work || is_spoken(row)) {
            let has_detail = row.detail.is_some() && (sees_work || row.role == knowhow_store::Role::User);
            let detail =
                if has_detail { Some(records.exported_detail(&row, &mut room).await?) } else { None };
            messages.push(ChatMessage { detail, ..row.into() });
        }
        Ok(Transcript { conversation, messages })
    }

    /// A conversation's messages, the newest first.
    pub async fn messages(&self, conversation: Uuid, page: &PageRequest) -> Result<Page<ChatMessage>> {
        self.own_conversation(conversation).await?;
        let before = page.cursor(|cursor| cursor.parse().ok())?;
        let rows = self.app.store.spoken_messages(conversation, before, page.rows()).await?;
        Ok(page.page(rows, |row| row.position.to_string()))
    }

    pub(crate) async fn visible_conversation(&self, id: Uuid) -> Result<Option<ConversationRow>> {
        Ok(self.app.store.conversation(id).await?.filter(|row| self.role_for(row).is_some()))
    }

    pub(crate) async fn own_conversation(&self, id: Uuid) -> Result<ConversationRow> {
        let not_found = || Error::new(Code::ConversationNotFound, format!("No conversation \"{id}\" here."));
        self.visible_conversation(id).await?.ok_or_else(not_found)
    }
}

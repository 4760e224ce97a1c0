use std::sync::Arc;

use jiff::Timestamp;
use uuid::Uuid;

use crate::sql::{row, statement, stored_as};
use crate::{Reader, SourceId, Store, StoreError};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    User,
    Assistant,
    Tool,
}

impl Role {
    const ALL: [Self; 3] = [Self::User, Self::Assistant, Self::Tool];

    fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::Tool => "tool",
        }
    }
}

stored_as!(Role as Text, |role| Role::name(role).to_owned(), |text| Role::ALL
    .into_iter()
    .find(|r| r.name() == text));

row! {
    pub struct MessageRow {
        /// Counts from 1 in each conversation. The store assigns it.
        pub position: usize,
        pub id: Uuid,
        pub turn_id: Uuid,
        pub role: Role,
        /// The agent whose turn it is.
        pub agent: String,
        pub created_at: Timestamp,
        /// What a tool's result is a copy of.
        pub source: Option<SourceId>,
        /// Set for a reply that was stopped or broke off.
        pub unfinished: bool,
        pub detail: Option<String>,
        pub text: String,
    }
}

/// A message to store, with what it refers to.
#[derive(Debug, Clone)]
pub struct NewMessage {
    pub row: MessageRow,
    /// By digest. Those without bytes are stored already.
    pub blobs: Vec<(String, Option<Arc<[u8]>>)>,
    /// The skills that it quotes. If one of them has been purged, the message isn't stored.
    pub skills: Vec<Uuid>,
}

macro_rules! select_messages {
    ($rest:literal) => {
        concat!(
            "SELECT position, id, turn_id, role, agent, created_at, source, unfinished, detail, text FROM messages ",
            $rest
        )
    };
}

impl Store {
    /// Every message, oldest first.
    pub async fn history(&self, conversation_id: Uuid) -> Result<Vec<MessageRow>, StoreError> {
        self.all(statement!(
            select_messages!("WHERE conversation_id = ?1 ORDER BY position"),
            conversation_id,
        ))
        .await
    }

    /// The messages up to `position` that the reader had no summary of by then, oldest first.
    pub async fn unsummarized(
        &self,
        conversation_id: Uuid,
        reader: Reader<'_>,
        position: usize,
    ) -> Result<Vec<MessageRow>, StoreError> {
        self.all(statement!(
            select_messages!("WHERE conversation_id = ?1 AND position <= ?3 AND position > (
                 SELECT COALESCE(MAX(up_to), 0) FROM summaries WHERE conversation_id = ?1 AND agent = ?2 AND made_at <= ?3
                     AND (context >= ?4 OR model = ?5))
             ORDER BY position"),
            conversation_id,
            reader.agent,
            position,
            reader.context,
            reader.model,
        ))
        .await
    }

    /// The user's messages that refer to any blob, oldest first and without their text.
    pub async fn messages_with_attachments(
        &self,
        conversation_id: Uuid,
    ) -> Result<Vec<MessageRow>, StoreError> {
        let sql = "SELECT position, id, turn_id, role, agent, created_at, NULL, unfinished, detail, '' FROM messages
            WHERE conversation_id = ?1 AND role = 'user'
                AND position IN (SELECT position FROM attachments WHERE conversation_id = ?1)
            ORDER BY position";
        self.all(statement!(sql, conversation_id)).await
    }

    /// The conversation's messages that refer to a blob.
    pub async fn messages_with_blob(
        &self,
        conversation_id: Uuid,
        digest: &str,
    ) -> Result<Vec<MessageRow>, StoreError> {
        let sql = select_messages!(
            "WHERE conversation_id = ?1
                 AND position IN (SELECT position FROM attachments WHERE conversation_id = ?1 AND digest = ?2)"
        );
        self.all(statement!(sql, conversation_id, digest)).await
    }

    /// The messages that people see, newest first. Only those with images or files have their detail.
    pub async fn spoken_messages(
        &self,
        conversation_id: Uuid,
        before: Option<usize>,
        limit: usize,
    ) -> Result<Vec<MessageRow>, StoreError> {
        self.all(statement!(
            "SELECT position, id, turn_id, role, agent, created_at, NULL, unfinished,
                 CASE WHEN position IN (SELECT position FROM attachments WHERE conversation_id = ?1) THEN detail END, text
             FROM messages WHERE conversation_id = ?1 AND position < ?2 AND role <> 'tool'
                 AND (text <> '' OR position IN (SELECT position FROM attachments WHERE conversation_id = ?1))
             ORDER BY position DESC LIMIT ?3",
            conversation_id,
            before.unwrap_or(usize::MAX),
            limit,
        ))
        .await
    }

    /// Every message of the last `turns` turns that began before a position, oldest first.
    pub async fn last_turns(
        &self,
        conversation_id: Uuid,
        before: Option<usize>,
        turns: usize,
    ) -> Result<Vec<MessageRow>, StoreError> {
        self.all(statement!(
            select_messages!("WHERE conversation_id = ?1 AND position < ?2 AND position >= (
                 SELECT MIN(position) FROM (
                     SELECT position FROM messages WHERE conversation_id = ?1 AND position < ?2 AND role = 'user'
                     ORDER BY position DESC LIMIT ?3) AS openings)
             ORDER BY position"),
            conversation_id,
            before.unwrap_or(usize::MAX),
            turns,
        ))
        .await
    }
}

//! What is kept about turns beside their messages: usage, prompts and summaries.

use jiff::Timestamp;
use uuid::Uuid;

use crate::sql::{now, row, statement};
use crate::{Store, StoreError};

row! {
    pub struct TurnRow {
        /// That of the user's message.
        pub position: usize,
        pub id: Uuid,
        pub agent: String,
        pub started_at: Timestamp,
        /// How often the conversation's stored messages had been changed by then.
        pub rewrites: usize,
        pub prefix: String,
        pub setup: String,
        pub ending: Option<String>,
        /// Whether it made a summary.
        pub compacted: bool,
        /// Whether it holds the conversation's lease.
        pub running: bool,
    }
}

row! {
    /// The part of a prompt that turns share.
    pub struct PrefixRow {
        pub digest: String,
        pub tools: String,
        pub system: String,
    }
}

row! {
    pub struct SummaryRow {
        /// The position of the last message that it stands for.
        pub up_to: usize,
        /// The position of the turn that made it.
        pub made_at: usize,
        pub text: String,
        pub pointers: String,
    }
}

impl Store {
    /// Oldest first.
    pub async fn turns(&self, conversation_id: Uuid) -> Result<Vec<TurnRow>, StoreError> {
        self.all(statement!(
            concat!("SELECT t.position, t.id, t.agent, t.started_at, t.rewrites, t.prefix, t.setup, t.ending,
                 CASE WHEN t.position IN (SELECT made_at FROM summaries WHERE conversation_id = ?1) THEN 1 ELSE 0 END,
                 CASE WHEN c.turn_id = t.id AND c.turn_until > ", now!(), " THEN 1 ELSE 0 END
             FROM turns t JOIN conversations c ON c.id = t.conversation_id
             WHERE t.conversation_id = ?1 ORDER BY t.position"),
            conversation_id,
        ))
        .await
    }

    pub async fn prefix(&self, space_id: Uuid, digest: &str) -> Result<Option<PrefixRow>, StoreError> {
        let sql = "SELECT digest, tools, system FROM prefixes WHERE space_id = ?1 AND digest = ?2";
        self.one(statement!(sql, space_id, digest)).await
    }

    /// The agent's latest summary, of those made by the turn at `position` or before.
    pub async fn summary(
        &self,
        conversation_id: Uuid,
        agent: &str,
        position: usize,
    ) -> Result<Option<SummaryRow>, StoreError> {
        self.one(statement!(
            "SELECT up_to, made_at, text, pointers FROM summaries
             WHERE conversation_id = ?1 AND agent = ?2 AND made_at <= ?3 ORDER BY up_to DESC LIMIT 1",
            conversation_id,
            agent,
            position,
        ))
        .await
    }
}

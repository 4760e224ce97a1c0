//! What is kept about turns beside their messages: usage, prompts and summaries.

use jiff::Timestamp;
use uuid::Uuid;

use crate::sql::{now, row, statement};
use crate::{Conflict, Store, StoreError};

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
        /// JSON: what the system text was made from.
        pub record: Option<String>,
    }
}

/// A prefix to store.
#[derive(Debug, Clone)]
pub struct NewPrefix {
    pub row: PrefixRow,
    /// The skills that its system text quotes.
    pub skills: Vec<Uuid>,
}

/// Whom a history is read for. A model isn't given a summary that was made to fit a smaller one.
#[derive(Debug, Clone, Copy)]
pub struct Reader<'a> {
    pub agent: &'a str,
    pub model: &'a str,
    /// How many tokens the model holds.
    pub context: usize,
}

row! {
    pub struct SummaryRow {
        /// The position of the last message that it stands for.
        pub up_to: usize,
        /// The position of the turn that made it.
        pub made_at: usize,
        pub text: String,
        pub pointers: String,
        /// Set if some of what it replaces never reached it.
        pub has_gaps: bool,
    }
}

impl Store {
    /// Oldest first.
    pub async fn turns(&self, conversation_id: Uuid) -> Result<Vec<TurnRow>, StoreError> {
        self.all(statement!(
            concat!("SELECT t.position, t.id, t.agent, t.started_at, t.rewrites, t.prefix_digest, t.setup, t.ending,
                 CASE WHEN t.position IN (SELECT made_at FROM summaries WHERE conversation_id = ?1) THEN 1 ELSE 0 END,
                 CASE WHEN c.turn_id = t.id AND c.turn_until > ", now!(), " THEN 1 ELSE 0 END
             FROM turns t JOIN conversations c ON c.id = t.conversation_id
             WHERE t.conversation_id = ?1 ORDER BY t.position"),
            conversation_id,
        ))
        .await
    }

    pub async fn prefix(&self, space_id: Uuid, digest: &str) -> Result<Option<PrefixRow>, StoreError> {
        let sql = "SELECT digest, tools, system, record FROM prefixes WHERE space_id = ?1 AND digest = ?2";
        self.one(statement!(sql, space_id, digest)).await
    }

    /// Stores nothing if the prefix is there already, or quotes a skill that has been purged.
    pub async fn add_prefix(
        &self,
        space_id: Uuid,
        NewPrefix { row, skills }: NewPrefix,
    ) -> Result<(), StoreError> {
        let insert =
            "INSERT INTO prefixes (space_id, digest, tools, system, record) VALUES (?1, ?2, ?3, ?4, ?5)
            ON CONFLICT DO NOTHING";
        let link = "INSERT INTO prefix_sources (space_id, digest, skill_id) SELECT ?1, ?2, id FROM skills WHERE id = ?3";
        let mut statements = vec![
            // A purge takes this lock too, so one of the two sees all that the other wrote.
            statement!("UPDATE spaces SET archived = archived WHERE id = ?1", space_id),
            statement!(insert, space_id, &*row.digest, row.tools, row.system, row.record).or(Conflict::Stale),
        ];
        statements.extend(
            skills.into_iter().map(|id| statement!(link, space_id, &*row.digest, id).or(Conflict::Purged)),
        );
        match self.write(statements).await {
            Err(StoreError::Conflict(Conflict::Stale | Conflict::Purged)) => Ok(()),
            written => written,
        }
    }

    /// The reader's latest summary, of those made by the turn at `position` or before.
    pub async fn summary(
        &self,
        conversation_id: Uuid,
        reader: Reader<'_>,
        position: usize,
    ) -> Result<Option<SummaryRow>, StoreError> {
        self.one(statement!(
            "SELECT up_to, made_at, text, pointers, has_gaps FROM summaries
             WHERE conversation_id = ?1 AND agent = ?2 AND made_at <= ?3 AND (context >= ?4 OR model = ?5)
             ORDER BY up_to DESC, made_at DESC LIMIT 1",
            conversation_id,
            reader.agent,
            position,
            reader.context,
            reader.model,
        ))
        .await
    }
}

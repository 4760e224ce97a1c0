//! A turn's writes. Each holds only while the turn has its conversation's lease.

use std::time::Duration;

use uuid::Uuid;

use crate::sql::{Statement, now, statement};
use crate::{Conflict, MessageRow, PrefixRow, Store, StoreError, SummaryRow};

/// How much of a first message can be searched for.
const SEARCHED_CHARS: usize = 1000;

/// One turn's claim on a conversation.
#[derive(Debug, Clone, Copy)]
pub struct Lease {
    pub conversation_id: Uuid,
    pub turn_id: Uuid,
    /// How long the claim holds after each write.
    pub term: Duration,
}

impl Lease {
    fn micros(self) -> i64 {
        self.term.min(Duration::from_hours(24)).as_micros().try_into().unwrap_or_default()
    }

    /// Renews the lease and adds `message`, if any.
    fn append(self, message: Option<MessageRow>) -> Vec<Statement> {
        let Some(message) = message else {
            let sql = concat!(
                "UPDATE conversations SET turn_until = ",
                now!(),
                " + ?3 WHERE id = ?1 AND turn_id = ?2"
            );
            return vec![
                statement!(sql, self.conversation_id, self.turn_id, self.micros()).or(Conflict::LeaseLost),
            ];
        };
        let count = statement!(
            concat!(
                "UPDATE conversations SET turn_until = ",
                now!(),
                " + ?3, updated_at = ?4,
                 last_position = last_position + 1, message_count = message_count + ?5
             WHERE id = ?1 AND turn_id = ?2"
            ),
            self.conversation_id,
            self.turn_id,
            self.micros(),
            message.created_at,
            message.is_spoken(),
        );
        let insert = statement!(
            "INSERT INTO messages (conversation_id, position, id, turn_id, role, agent, created_at, source, detail, text)
             VALUES (?1, (SELECT last_position FROM conversations WHERE id = ?1), ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)",
            self.conversation_id,
            message.id,
            self.turn_id,
            message.role,
            message.agent,
            message.created_at,
            message.source,
            message.detail,
            message.text,
        );
        vec![count.or(Conflict::LeaseLost), insert]
    }
}

impl Store {
    /// Claims the conversation and stores the user's message. `title` is used if it has none.
    pub async fn begin_turn(
        &self,
        lease: Lease,
        title: &str,
        message: MessageRow,
        prefix: PrefixRow,
        setup: String,
    ) -> Result<(), StoreError> {
        let searched: String = message.text.chars().take(SEARCHED_CHARS).collect();
        let claim = statement!(
            concat!(
                "UPDATE conversations SET turn_id = ?2, title = COALESCE(title, ?3),
                     folded_title = COALESCE(folded_title, ?4), folded_opening = COALESCE(folded_opening, ?5)
                 WHERE id = ?1 AND (turn_id IS NULL OR turn_until <= ",
                now!(),
                ")"
            ),
            lease.conversation_id,
            lease.turn_id,
            title,
            title.to_lowercase(),
            searched.to_lowercase(),
        );
        let record = statement!(
            "INSERT INTO turns (conversation_id, position, id, agent, started_at, rewrites, prefix, setup)
             SELECT id, last_position, ?2, ?3, ?4, rewrites, ?5, ?6 FROM conversations WHERE id = ?1",
            lease.conversation_id,
            lease.turn_id,
            &*message.agent,
            message.created_at,
            &*prefix.digest,
            setup,
        );
        let prefix = statement!(
            "INSERT INTO prefixes SELECT space_id, ?2, ?3, ?4 FROM conversations WHERE id = ?1 ON CONFLICT DO NOTHING",
            lease.conversation_id,
            prefix.digest,
            prefix.tools,
            prefix.system,
        );
        let mut statements = vec![claim.or(Conflict::TurnInProgress)];
        statements.extend(lease.append(Some(message)).into_iter().chain([record, prefix]));
        self.write(statements).await
    }

    /// Renews the lease and stores `message`, if any.
    pub async fn continue_turn(&self, lease: Lease, message: Option<MessageRow>) -> Result<(), StoreError> {
        self.write(lease.append(message)).await
    }

    pub async fn add_summary(
        &self,
        lease: Lease,
        agent: &str,
        summary: SummaryRow,
    ) -> Result<(), StoreError> {
        let SummaryRow { up_to, made_at, text, pointers } = summary;
        let sql = "INSERT INTO summaries VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
        let mut statements = lease.append(None);
        statements.push(statement!(sql, lease.conversation_id, agent, up_to, made_at, text, pointers));
        self.write(statements).await
    }

    /// Stores the reply, if any, and frees the conversation.
    pub async fn end_turn(
        &self,
        lease: Lease,
        reply: Option<MessageRow>,
        ending: String,
    ) -> Result<(), StoreError> {
        let mut statements = lease.append(reply);
        let release = "UPDATE conversations SET turn_id = NULL, turn_until = NULL WHERE id = ?1";
        let record = "UPDATE turns SET ending = ?2
             WHERE conversation_id = ?1 AND position = (SELECT MAX(position) FROM turns WHERE conversation_id = ?1)";
        statements.extend([
            statement!(release, lease.conversation_id),
            statement!(record, lease.conversation_id, ending),
        ]);
        self.write(statements).await
    }
}

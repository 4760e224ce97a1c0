//! A turn's writes. Each holds only while the turn has its conversation's lease.

use std::time::Duration;

use uuid::Uuid;

use crate::sql::{Statement, now, statement};
use crate::{Conflict, NewMessage, Reader, Role, Store, StoreError, SummaryRow, blobs};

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

/// What a turn's first write stores.
#[derive(Debug, Clone)]
pub struct NewTurn {
    /// It is used if the conversation has none.
    pub title: String,
    pub message: NewMessage,
    /// The digest of its prefix.
    pub prefix: String,
    pub setup: String,
}

impl Lease {
    fn micros(self) -> i64 {
        self.term.min(Duration::from_hours(24)).as_micros().try_into().unwrap_or_default()
    }

    /// Renews the lease and adds `message`, if any.
    pub(crate) fn append(self, message: Option<NewMessage>) -> Vec<Statement> {
        let Some(NewMessage { row: message, blobs, skills }) = message else {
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
            message.role != Role::Tool && !(message.text.is_empty() && blobs.is_empty()),
        );
        let insert = statement!(
            "INSERT INTO messages (conversation_id, position, id, turn_id, role, agent, created_at, source, detail, text, unfinished)
             VALUES (?1, (SELECT last_position FROM conversations WHERE id = ?1), ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)",
            self.conversation_id,
            message.id,
            self.turn_id,
            message.role,
            message.agent,
            message.created_at,
            message.source,
            message.detail,
            message.text,
            message.unfinished,
        );
        // A purge takes this lock too, so it either finds the copy or keeps it from being stored.
        let lock = |id: &Uuid| {
            statement!("UPDATE skills SET revision = revision WHERE id = ?1", *id).or(Conflict::Purged)
        };
        let link = "INSERT INTO message_sources (conversation_id, position, skill_id)
            SELECT id, last_position, ?2 FROM conversations WHERE id = ?1 ON CONFLICT DO NOTHING";
        let mut statements: Vec<_> = skills.iter().map(lock).collect();
        statements.extend([count.or(Conflict::LeaseLost), insert]);
        statements.extend(skills.into_iter().map(|id| statement!(link, self.conversation_id, id)));
        for (digest, bytes) in blobs {
            statements.extend(blobs::attach(self.conversation_id, digest, bytes));
        }
        statements
    }
}

impl Store {
    /// Claims the conversation and stores the user's message. Most turns' prefixes are stored already, so with
    /// `needs_prefix` it fails with [`Conflict::NoPrefix`] for one that isn't.
    pub async fn begin_turn(
        &self,
        lease: Lease,
        turn: NewTurn,
        needs_prefix: bool,
    ) -> Result<(), StoreError> {
        let NewTurn { title, message, prefix, setup } = turn;
        let searched: String = message.row.text.chars().take(SEARCHED_CHARS).collect();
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
            &*title,
            title.to_lowercase(),
            searched.to_lowercase(),
        );
        let record = statement!(
            "INSERT INTO turns (conversation_id, position, id, agent, started_at, rewrites, prefix_digest, setup)
             SELECT id, last_position + 1, ?2, ?3, ?4, rewrites, ?5, ?6 FROM conversations c WHERE id = ?1
                 AND (?7 = 0 OR EXISTS (SELECT 1 FROM prefixes p WHERE p.space_id = c.space_id AND p.digest = ?5))",
            lease.conversation_id,
            lease.turn_id,
            &*message.row.agent,
            message.row.created_at,
            prefix,
            setup,
            needs_prefix,
        );
        let mut statements = vec![claim.or(Conflict::TurnInProgress), record.or(Conflict::NoPrefix)];
        statements.extend(lease.append(Some(message)));
        self.write(statements).await
    }

    /// Renews the lease and stores `message`, if any.
    pub async fn continue_turn(&self, lease: Lease, message: Option<NewMessage>) -> Result<(), StoreError> {
        self.write(lease.append(message)).await
    }

    pub async fn add_summary(
        &self,
        lease: Lease,
        reader: Reader<'_>,
        summary: SummaryRow,
    ) -> Result<(), StoreError> {
        let SummaryRow { up_to, made_at, text, pointers, has_gaps } = summary;
        let mut statements = lease.append(None);
        statements.push(statement!(
            "INSERT INTO summaries (conversation_id, agent, context, up_to, made_at, text, pointers, has_gaps)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
             ON CONFLICT (conversation_id, agent, up_to, context) DO UPDATE SET made_at = ?5, text = ?6, has_gaps = ?8",
            lease.conversation_id,
            reader.agent,
            reader.context,
            up_to,
            made_at,
            text,
            pointers,
            has_gaps,
        ));
        self.write(statements).await
    }

    /// Stores the reply, if any, and frees the conversation.
    pub async fn end_turn(
        &self,
        lease: Lease,
        reply: Option<NewMessage>,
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

use jiff::{SignedDuration, Timestamp};
use uuid::Uuid;

use crate::sql::{ROWS_AT_ONCE, Statement, row, statement};
use crate::{Store, StoreError};

/// A session's use is written down at most this often.
const RENEWAL: SignedDuration = SignedDuration::from_hours(24);

row! {
    /// A client's handle on a conversation with one agent.
    pub struct SessionRow {
        pub id: Uuid,
        pub conversation_id: Uuid,
        pub agent: String,
    }
}

row! {
    pub struct StoredSession {
        pub conversation_id: Uuid,
        pub agent: String,
        pub used_at: Timestamp,
    }
}

impl SessionRow {
    pub(crate) fn insert(&self) -> Statement {
        let sql = "INSERT INTO sessions (id, conversation_id, agent, used_at) VALUES (?1, ?2, ?3, ?4)";
        statement!(sql, self.id, self.conversation_id, &*self.agent, Timestamp::now())
    }
}

impl Store {
    pub async fn create_session(&self, session: &SessionRow) -> Result<(), StoreError> {
        self.write([session.insert()]).await
    }

    pub async fn session(&self, id: Uuid) -> Result<Option<StoredSession>, StoreError> {
        self.one(statement!("SELECT conversation_id, agent, used_at FROM sessions WHERE id = ?1", id)).await
    }

    /// Notes that the session is in use, unless `used_at` is recent enough to say so.
    pub async fn renew_session(&self, id: Uuid, used_at: Timestamp) -> Result<(), StoreError> {
        let now = Timestamp::now();
        if used_at > now - RENEWAL {
            return Ok(());
        }
        self.write([statement!("UPDATE sessions SET used_at = ?2 WHERE id = ?1", id, now)]).await
    }

    /// Deletes the sessions that have been neither used nor had a turn in their conversation for `idle`.
    /// A conversation with no message and no title goes with its last session.
    pub async fn expire_sessions(&self, idle: SignedDuration) -> Result<(), StoreError> {
        let find = "SELECT s.id, s.conversation_id, s.agent FROM sessions s
             JOIN conversations c ON c.id = s.conversation_id
             WHERE s.id > ?1 AND s.used_at < ?2 AND c.updated_at < ?2 ORDER BY s.id LIMIT ?3";
        let empty = "DELETE FROM conversations WHERE id = ?1 AND last_position = 0 AND title IS NULL
             AND NOT EXISTS (SELECT 1 FROM sessions WHERE conversation_id = ?1)";
        let (cutoff, mut after) = (Timestamp::now() - idle - RENEWAL, Uuid::nil());
        loop {
            let rows: Vec<SessionRow> = self.all(statement!(find, after, cutoff, ROWS_AT_ONCE)).await?;
            let Some(last) = rows.last() else { return Ok(()) };
            after = last.id;
            let delete = |row: &SessionRow| {
                // It may have been used since it was read.
                let session =
                    statement!("DELETE FROM sessions WHERE id = ?1 AND used_at < ?2", row.id, cutoff);
                [session, statement!(empty, row.conversation_id)]
            };
            self.write(rows.iter().flat_map(delete).collect::<Vec<_>>()).await?;
        }
    }
}

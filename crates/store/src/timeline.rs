use uuid::Uuid;

use crate::sql::statement;
use crate::{MessageRow, Store, StoreError};

impl Store {
    /// Every message of the last `turns` turns that began before a position, oldest first.
    pub async fn last_turns(
        &self,
        conversation_id: Uuid,
        before: Option<usize>,
        turns: usize,
    ) -> Result<Vec<MessageRow>, StoreError> {
        self.all(statement!(
            "SELECT position, id, turn_id, role, agent, created_at, source, detail, text FROM messages
             WHERE conversation_id = ?1 AND position < ?2 AND position >= (
                 SELECT MIN(position) FROM (
                     SELECT position FROM messages WHERE conversation_id = ?1 AND position < ?2 AND role = 'user'
                     ORDER BY position DESC LIMIT ?3) AS openings)
             ORDER BY position",
            conversation_id,
            before.unwrap_or(usize::MAX),
            turns,
        ))
        .await
    }
}

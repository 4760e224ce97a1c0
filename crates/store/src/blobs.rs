//! The bytes of images and files. Each is stored once, for as long as a message refers to it.

use std::sync::Arc;

use uuid::Uuid;

use crate::sql::{Statement, statement};
use crate::{Store, StoreError};

/// Stores a blob for the conversation's latest message.
pub(crate) fn attach(conversation_id: Uuid, digest: String, bytes: Arc<[u8]>) -> [Statement; 2] {
    let link = "INSERT INTO attachments (conversation_id, position, digest)
        SELECT id, last_position, ?2 FROM conversations WHERE id = ?1 ON CONFLICT DO NOTHING";
    [
        statement!(
            "INSERT INTO blobs (digest, bytes) VALUES (?1, ?2) ON CONFLICT DO NOTHING",
            &*digest,
            bytes
        ),
        statement!(link, conversation_id, digest),
    ]
}

/// Must come before the conversation's own deletion, in the same write.
pub(crate) fn delete_blobs_of(conversation_id: Uuid) -> Statement {
    statement!(
        "DELETE FROM blobs WHERE digest IN (SELECT digest FROM attachments WHERE conversation_id = ?1)
             AND NOT EXISTS (SELECT 1 FROM attachments a WHERE a.digest = blobs.digest AND a.conversation_id <> ?1)",
        conversation_id
    )
}

pub(crate) fn delete_unused_blobs() -> Statement {
    statement!(
        "DELETE FROM blobs WHERE NOT EXISTS (SELECT 1 FROM attachments a WHERE a.digest = blobs.digest)"
    )
}

impl Store {
    /// In the order of `digests`. Who may have them is the caller's business.
    pub async fn blobs(&self, digests: &[&str]) -> Result<Vec<Option<Arc<[u8]>>>, StoreError> {
        let query = |digest: &&str| statement!("SELECT bytes FROM blobs WHERE digest = ?1", *digest);
        let rows = self.each(digests.iter().map(query).collect()).await?;
        Ok(rows.into_iter().map(|row| row.map(|(bytes,)| bytes)).collect())
    }
}

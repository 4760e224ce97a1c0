//! The bytes of images and files. Each is stored once, for as long as a message, an upload or a workspace refers to it.

use std::sync::Arc;
use std::time::Duration;

use uuid::Uuid;

use crate::sql::{Statement, now, statement};
use crate::{Conflict, Store, StoreError};

pub(crate) fn insert(digest: &str, bytes: Arc<[u8]>) -> Statement {
    statement!("INSERT INTO blobs (digest, bytes) VALUES (?1, ?2) ON CONFLICT DO NOTHING", digest, bytes)
}

/// Gives a blob to the conversation's latest message. One without bytes is stored already.
pub(crate) fn attach(conversation_id: Uuid, digest: String, bytes: Option<Arc<[u8]>>) -> Vec<Statement> {
    let link = "INSERT INTO attachments (conversation_id, position, digest)
        SELECT id, last_position, ?2 FROM conversations WHERE id = ?1 ON CONFLICT DO NOTHING";
    let mut statements = Vec::from_iter(bytes.map(|bytes| insert(&digest, bytes)));
    statements.push(statement!(link, conversation_id, digest));
    statements
}

/// Keeps a blob for `term`, and then until the conversation has no turn.
pub(crate) fn hold(conversation_id: Uuid, digest: &str, term: Duration) -> Statement {
    let sql = concat!(
        "INSERT INTO uploads (conversation_id, digest, expires_at) SELECT c.id, b.digest, ",
        now!(),
        " + ?3 FROM conversations c, blobs b WHERE c.id = ?1 AND b.digest = ?2
         ON CONFLICT (conversation_id, digest) DO UPDATE SET expires_at =
             CASE WHEN excluded.expires_at > uploads.expires_at THEN excluded.expires_at ELSE uploads.expires_at END"
    );
    let micros = i64::try_from(term.as_micros()).unwrap_or_default();
    statement!(sql, conversation_id, digest, micros).or(Conflict::Stale)
}

/// Must come before the conversation's own deletion, in the same write.
pub(crate) fn delete_blobs_of(conversation_id: Uuid) -> Statement {
    statement!(
        "DELETE FROM blobs WHERE digest IN (SELECT digest FROM blob_uses WHERE conversation_id = ?1)
             AND NOT EXISTS (SELECT 1 FROM blob_uses u WHERE u.digest = blobs.digest AND u.conversation_id <> ?1)",
        conversation_id
    )
}

pub(crate) fn delete_unused_blobs() -> Statement {
    statement!("DELETE FROM blobs WHERE NOT EXISTS (SELECT 1 FROM blob_uses u WHERE u.digest = blobs.digest)")
}

impl Store {
    /// Whole, in the order of `digests`. Who may have them is the caller's business.
    pub async fn blobs(&self, digests: &[&str]) -> Result<Vec<Option<Arc<[u8]>>>, StoreError> {
        let query = |digest: &&str| statement!("SELECT bytes FROM blobs WHERE digest = ?1", *digest);
        let rows: Vec<Option<(Arc<[u8]>,)>> = self.each(digests.iter().map(query).collect()).await?;
        let mut blobs = Vec::with_capacity(rows.len());
        for (row, digest) in rows.into_iter().zip(digests) {
            blobs.push(match row {
                Some((bytes,)) if bytes.is_empty() => Some(Box::pin(self.joined_chunks(digest)).await?),
                row => row.map(|(bytes,)| bytes),
            });
        }
        Ok(blobs)
    }

    /// The size of a blob, if this conversation has it.
    pub async fn blob_size(&self, conversation_id: Uuid, digest: &str) -> Result<Option<usize>, StoreError> {
        let sql = "SELECT COALESCE((SELECT size FROM chunk_sets WHERE digest = ?2), length(bytes)) FROM blobs
            WHERE digest = ?2 AND EXISTS (SELECT 1 FROM blob_uses WHERE conversation_id = ?1 AND digest = ?2)";
        Ok(self.one(statement!(sql, conversation_id, digest)).await?.map(|(size,)| size))
    }

    /// Keeps one of the conversation's blobs until its turn has ended, whatever else lets go of it.
    pub async fn hold_blob(&self, conversation_id: Uuid, digest: &str) -> Result<(), StoreError> {
        self.write([hold(conversation_id, digest, Duration::ZERO)]).await
    }

    /// Deletes the uploads that have expired, and the bytes that nothing refers to any more.
    pub async fn expire_blobs(&self) -> Result<(), StoreError> {
        let expired = concat!(
            "DELETE FROM uploads WHERE expires_at <= ",
            now!(),
            " AND NOT EXISTS (SELECT 1 FROM conversations c WHERE c.id = uploads.conversation_id AND c.turn_until > ",
            now!(),
            ")"
        );
        self.write([statement!(expired)]).await?;
        // The search is a read, so that no write waits for it.
        let unused = "SELECT digest FROM blobs b
            WHERE NOT EXISTS (SELECT 1 FROM blob_uses u WHERE u.digest = b.digest)";
        let delete =
            "DELETE FROM blobs WHERE digest = ?1 AND NOT EXISTS (SELECT 1 FROM blob_uses WHERE digest = ?1)";
        for some in self.all::<(String,)>(statement!(unused)).await?.chunks(16) {
            self.write(some.iter().map(|(digest,)| statement!(delete, &**digest)).collect::<Vec<_>>())
                .await?;
        }
        self.delete_loose_chunks().await
    }
}

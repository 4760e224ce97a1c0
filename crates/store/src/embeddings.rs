use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use uuid::Uuid;

use crate::sql::{ROWS_AT_ONCE, row, statement};
use crate::{Conflict, Store, StoreError};

/// An embedding's use is written down at most this often, as that rewrites its whole row.
const RENEWAL: SignedDuration = SignedDuration::from_hours(7 * 24);

row! {
    pub struct EmbeddingRow {
        pub digest: String,
        /// The space's skill whose purge removes it.
        pub skill_id: Option<Uuid>,
        pub vector: Arc<[u8]>,
    }
}

impl Store {
    /// In the order of `digests`.
    pub async fn embeddings(&self, digests: &[String]) -> Result<Vec<Option<Arc<[u8]>>>, StoreError> {
        let query =
            |digest: &String| statement!("SELECT vector FROM embeddings WHERE digest = ?1", &**digest);
        let rows = self.each(digests.iter().map(query).collect()).await?;
        Ok(rows.into_iter().map(|row| row.map(|(vector,)| vector)).collect())
    }

    /// A space's skill keeps only its newest vector. Those whose skill has been purged meanwhile are left out.
    pub async fn add_embeddings(&self, rows: Vec<EmbeddingRow>) -> Result<(), StoreError> {
        let sql = "INSERT INTO embeddings (digest, skill_id, vector, used_at) SELECT ?1, ?2, ?3, ?4
             WHERE ?2 IS NULL OR EXISTS (SELECT 1 FROM skills WHERE id = ?2) ON CONFLICT DO NOTHING";
        let replace = |row: EmbeddingRow| {
            let superseded =
                row.skill_id.map(|id| statement!("DELETE FROM embeddings WHERE skill_id = ?1", id));
            superseded.into_iter().chain([statement!(
                sql,
                row.digest,
                row.skill_id,
                row.vector,
                Timestamp::now()
            )])
        };
        self.write(rows.into_iter().flat_map(replace).collect::<Vec<_>>()).await
    }

    /// Notes that these are in use. It writes only those for which that wasn't noted recently.
    pub async fn renew_embeddings(&self, digests: &[String]) -> Result<(), StoreError> {
        let now = Timestamp::now();
        let find = "SELECT digest FROM embeddings WHERE digest = ?1 AND used_at < ?2";
        for digests in digests.chunks(ROWS_AT_ONCE) {
            let queries = digests.iter().map(|digest| statement!(find, &**digest, now - RENEWAL)).collect();
            let renew = |(digest,): (String,)| {
                statement!("UPDATE embeddings SET used_at = ?2 WHERE digest = ?1", digest, now)
            };
            let renewals: Vec<_> = self.each(queries).await?.into_iter().flatten().map(renew).collect();
            if !renewals.is_empty() {
                self.write(renewals).await?;
            }
        }
        Ok(())
    }

    /// Deletes those that no process has had in use for `idle`.
    pub async fn expire_embeddings(&self, idle: SignedDuration) -> Result<(), StoreError> {
        let sql = "DELETE FROM embeddings WHERE digest IN (SELECT digest FROM embeddings WHERE used_at < ?1 LIMIT ?2)";
        let cutoff = Timestamp::now() - idle - RENEWAL;
        loop {
            match self.write([statement!(sql, cutoff, ROWS_AT_ONCE).or(Conflict::Stale)]).await {
                Err(StoreError::Conflict(Conflict::Stale)) => return Ok(()),
                deleted => deleted?,
            }
        }
    }
}

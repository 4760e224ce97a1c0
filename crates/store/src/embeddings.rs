use std::sync::Arc;

use uuid::Uuid;

use crate::sql::{row, statement};
use crate::{Store, StoreError};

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

    /// Leaves out those whose skill has been purged meanwhile.
    pub async fn add_embeddings(&self, rows: Vec<EmbeddingRow>) -> Result<(), StoreError> {
        let sql = "INSERT INTO embeddings SELECT ?1, ?2, ?3
             WHERE ?2 IS NULL OR EXISTS (SELECT 1 FROM skills WHERE id = ?2) ON CONFLICT DO NOTHING";
        let insert = |row: EmbeddingRow| statement!(sql, row.digest, row.skill_id, row.vector);
        self.write(rows.into_iter().map(insert).collect::<Vec<_>>()).await
    }
}

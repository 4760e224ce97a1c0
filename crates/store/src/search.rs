//! What is kept for finding skills and for telling of their use: embeddings, pins and counts.

use std::sync::Arc;

use jiff::Timestamp;
use uuid::Uuid;

use crate::sql::{row, statement};
use crate::{Conflict, Store, StoreError};

row! {
    pub struct EmbeddingRow {
        pub digest: String,
        /// The space's skill whose purge removes it.
        pub skill_id: Option<Uuid>,
        pub vector: Arc<[u8]>,
    }
}

row! {
    /// A skill's uses on one day, or on all.
    pub struct UsesRow {
        pub uses: usize,
        pub last_at: Timestamp,
    }
}

row! {
    pub struct RevisionKey {
        pub skill_id: Uuid,
        pub number: usize,
    }
}

impl Store {
    pub async fn embedding(&self, digest: &str) -> Result<Option<Arc<[u8]>>, StoreError> {
        let row = self.one(statement!("SELECT vector FROM embeddings WHERE digest = ?1", digest)).await?;
        Ok(row.map(|(vector,)| vector))
    }

    /// Leaves out those whose skill has been purged meanwhile.
    pub async fn add_embeddings(&self, rows: Vec<EmbeddingRow>) -> Result<(), StoreError> {
        let sql = "INSERT INTO embeddings SELECT ?1, ?2, ?3
             WHERE ?2 IS NULL OR EXISTS (SELECT 1 FROM skills WHERE id = ?2) ON CONFLICT DO NOTHING";
        let insert = |row: EmbeddingRow| statement!(sql, row.digest, row.skill_id, row.vector);
        self.write(rows.into_iter().map(insert).collect::<Vec<_>>()).await
    }

    pub async fn pins(&self, space_id: Uuid) -> Result<Vec<String>, StoreError> {
        let rows = self.all(statement!("SELECT skill FROM pins WHERE space_id = ?1", space_id)).await?;
        Ok(rows.into_iter().map(|(skill,)| skill).collect())
    }

    /// A pin changes the list, so it counts as a change of the space's skills.
    pub async fn set_pin(&self, space_id: Uuid, skill: &str, pinned: bool) -> Result<(), StoreError> {
        let touch = "UPDATE spaces SET skills_version = skills_version + 1 WHERE id = ?1 AND archived = 0";
        let sql = if pinned {
            "INSERT INTO pins VALUES (?1, ?2) ON CONFLICT DO NOTHING"
        } else {
            "DELETE FROM pins WHERE space_id = ?1 AND skill = ?2"
        };
        self.write([
            statement!(touch, space_id).or(Conflict::SpaceArchived),
            statement!(sql, space_id, skill),
        ])
        .await
    }

    pub async fn count_use(&self, space_id: Uuid, skill: &str) -> Result<(), StoreError> {
        let now = Timestamp::now();
        self.write([statement!(
            "INSERT INTO skill_uses VALUES (?1, ?2, ?3, 1, ?4)
             ON CONFLICT (space_id, skill, day) DO UPDATE SET uses = skill_uses.uses + 1, last_at = ?4",
            space_id,
            skill,
            now.strftime("%F").to_string(),
            now,
        )])
        .await
    }

    /// The latest `days` days on which the skill was used.
    pub async fn daily_uses(
        &self,
        space_id: Uuid,
        skill: &str,
        days: usize,
    ) -> Result<Vec<UsesRow>, StoreError> {
        let sql = "SELECT uses, last_at FROM skill_uses WHERE space_id = ?1 AND skill = ?2 ORDER BY day DESC LIMIT ?3";
        self.all(statement!(sql, space_id, skill, days)).await
    }

    pub async fn all_uses(&self, space_id: Uuid, skill: &str) -> Result<Option<UsesRow>, StoreError> {
        let sql = "SELECT CAST(SUM(uses) AS BIGINT), MAX(last_at) FROM skill_uses
             WHERE space_id = ?1 AND skill = ?2 GROUP BY skill";
        self.one(statement!(sql, space_id, skill)).await
    }

    /// The revision that had this name in the space at a moment: a live skill's, or else a deleted one's.
    pub async fn revision_named(
        &self,
        space_id: Uuid,
        name: &str,
        at: Timestamp,
    ) -> Result<Option<RevisionKey>, StoreError> {
        self.one(statement!(
            "SELECT r.skill_id, r.number FROM skill_revisions r
             WHERE r.name = ?2 AND (SELECT space_id FROM skills WHERE id = r.skill_id) = ?1
                 AND r.number = (SELECT MAX(number) FROM skill_revisions WHERE skill_id = r.skill_id AND created_at <= ?3)
             ORDER BY CASE WHEN r.action = 'delete' THEN 1 ELSE 0 END, r.created_at DESC LIMIT 1",
            space_id,
            name,
            at,
        ))
        .await
    }
}

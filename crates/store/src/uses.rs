//! Which skills a space has pinned or switched off, and how often it has used each.

use std::collections::BTreeSet;

use jiff::Timestamp;
use uuid::Uuid;

use crate::skill_changes::log_changes;
use crate::sql::{Statement, row, statement};
use crate::{Conflict, SourceId, Store, StoreError};

row! {
    /// A skill's uses on one day, or on all.
    pub struct UsesRow {
        pub uses: usize,
        pub last_at: Timestamp,
    }
}

impl Store {
    pub async fn pins(&self, space_id: Uuid) -> Result<Vec<SourceId>, StoreError> {
        let rows = self.all(statement!("SELECT skill FROM pins WHERE space_id = ?1", space_id)).await?;
        Ok(rows.into_iter().map(|(skill,)| skill).collect())
    }

    pub async fn set_pin(&self, space_id: Uuid, skill: &SourceId, pinned: bool) -> Result<(), StoreError> {
        let sql = if pinned {
            "INSERT INTO pins (space_id, skill) VALUES (?1, ?2) ON CONFLICT DO NOTHING"
        } else {
            "DELETE FROM pins WHERE space_id = ?1 AND skill = ?2"
        };
        self.change_list(space_id, statement!(sql, space_id, skill.clone())).await
    }

    /// The names of the app's skills that the space has switched off.
    pub async fn switched_off(&self, space_id: Uuid) -> Result<BTreeSet<String>, StoreError> {
        let rows =
            self.all(statement!("SELECT name FROM switched_off WHERE space_id = ?1", space_id)).await?;
        Ok(rows.into_iter().map(|(name,)| name).collect())
    }

    pub async fn switch_app_skill(
        &self,
        space_id: Uuid,
        name: &str,
        enabled: bool,
    ) -> Result<(), StoreError> {
        let sql = if enabled {
            "DELETE FROM switched_off WHERE space_id = ?1 AND name = ?2"
        } else {
            "INSERT INTO switched_off (space_id, name) VALUES (?1, ?2) ON CONFLICT DO NOTHING"
        };
        self.change_list(space_id, statement!(sql, space_id, name)).await
    }

    /// What changes the list in the prompt counts as a change of the space's skills.
    async fn change_list(&self, space_id: Uuid, change: Statement) -> Result<(), StoreError> {
        let touch = "UPDATE spaces SET skills_version = skills_version + 1 WHERE id = ?1 AND archived = 0";
        let mut statements = vec![statement!(touch, space_id).or(Conflict::SpaceArchived), change];
        statements.extend(log_changes(space_id, &[]));
        self.write(statements).await
    }

    pub async fn count_use(&self, space_id: Uuid, skill: &SourceId) -> Result<(), StoreError> {
        let now = Timestamp::now();
        self.write([statement!(
            "INSERT INTO skill_uses (space_id, skill, day, uses, last_at) VALUES (?1, ?2, ?3, 1, ?4)
             ON CONFLICT (space_id, skill, day) DO UPDATE SET uses = skill_uses.uses + 1, last_at = ?4",
            space_id,
            skill.clone(),
            now.strftime("%F").to_string(),
            now,
        )])
        .await
    }

    /// The latest `days` days on which the skill was used.
    pub async fn daily_uses(
        &self,
        space_id: Uuid,
        skill: &SourceId,
        days: usize,
    ) -> Result<Vec<UsesRow>, StoreError> {
        let sql = "SELECT uses, last_at FROM skill_uses WHERE space_id = ?1 AND skill = ?2 ORDER BY day DESC LIMIT ?3";
        self.all(statement!(sql, space_id, skill.clone(), days)).await
    }

    /// In the order of `skills`.
    pub async fn all_uses(
        &self,
        space_id: Uuid,
        skills: &[SourceId],
    ) -> Result<Vec<Option<UsesRow>>, StoreError> {
        let sql = "SELECT CAST(SUM(uses) AS BIGINT), MAX(last_at) FROM skill_uses WHERE space_id = ?1 AND skill = ?2 GROUP BY skill";
        self.each(skills.iter().map(|skill| statement!(sql, space_id, skill.clone())).collect()).await
    }
}

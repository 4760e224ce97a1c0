//! What a space's managers give its commands: domains to reach, and the secrets of skills.

use jiff::Timestamp;
use uuid::Uuid;

use crate::sql::{Statement, row, statement};
use crate::{Conflict, SourceId, Store, StoreError};

row! {
    pub struct SecretRow {
        pub name: String,
        pub value: String,
    }
}

row! {
    /// All that may be shown of a secret.
    pub struct SecretInfoRow {
        pub name: String,
        pub author: String,
        pub updated_at: Timestamp,
    }
}

/// It also makes the writes to one space wait for each other, so that a count holds.
fn lock_active(space_id: Uuid) -> Statement {
    statement!("UPDATE spaces SET archived = 0 WHERE id = ?1 AND archived = 0", space_id)
        .or(Conflict::SpaceArchived)
}

impl Store {
    pub async fn domains(&self, space_id: Uuid) -> Result<Vec<String>, StoreError> {
        let sql = "SELECT domain FROM allowed_domains WHERE space_id = ?1 ORDER BY domain";
        Ok(self.all(statement!(sql, space_id)).await?.into_iter().map(|(domain,)| domain).collect())
    }

    /// Fails with [`Conflict::SpaceFull`] if the space has `most` others.
    pub async fn allow_domain(&self, space_id: Uuid, domain: &str, most: usize) -> Result<(), StoreError> {
        let sql = "INSERT INTO allowed_domains (space_id, domain) SELECT ?1, ?2
            WHERE (SELECT COUNT(*) FROM allowed_domains WHERE space_id = ?1 AND domain <> ?2) < ?3
            ON CONFLICT (space_id, domain) DO UPDATE SET domain = excluded.domain";
        self.write([lock_active(space_id), statement!(sql, space_id, domain, most).or(Conflict::SpaceFull)])
            .await
    }

    /// Fails with [`Conflict::Stale`] if it wasn't allowed.
    pub async fn remove_domain(&self, space_id: Uuid, domain: &str) -> Result<(), StoreError> {
        let sql = "DELETE FROM allowed_domains WHERE space_id = ?1 AND domain = ?2";
        self.write([statement!(sql, space_id, domain).or(Conflict::Stale)]).await
    }

    pub async fn secrets(&self, space_id: Uuid, skill: &SourceId) -> Result<Vec<SecretInfoRow>, StoreError> {
        let sql = "SELECT name, author, updated_at FROM skill_secrets WHERE space_id = ?1 AND skill = ?2 ORDER BY name";
        self.all(statement!(sql, space_id, skill.clone())).await
    }

    /// A skill that is now deleted or switched off has none.
    pub async fn secrets_in_use(
        &self,
        space_id: Uuid,
        skill: &SourceId,
    ) -> Result<Vec<SecretRow>, StoreError> {
        let sql = "SELECT name, value FROM skill_secrets k WHERE space_id = ?1 AND skill = ?2 AND (skill_id IS NULL OR EXISTS (
            SELECT 1 FROM skills s JOIN skill_revisions r ON r.skill_id = s.id AND r.number = s.revision
            WHERE s.id = k.skill_id AND s.deleted = 0 AND r.enabled = 1))";
        self.all(statement!(sql, space_id, skill.clone())).await
    }

    /// Adds or replaces a secret. Fails with [`Conflict::SpaceFull`] if the skill has `most` others.
    pub async fn set_secret(
        &self,
        space_id: Uuid,
        skill: &SourceId,
        secret: SecretRow,
        author: &str,
        most: usize,
    ) -> Result<(), StoreError> {
        let sql = "INSERT INTO skill_secrets (space_id, skill, name, skill_id, value, author, updated_at)
            SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7
            WHERE (SELECT COUNT(*) FROM skill_secrets WHERE space_id = ?1 AND skill = ?2 AND name <> ?3) < ?8
            ON CONFLICT (space_id, skill, name) DO UPDATE SET value = ?5, author = ?6, updated_at = ?7";
        let SecretRow { name, value } = secret;
        let set = statement!(
            sql,
            space_id,
            skill.clone(),
            name,
            skill.stored(),
            value,
            author,
            Timestamp::now(),
            most
        );
        self.write([lock_active(space_id), set.or(Conflict::SpaceFull)]).await?;
        self.scrub_soon().await;
        Ok(())
    }

    /// Fails with [`Conflict::Stale`] if there is no such secret.
    pub async fn remove_secret(
        &self,
        space_id: Uuid,
        skill: &SourceId,
        name: &str,
    ) -> Result<(), StoreError> {
        let sql = "DELETE FROM skill_secrets WHERE space_id = ?1 AND skill = ?2 AND name = ?3";
        self.write([statement!(sql, space_id, skill.clone(), name).or(Conflict::Stale)]).await?;
        self.scrub_soon().await;
        Ok(())
    }
}

//! A space's skills. Rows are small; only [`Store::skill_texts`] reads text.

use std::sync::Arc;

use jiff::Timestamp;
use uuid::Uuid;

use crate::skill_changes::log_changes;
use crate::sql::{FromRow, Row, Statement, row, statement};
use crate::{Conflict, Store, StoreError};

row! {
    /// One state of a skill. It never changes.
    pub struct RevisionRow {
        pub number: usize,
        pub action: String,
        pub author: String,
        pub created_at: Timestamp,
        pub name: String,
        pub description: String,
        pub enabled: bool,
        pub by_model: bool,
        pub by_user: bool,
        pub instructions_size: usize,
        pub file_count: usize,
        pub files_size: usize,
        /// The digest of the text that names its other texts.
        pub manifest: String,
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct SkillRow {
    pub id: Uuid,
    pub space_id: Uuid,
    pub deleted: bool,
    pub origin: Option<String>,
    pub revision: RevisionRow,
}

impl FromRow for SkillRow {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let (id, space_id, deleted, origin) = (row.take()?, row.take()?, row.take()?, row.take()?);
        Ok(Self { id, space_id, deleted, origin, revision: RevisionRow::from_row(row)? })
    }
}

/// A skill's next revision. It is written only if the one before it is still the latest.
#[derive(Debug, Clone)]
pub struct SkillWrite {
    pub row: SkillRow,
    /// Whether the skill was there, and not deleted, before.
    pub was_live: bool,
    /// By digest. Those that the skill has already may be left out.
    pub texts: Vec<(String, Arc<[u8]>)>,
}

/// Which of a space's skills to list.
#[derive(Debug, Clone, Copy, Default)]
pub struct SkillFilter<'a> {
    pub deleted: bool,
    pub name: Option<&'a str>,
    /// A part of the name.
    pub containing: &'a str,
    /// Only those that are switched on, or off.
    pub enabled: Option<bool>,
    /// Only those that a user may name.
    pub user_invocable: bool,
    pub never_used: bool,
    /// The name and id to go on from.
    pub after: (&'a str, Uuid),
}

/// The columns of a [`SkillRow`], from a skill `s` and its revision `r`.
macro_rules! skill_columns {
    () => {
        "s.id, s.space_id, s.deleted, s.origin, r.number, r.action, r.author, r.created_at, r.name, r.description,
         r.enabled, r.by_model, r.by_user, r.instructions_size, r.file_count, r.files_size, r.manifest"
    };
}
pub(crate) use skill_columns;

macro_rules! select_skills {
    ($rest:literal) => {
        concat!(
            "SELECT ",
            skill_columns!(),
            " FROM skills s JOIN skill_revisions r ON r.skill_id = s.id ",
            $rest
        )
    };
}

impl SkillFilter<'_> {
    fn query(self, space_id: Uuid, limit: usize) -> Statement {
        let (name, id) = self.after.max((self.name.unwrap_or_default(), Uuid::nil()));
        statement!(
            select_skills!(
                "WHERE s.space_id = ?1 AND s.deleted = ?2 AND (s.name, s.id) > (?3, ?4) AND s.name <= ?5
                     AND r.number = s.revision AND (?7 = '' OR replace(s.name, ?7, '') <> s.name)
                     AND r.enabled = COALESCE(?8, r.enabled) AND (?9 = 0 OR r.by_user = 1)
                     AND (?10 = 0 OR NOT EXISTS (SELECT 1 FROM skill_uses WHERE space_id = ?1 AND skill = s.id))
                 ORDER BY s.name, s.id LIMIT ?6"
            ),
            space_id,
            self.deleted,
            name,
            id,
            // Sorts after every name.
            self.name.unwrap_or("~"),
            limit,
            self.containing,
            self.enabled,
            self.user_invocable,
            self.never_used,
        )
    }
}

impl Store {
    /// The skill at a revision, or at its latest.
    pub async fn skill(&self, id: Uuid, revision: Option<usize>) -> Result<Option<SkillRow>, StoreError> {
        self.one(statement!(
            select_skills!("WHERE s.id = ?1 AND r.number = COALESCE(?2, s.revision)"),
            id,
            revision
        ))
        .await
    }

    /// At their latest revisions, by name.
    pub async fn skills(
        &self,
        space_id: Uuid,
        filter: SkillFilter<'_>,
        limit: usize,
    ) -> Result<Vec<SkillRow>, StoreError> {
        self.all(filter.query(space_id, limit)).await
    }

    /// The skill with each of these names that `filter` lets through, in their order.
    pub async fn skills_among(
        &self,
        space_id: Uuid,
        filter: SkillFilter<'_>,
        names: &[&str],
    ) -> Result<Vec<SkillRow>, StoreError> {
        let names = names.iter().filter(|name| filter.name.is_none_or(|wanted| wanted == **name));
        let queries =
            names.map(|name| SkillFilter { name: Some(name), ..filter }.query(space_id, 1)).collect();
        Ok(self.each(queries).await?.into_iter().flatten().collect())
    }

    /// The skill at each of its revisions, newest first.
    pub async fn revisions(
        &self,
        id: Uuid,
        before: Option<usize>,
        limit: usize,
    ) -> Result<Vec<SkillRow>, StoreError> {
        let sql = select_skills!("WHERE s.id = ?1 AND r.number < ?2 ORDER BY r.number DESC LIMIT ?3");
        self.all(statement!(sql, id, before.unwrap_or(usize::MAX), limit)).await
    }

    /// The latest revision of each of these skills, in their order.
    pub async fn latest_skills(&self, ids: &[Uuid]) -> Result<Vec<Option<SkillRow>>, StoreError> {
        let query = |id: &Uuid| statement!(select_skills!("WHERE s.id = ?1 AND r.number = s.revision"), *id);
        self.each(ids.iter().map(query).collect()).await
    }

    /// The revision that had each name in the space at a moment: a live skill's, or else a deleted one's.
    pub async fn skills_named(
        &self,
        space_id: Uuid,
        names: &[&str],
        at: Timestamp,
    ) -> Result<Vec<Option<SkillRow>>, StoreError> {
        let sql = select_skills!(
            "WHERE r.name = ?2 AND (SELECT space_id FROM skills WHERE id = r.skill_id) = ?1
             AND r.number = (SELECT MAX(number) FROM skill_revisions WHERE skill_id = r.skill_id AND created_at <= ?3)
             ORDER BY CASE WHEN r.action = 'delete' THEN 1 ELSE 0 END, r.created_at DESC LIMIT 1"
        );
        self.each(names.iter().map(|name| statement!(sql, space_id, *name, at)).collect()).await
    }

    /// The text with each skill's id and digest, in their order.
    pub async fn skill_texts(&self, keys: &[(Uuid, &str)]) -> Result<Vec<Option<Arc<[u8]>>>, StoreError> {
        let sql = "SELECT bytes FROM skill_texts WHERE skill_id = ?1 AND digest = ?2";
        let rows = self.each(keys.iter().map(|(id, digest)| statement!(sql, *id, *digest)).collect()).await?;
        Ok(rows.into_iter().map(|row| row.map(|(bytes,)| bytes)).collect())
    }

    /// All of `writes` or none, if the space is active and stays within `most_skills`.
    pub async fn write_skills(
        &self,
        space_id: Uuid,
        writes: Vec<SkillWrite>,
        most_skills: usize,
    ) -> Result<(), StoreError> {
        let growth: i64 =
            writes.iter().map(|write| i64::from(!write.row.deleted) - i64::from(write.was_live)).sum();
        let touch = "UPDATE spaces SET skills_version = skills_version + 1 WHERE id = ?1 AND archived = 0";
        let count =
            "UPDATE spaces SET skill_count = skill_count + ?2 WHERE id = ?1 AND skill_count + ?2 <= ?3";
        let mut statements = vec![
            statement!(touch, space_id).or(Conflict::SpaceArchived),
            statement!(count, space_id, growth, most_skills).or(Conflict::SpaceFull),
        ];
        let ids: Vec<_> = writes.iter().map(|write| write.row.id).collect();
        statements.extend(log_changes(space_id, &ids));
        statements.extend(writes.into_iter().flat_map(SkillWrite::into_statements));
        self.write(statements).await
    }

    /// Removes the skill with its history, puts `stand_in` for every copy that a tool made of it, and
    /// leaves none of it in SQLite's files.
    pub async fn purge_skill(&self, skill: &SkillRow, stand_in: &str) -> Result<(), StoreError> {
        // First and apart, so that the count waits for other writes to the space and sees them.
        let touch =
            statement!("UPDATE spaces SET skills_version = skills_version + 1 WHERE id = ?1", skill.space_id);
        let uncount = statement!(
            "UPDATE spaces SET skill_count = skill_count - (SELECT COUNT(*) FROM skills WHERE id = ?2 AND deleted = 0)
             WHERE id = ?1",
            skill.space_id,
            skill.id,
        );
        // A turn that stores a copy takes this lock too.
        let lock = statement!("UPDATE skills SET revision = revision WHERE id = ?1", skill.id);
        let copies = statement!(
            "UPDATE messages SET text = ?2, source = NULL
             WHERE (conversation_id, position) IN (SELECT conversation_id, position FROM message_sources WHERE skill_id = ?1)",
            skill.id,
            stand_in
        );
        let rewritten = statement!(
            "UPDATE conversations SET rewrites = rewrites + 1
             WHERE id IN (SELECT conversation_id FROM message_sources WHERE skill_id = ?1)",
            skill.id,
        );
        let listings = statement!(
            "DELETE FROM prefixes WHERE (space_id, digest) IN (SELECT space_id, digest FROM prefix_sources WHERE skill_id = ?1)",
            skill.id,
        );
        let mut statements = vec![
            touch,
            uncount,
            lock,
            crate::relays::delete_ended_relays(),
            rewritten,
            copies,
            listings,
            statement!("DELETE FROM skills WHERE id = ?1", skill.id),
        ];
        statements.extend(log_changes(skill.space_id, &[skill.id]));
        self.write(statements).await?;
        self.db.scrub().await
    }
}

impl SkillWrite {
    fn into_statements(self) -> impl Iterator<Item = Statement> {
        let SkillRow { id, space_id, deleted, origin, revision: r } = self.row;
        let sql = if r.number == 1 {
            "INSERT INTO skills (id, space_id, name, deleted, revision, origin) VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
        } else {
            "UPDATE skills SET name = ?3, deleted = ?4, revision = ?5, origin = ?6
             WHERE id = ?1 AND space_id = ?2 AND revision = ?5 - 1"
        };
        let skill = statement!(sql, id, space_id, &*r.name, deleted, r.number, origin).or(Conflict::Stale);
        let revision = statement!(
            "INSERT INTO skill_revisions (skill_id, number, action, author, created_at, name, description, enabled,
                 by_model, by_user, instructions_size, file_count, files_size, manifest)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)",
            id,
            r.number,
            r.action,
            r.author,
            r.created_at,
            r.name,
            r.description,
            r.enabled,
            r.by_model,
            r.by_user,
            r.instructions_size,
            r.file_count,
            r.files_size,
            r.manifest,
        );
        let text = move |(digest, bytes): (String, Arc<[u8]>)| {
            statement!(
                "INSERT INTO skill_texts (skill_id, digest, bytes) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING",
                id,
                digest,
                bytes
            )
        };
        [skill, revision].into_iter().chain(self.texts.into_iter().map(text))
    }
}

//! The log of which skills each of a space's latest versions changed.

use std::collections::{BTreeSet, HashMap};

use uuid::Uuid;

use crate::skills::skill_columns;
use crate::sql::{FromRow, Row, Statement, statement};
use crate::{SkillRow, Store, StoreError};

/// A process that is further behind reads the whole space again.
const LOGGED_VERSIONS: usize = 1000;

/// What has changed in a space since some version.
#[derive(Debug)]
pub struct SkillChanges {
    /// The version that the changes lead to.
    pub version: usize,
    /// Each changed skill at its latest revision, or `None` if it was purged.
    pub skills: HashMap<Uuid, Option<SkillRow>>,
}

struct ChangeRow {
    version: usize,
    skill_id: Option<Uuid>,
    skill: Option<SkillRow>,
}

impl FromRow for ChangeRow {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let (version, skill_id, exists): (_, _, bool) = (row.take()?, row.take()?, row.take()?);
        Ok(Self { version, skill_id, skill: exists.then(|| SkillRow::from_row(row)).transpose()? })
    }
}

impl Store {
    /// The changes from the version `since` to at least `until`, or `None` if the log lacks a version between them.
    ///
    /// A restore from a backup leaves such a gap, as it may change any skill.
    pub async fn skill_changes(
        &self,
        space_id: Uuid,
        since: usize,
        until: usize,
    ) -> Result<Option<SkillChanges>, StoreError> {
        let sql = concat!(
            "SELECT c.version, c.skill_id, s.id IS NOT NULL, ",
            skill_columns!(),
            " FROM skill_changes c LEFT JOIN skills s ON s.id = c.skill_id
             LEFT JOIN skill_revisions r ON r.skill_id = s.id AND r.number = s.revision
             WHERE c.space_id = ?1 AND c.version > ?2"
        );
        let rows: Vec<ChangeRow> = self.all(statement!(sql, space_id, since)).await?;
        let versions: BTreeSet<_> = rows.iter().map(|row| row.version).collect();
        let version = since + versions.len();
        let is_complete = versions.last() == Some(&version) && (since..=version).contains(&until);
        let skills = rows.into_iter().filter_map(|row| Some((row.skill_id?, row.skill)));
        Ok(is_complete.then(|| SkillChanges { version, skills: skills.collect() }))
    }
}

/// Logs that the space's version, which the same write has just raised, changes these skills.
pub(crate) fn log_changes(space_id: Uuid, skills: &[Uuid]) -> Vec<Statement> {
    let insert = "INSERT INTO skill_changes (space_id, version, skill_id)
         SELECT id, skills_version, ?2 FROM spaces WHERE id = ?1";
    let trim = "DELETE FROM skill_changes
         WHERE space_id = ?1 AND version <= (SELECT skills_version FROM spaces WHERE id = ?1) - ?2";
    // A version that changes no skill has a row too, or it would look like a gap.
    let ids = skills.iter().copied().map(Some).chain(skills.is_empty().then_some(None));
    ids.map(|id| statement!(insert, space_id, id))
        .chain([statement!(trim, space_id, LOGGED_VERSIONS)])
        .collect()
}

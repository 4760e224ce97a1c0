use jiff::Timestamp;
use knowhow_catalog::{Action, diff, unblocked};
use knowhow_store::SkillRow;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Caller, Page, PageRequest, Result, Role};

/// One change of a skill. It is never altered.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Revision {
    /// Counts from 1.
    pub revision: usize,
    /// What made it.
    pub action: Action,
    /// The name of who made it.
    pub author: String,
    /// When it was made.
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    /// The skill's name then.
    pub name: String,
    /// Whether the skill was switched on.
    pub enabled: bool,
}

/// How two revisions differ.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Diff {
    /// 0 stands for before the skill was made.
    pub from: usize,
    /// The other revision.
    pub to: usize,
    /// A unified diff of `SKILL.md` and the files.
    pub diff: String,
}

impl From<SkillRow> for Revision {
    fn from(SkillRow { revision: row, .. }: SkillRow) -> Self {
        let (revision, action) = (row.number, Action::of(&row));
        Self {
            revision,
            action,
            author: row.author,
            created_at: row.created_at,
            name: row.name,
            enabled: row.enabled,
        }
    }
}

impl Caller {
    /// A skill's revisions, the newest first. For its space's managers.
    pub async fn revisions(&self, id: &str, page: &PageRequest) -> Result<Page<Revision>> {
        let (row, _) = self.space_skill(id, None, Role::Manager).await?;
        let rows =
            self.app.store.revisions(row.id, page.cursor(|cursor| cursor.parse().ok())?, page.rows()).await?;
        Ok(page.page(rows, |row| row.revision.number.to_string()))
    }

    /// By default `to` is the latest revision, and `from` is the one before `to`. For its space's managers.
    pub async fn diff_skill(&self, id: &str, from: Option<usize>, to: Option<usize>) -> Result<Diff> {
        let (row, _) = self.space_skill(id, to, Role::Manager).await?;
        let (from, to) = (from.unwrap_or(row.revision.number - 1), row.revision.number);
        let new = self.app.catalog.whole(&row).await?;
        let old = match from {
            0 => None,
            _ => {
                Some(self.app.catalog.whole(&self.space_skill(id, Some(from), Role::Manager).await?.0).await?)
            }
        };
        Ok(Diff { from, to, diff: unblocked(move || diff(old.as_ref(), Some(&new))).await })
    }
}

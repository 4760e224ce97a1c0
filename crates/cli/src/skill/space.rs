//! The space that a command works in, and which of its skills a name means.

use anyhow::bail;
use knowhow::{Code, Error, SkillQuery, SkillSummary, Source, Uuid};

use crate::client::Client;
use crate::output::Output;

pub(super) struct Space {
    pub(super) client: Client,
    pub(super) name: String,
    pub(super) output: Output,
}

/// Which skill is meant, of those that have or had one name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Prefer {
    /// The one that agents get.
    InUse,
    /// The space's, even if the app's shadows it.
    Live,
    LiveThenDeleted,
    DeletedThenLive,
    /// A wrong guess couldn't be undone.
    OnlyOne,
}

impl Space {
    pub(super) async fn skills(&self, query: &SkillQuery) -> anyhow::Result<Vec<SkillSummary>> {
        self.client.all(&["spaces", &self.name, "skills"], query).await
    }

    /// The id of the skill with this name or id.
    pub(super) async fn id_of(&self, name: &str, prefer: Prefer) -> anyhow::Result<String> {
        if name.parse::<Uuid>().is_ok() && name.contains('-') {
            return Ok(name.to_owned());
        }
        let mut query = SkillQuery { name: Some(name.trim().to_owned()), ..SkillQuery::default() };
        let mut found = self.skills(&query).await?;
        if !matches!(prefer, Prefer::InUse | Prefer::Live) {
            query.deleted = true;
            found.extend(self.skills(&query).await?);
        }
        let own: Vec<_> = found.iter().filter(|skill| skill.source == Source::Space).collect();
        if prefer == Prefer::OnlyOne && own.len() > 1 {
            let describe = |skill: &&SkillSummary| {
                format!("{}{}", skill.id, if skill.deleted { " (deleted)" } else { "" })
            };
            bail!(
                "Several skills have had this name. Give one's id: {}",
                own.iter().map(describe).collect::<Vec<_>>().join(", ")
            );
        }
        let best = match prefer {
            Prefer::InUse => found.iter().min_by_key(|skill| !skill.is_active()),
            _ => found.iter().max_by_key(|s| {
                (s.source == Source::Space, s.deleted == (prefer == Prefer::DeletedThenLive), s.updated_at)
            }),
        };
        let missing = || {
            Error::new(
                Code::SkillNotFound,
                format!("No skill {name:?} here. `knowhow skill list` names them all."),
            )
        };
        Ok(best.ok_or_else(missing)?.id.clone())
    }
}

//! The operations on skills. The rules of each action are the catalog's; who may take it is decided here.

mod alike;
mod change;
mod drafts;
mod explain;
mod history;
mod inspect;
mod list;
mod needs;
mod save;
mod search;
mod stats;
mod trace;
mod transfer;
mod trial;
mod view;

use knowhow_catalog::{Editor, Found, SkillId};
use knowhow_store::{SkillRow, SpaceRow};

pub use alike::{Likeness, LookAlike};
pub use change::{Created, Restore};
pub use explain::{Explanation, Reason};
pub use history::{Diff, Revision};
pub use list::SkillQuery;
pub use save::SAVE_SKILL;
pub use search::{Ranking, SearchHit, SearchRequest, SearchResults, SearchStatus};
pub use stats::{DayUse, ListState, SkillStats};
pub use trace::{Trace, TracedSkill};
pub use transfer::Importer;
pub use trial::{Trial, TrialRequest};
pub use view::{SkillDetail, SkillSummary, UnusedSkill};

use crate::access::{must_be_active, needs};
use crate::error::quoted;
use crate::{Caller, Code, Error, Result, Right, Role};

/// A skill that the caller may see.
enum Target {
    App(Found),
    Space(Box<SkillRow>, SpaceRow),
}

pub(crate) fn no_such_skill(id: &str) -> Error {
    Error::new(Code::SkillNotFound, format!("No skill {} here.", quoted(id)))
}

impl Caller {
    /// The skill at a revision, or at its latest. Earlier ones are for managers, as they may hold what was taken out.
    async fn target(&self, id: &str, revision: Option<usize>) -> Result<Target> {
        if let Ok(SkillId::App(name)) = &id.parse() {
            self.require(Right::ReadSkills)?;
            let found = self.app.catalog.app().await.find(name).await?.filter(|_| revision.is_none());
            return found.map(Target::App).ok_or_else(|| no_such_skill(id));
        }
        let role = if revision.is_some() { Role::Manager } else { Role::Member };
        match self.space_skill(id, revision, role).await? {
            (row, _) if row.deleted && revision.is_none() => Err(no_such_skill(id)),
            (row, space) => Ok(Target::Space(Box::new(row), space)),
        }
    }

    /// A space's skill, deleted or not, if the caller has `role` in its space.
    pub(crate) async fn space_skill(
        &self,
        id: &str,
        revision: Option<usize>,
        role: Role,
    ) -> Result<(SkillRow, SpaceRow)> {
        let uuid = match id.parse() {
            Ok(SkillId::Stored(uuid)) => uuid,
            Ok(SkillId::App(name)) if self.may(Right::ReadSkills) => {
                self.app.catalog.app().await.find(&name).await?.ok_or_else(|| no_such_skill(id))?;
                let advice = "The app's skills can't be changed here, and have no history. Copy it to a space under another name.";
                return Err(Error::new(Code::Forbidden, advice));
            }
            _ => return Err(no_such_skill(id)),
        };
        let latest = self.app.store.skill(uuid, None).await?.ok_or_else(|| no_such_skill(id))?;
        let space = self
            .app
            .store
            .space(&latest.space_id.to_string(), self.user.id)
            .await?
            .ok_or_else(|| no_such_skill(id))?;
        let has = self.role_in(&space).filter(|has| !latest.deleted || *has == Role::Manager);
        needs(has.ok_or_else(|| no_such_skill(id))?, role)?;
        let Some(number) = revision else { return Ok((latest, space)) };
        let last = latest.revision.number;
        let missing = || {
            Error::new(Code::SkillNotFound, format!("No revision {number} here. This skill has 1 to {last}."))
        };
        Ok((self.app.store.skill(uuid, revision).await?.ok_or_else(missing)?, space))
    }

    fn editor(&self, space: &SpaceRow) -> Result<Editor<'_>> {
        must_be_active(space.archived)?;
        Ok(Editor { catalog: &self.app.catalog, space_id: space.id, author: &self.user.name })
    }
}

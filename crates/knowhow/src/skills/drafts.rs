//! What an editor needs to know before a skill is saved.

use knowhow_catalog::{ActionError, unblocked};
use knowhow_skill::{Problem, SkillDraft};

use crate::{Caller, PageRequest, Result, Role, SkillQuery, Source, Space};

impl Caller {
    /// What would refuse `draft` in a space, and what deserves a second look. `id` is the skill that it would replace.
    pub async fn check_draft(
        &self,
        space: &str,
        draft: SkillDraft,
        id: Option<&str>,
    ) -> Result<Vec<Problem>> {
        self.space_as(space, Role::Manager).await?;
        let query = SkillQuery { name: Some(draft.name.trim().to_owned()), ..SkillQuery::default() };
        let holders = self.skills(space, &query, &PageRequest::default()).await?.items;
        // A shadowed skill may keep its name.
        let keeps_name = holders.iter().any(|holder| Some(holder.id.as_str()) == id);
        // An imported description may be long, and is only held to the limit once it is changed.
        let keeps_description =
            keeps_name && holders.iter().any(|holder| holder.description == draft.description.trim());
        let taken = holders.into_iter().find_map(|holder| match holder.source {
            _ if keeps_name => None,
            Source::Declared | Source::Folder => Some(ActionError::AppHasName(holder.name)),
            Source::Space => Some(ActionError::SpaceHasName(holder.name)),
            Source::Resolver | Source::BuiltIn => None,
        });
        let mut problems = Vec::from_iter(taken.map(|error| Problem::error("name-taken", error)));
        let check = move || match if keeps_description { draft.check_imported() } else { draft.check() } {
            Ok(skill) => skill.lint(1),
            Err(invalid) => vec![Problem::error("invalid", invalid.rule)],
        };
        problems.extend(unblocked(check).await);
        Ok(problems)
    }

    /// The space that a skill belongs to. The app's skills have none.
    pub async fn space_of_skill(&self, id: &str) -> Result<Option<Space>> {
        let Ok(id) = id.parse() else { return Ok(None) };
        let Some(row) = self.app.store.skill(id, None).await? else { return Ok(None) };
        match self.space(&row.space_id.to_string()).await {
            Err(error) if error.code == crate::Code::SpaceNotFound => Ok(None),
            found => found.map(Some),
        }
    }
}

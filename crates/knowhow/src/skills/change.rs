//! The actions, for a space's managers. Where one takes `seen`, it goes ahead only if that is still the
//! skill's latest revision.

use knowhow_catalog::{ActionError, Editor, NewSkill, SkillId, SkillPatch};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Target;
use crate::{Caller, Code, Error, Result, Role, SkillDetail};

/// A skill that was just made.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Created {
    /// Its id.
    pub skill: String,
    /// Its name, trimmed.
    pub name: String,
}

/// What to bring back.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Restore {
    /// The default is the latest, which undoes a delete.
    pub revision: Option<usize>,
    /// Another name for it, if its own has been taken since.
    pub name: Option<String>,
}

impl Caller {
    /// Adds a skill to a space.
    pub async fn create_skill(&self, space: &str, new: NewSkill) -> Result<Created> {
        let row = self.editor(&self.space_as(space, Role::Manager).await?)?.create(new).await?;
        Ok(Created { skill: row.id.to_string(), name: row.revision.name })
    }

    /// Changes the fields that `patch` has, as a new revision.
    pub async fn update_skill(
        &self,
        id: &str,
        patch: &SkillPatch,
        seen: Option<usize>,
    ) -> Result<SkillDetail> {
        let (row, space) = self.space_skill(id, None, Role::Manager).await?;
        let row = self.editor(&space)?.update(row.id, patch, seen).await?;
        self.detail(Target::Space(Box::new(row), space)).await
    }

    /// Switches a skill on or off in a space: one of its own, or one that the app declares or has built in.
    pub async fn switch_skill(&self, space: &str, id: &str, enabled: bool) -> Result<SkillDetail> {
        let space = self.space_as(space, Role::Manager).await?;
        let SkillId::App(name) = self.id_in(&space, id).await? else {
            return self
                .update_skill(id, &SkillPatch { enabled: Some(enabled), ..SkillPatch::default() }, None)
                .await;
        };
        let mut skill = self.skill(id, None).await?;
        if !skill.summary.source.is_optional() {
            let advice = "A skill from the app's folders or its resolver can't be switched off in a space. Remove it there.";
            return Err(Error::new(Code::Forbidden, advice));
        }
        self.app.store.switch_app_skill(space.id, &name, enabled).await.map_err(ActionError::from)?;
        skill.summary.enabled = enabled;
        Ok(skill)
    }

    /// Deletes a skill, which frees its name. Its history stays, and it can be restored.
    pub async fn delete_skill(&self, id: &str, seen: Option<usize>) -> Result<()> {
        let (row, space) = self.space_skill(id, None, Role::Manager).await?;
        Ok(self.editor(&space)?.delete(row.id, seen).await?)
    }

    /// Makes an earlier revision the latest again, or undoes a delete.
    pub async fn restore_skill(
        &self,
        id: &str,
        restore: &Restore,
        seen: Option<usize>,
    ) -> Result<SkillDetail> {
        let (earlier, space) = self.space_skill(id, restore.revision, Role::Manager).await?;
        let row = self.editor(&space)?.restore(earlier, restore.name.as_deref(), seen).await?;
        self.detail(Target::Space(Box::new(row), space)).await
    }

    /// Removes a skill for good: every revision, its secrets, and its copies in conversations and workspaces.
    pub async fn purge_skill(&self, id: &str) -> Result<()> {
        let (row, space) = self.space_skill(id, None, Role::Manager).await?;
        // Also in an archived space: a secret mustn't wait for a restore.
        Editor { catalog: &self.app.catalog, space_id: space.id, author: &self.user.name }
            .purge(row.id)
            .await?;
        self.app.sweep_workspaces().await;
        Ok(())
    }
}

//! Import and export.

use futures_util::{StreamExt, stream};
use knowhow_catalog::{ActionError, Editor, ImportOptions, ImportReport, unblocked};
use knowhow_skill::{Packer, Skill};
use knowhow_store::SkillFilter;

use super::Target;
use crate::{Caller, Result, Role};

/// Each may hold 64 MiB.
const PACKED_AT_ONCE: usize = 6;

/// Leave to import into one space. Asking for it first spares reading an upload that would be refused.
pub struct Importer<'a>(Editor<'a>);

impl Importer<'_> {
    /// Imports a zip, a tar.gz or a lone `SKILL.md`, in one transaction.
    /// [`pack_folder`](crate::format::pack_folder) makes a zip of a folder.
    pub async fn import(&self, upload: Vec<u8>, options: &ImportOptions) -> Result<ImportReport> {
        Ok(self.0.import(upload, options).await?)
    }
}

impl Caller {
    /// For the space's managers.
    pub async fn importer(&self, space: &str) -> Result<Importer<'_>> {
        self.editor(&self.space_as(space, Role::Manager).await?).map(Importer)
    }

    /// A reproducible zip with the skill's folder. `strict` gives only what the open spec allows.
    pub async fn export_skill(&self, id: &str, revision: Option<usize>, strict: bool) -> Result<Vec<u8>> {
        let skill = match self.target(id, revision).await? {
            Target::App(found) => found.text.skill(&found.entry.name, &found.entry.description).await?,
            Target::Space(row, _) => self.app.catalog.whole(&row).await?,
        };
        Ok(pack(skill, strict).await?.finish().map_err(ActionError::from)?)
    }

    /// A reproducible zip with a folder for each of the space's own skills, also those switched off.
    pub async fn export_space(&self, space: &str, strict: bool) -> Result<Vec<u8>> {
        let space = self.space_as(space, Role::Member).await?;
        let rows = self.app.store.skills(space.id, SkillFilter::default(), usize::MAX).await?;
        let one = |row| async move { pack(self.app.catalog.whole(&row).await?, strict).await };
        let (mut packer, mut skills) =
            (Packer::default(), stream::iter(rows).map(one).buffered(PACKED_AT_ONCE));
        while let Some(skill) = skills.next().await {
            packer.append(skill?).map_err(ActionError::from)?;
        }
        Ok(packer.finish().map_err(ActionError::from)?)
    }
}

async fn pack(skill: Skill, strict: bool) -> Result<Packer, ActionError> {
    let mut packer = Packer::default();
    Ok(unblocked(move || packer.add(&if strict { skill.within_spec() } else { skill }).map(|()| packer))
        .await?)
}

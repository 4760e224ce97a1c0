//! Import and export.

use std::fs::File;
use std::io::{BufWriter, IntoInnerError, Seek};

use futures_util::{StreamExt, stream};
use knowhow_catalog::{ActionError, Editor, ImportOptions, ImportReport, unblocked};
use knowhow_skill::{ArchiveError, Packer, Skill};
use knowhow_store::{SkillFilter, SkillRow};
use tokio::sync::Semaphore;

use super::Target;
use crate::{Caller, Code, Error, Result, Role};

const PACKED_AT_ONCE: usize = 6;
/// The size of the files that an export packs at once. A larger skill is packed alone.
const PACKED_BYTES: u32 = 8 << 20;

/// Proof that the caller may import into one space. Asking for it first spares reading an upload that would be refused.
pub struct Importer<'a> {
    caller: &'a Caller,
    editor: Editor<'a>,
}

impl Importer<'_> {
    /// Imports a zip, a tar.gz or a lone `SKILL.md`, in one transaction.
    /// [`pack_folder`](crate::format::pack_folder) makes a zip of a folder.
    pub async fn import(&self, upload: Vec<u8>, options: &ImportOptions) -> Result<ImportReport> {
        let mut report = self.editor.import(upload, options).await?;
        if options.preview {
            self.caller.note_needs(self.editor.space_id, &mut report.items).await?;
        }
        Ok(report)
    }
}

impl Caller {
    /// For the space's managers.
    pub async fn importer(&self, space: &str) -> Result<Importer<'_>> {
        Ok(Importer { caller: self, editor: self.editor(&self.space_as(space, Role::Manager).await?)? })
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
    ///
    /// It is in a temporary file with no name, which is ready to be read and is gone once it is dropped.
    pub async fn export_space(&self, space: &str, strict: bool) -> Result<File> {
        let space = self.space_as(space, Role::Member).await?;
        let rows = self.app.store.skills(space.id, SkillFilter::default(), usize::MAX).await?;
        let memory = &Semaphore::new(PACKED_BYTES as usize);
        let one = |row: SkillRow| async move {
            let bytes = u32::try_from(row.revision.files_size).unwrap_or(u32::MAX);
            let permit = memory.acquire_many(bytes.min(PACKED_BYTES)).await;
            Ok::<_, Error>((pack(self.app.catalog.whole(&row).await?, strict).await?, permit))
        };
        let file = unblocked(tempfile::tempfile).await.map_err(|error| not_spooled(error.into()))?;
        let mut packer = Packer::new(BufWriter::new(file));
        let mut skills = stream::iter(rows).map(one).buffered(PACKED_AT_ONCE);
        while let Some(packed) = skills.next().await {
            let (skill, _permit) = packed?;
            packer = unblocked(move || packer.append(skill).map(|()| packer)).await.map_err(not_spooled)?;
        }
        let finish = move || {
            let mut file = packer.into_writer()?.into_inner().map_err(IntoInnerError::into_error)?;
            file.rewind()?;
            Ok(file)
        };
        unblocked(finish).await.map_err(not_spooled)
    }
}

/// A full or missing temporary folder is the server's fault, unlike a space that is too large.
fn not_spooled(error: ArchiveError) -> Error {
    let ArchiveError::Io(cause) = error else { return ActionError::from(error).into() };
    Error::new(Code::InternalError, format!("The export can't be written to the temporary folder: {cause}"))
}

async fn pack(skill: Skill, strict: bool) -> Result<Packer, ActionError> {
    let mut packer = Packer::default();
    Ok(unblocked(move || packer.add(&if strict { skill.within_spec() } else { skill }).map(|()| packer))
        .await?)
}

//! What a source gives, ready for the upload.

use std::path::Path;

use knowhow::format::{self, Candidate};

pub(crate) struct Fetched {
    pub(crate) bytes: Vec<u8>,
    /// For a skill at the top that has no name.
    pub(crate) name: Option<String>,
    /// What was refused or left out before the upload.
    pub(crate) left_out: Vec<Candidate>,
}

pub(super) fn is_skill_md(path: &Path) -> bool {
    path.file_name().is_some_and(|name| format::is_skill_md(&name.to_string_lossy()))
}

/// `pdf/SKILL.md` and `pdf.tar.gz` both give `pdf`.
pub(super) fn name_from(path: &Path) -> Option<String> {
    let path = if is_skill_md(path) { path.parent()? } else { path };
    Some(path.file_prefix()?.to_string_lossy().into_owned())
}

pub(super) fn pack(folder: &Path, is_repository: bool) -> anyhow::Result<Fetched> {
    let (bytes, left_out) = format::pack_folder(folder, is_repository).map_err(anyhow::Error::from_boxed)?;
    Ok(Fetched { bytes, name: None, left_out })
}

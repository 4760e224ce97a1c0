//! The data folder: the database and the owner's token, readable only by their user.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::Context;

pub(crate) fn create(folder: &Path) -> anyhow::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
        .recursive(true)
        .create(folder)
        .with_context(|| format!("The data folder {} can't be made", folder.display()))
}

/// The token in the file at `path`, which is made if it is missing.
pub(crate) fn owner_token(path: &Path) -> anyhow::Result<String> {
    if !path.exists() {
        write_token(path).with_context(|| format!("{} can't be written", path.display()))?;
    }
    let token = fs::read_to_string(path).with_context(|| format!("{} can't be read", path.display()))?;
    anyhow::ensure!(!token.trim().is_empty(), "{} is empty. Delete it to get a new token.", path.display());
    Ok(token.trim().to_owned())
}

fn write_token(path: &Path) -> anyhow::Result<()> {
    let folder = path.parent().unwrap_or(path);
    create(folder)?;
    // A temporary file has mode 0600, and the token appears whole or not at all.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", knowhow::random_token())?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error.into()),
        _ => Ok(()),
    }
}

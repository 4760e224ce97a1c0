//! Moves files between the database and a copy's `/mnt/data`.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader};

use futures_util::{StreamExt, TryStreamExt, stream};
use knowhow_catalog::unblocked;
use knowhow_chat::{Files, ToolError, WorkspaceChange, WorkspaceFile};
use knowhow_model::{Blob, File};
use sha2::{Digest, Sha256};

use crate::folder::Folder;
use crate::survey::{LocalFile, Stamp, is_output};

/// The database commits writes that come together with one sync.
const AT_ONCE: usize = 8;

/// The files that the database has, by path.
pub(crate) struct Saved(pub(crate) BTreeMap<String, WorkspaceFile>);

impl Saved {
    pub(crate) fn new(files: Vec<WorkspaceFile>) -> Self {
        Self(files.into_iter().map(|file| (file.path.clone(), file)).collect())
    }

    pub(crate) fn digest(&self) -> String {
        let mut hasher = Sha256::new();
        for WorkspaceFile { path, digest, executable, .. } in self.0.values() {
            hasher.update(format!("{path}\0{digest}{executable}\0"));
        }
        hex::encode(hasher.finalize())
    }

    pub(crate) async fn restore(&self, files: &Files, data: &Folder) -> Result<(), ToolError> {
        for file in self.0.values() {
            fetch(files, data, file).await?;
        }
        Ok(())
    }

    /// Makes the database have exactly `found`, in one write. Gives the outputs that are new or have changed.
    pub(crate) async fn replace(
        &mut self,
        files: &Files,
        data: &Folder,
        found: &[LocalFile],
        stamps: &BTreeMap<String, Stamp>,
    ) -> Result<Vec<File>, ToolError> {
        let is_untouched =
            |file: &LocalFile| file.stamp.is_some() && file.stamp.as_ref() == stamps.get(&file.path);
        let work: Vec<_> =
            found.iter().map(|file| self.store(files, data, file, is_untouched(file))).collect();
        let now = Self::new(stream::iter(work).buffer_unordered(AT_ONCE).try_collect().await?);

        let differing = || now.0.values().filter(|file| self.0.get(&file.path) != Some(*file));
        let removed =
            self.0.keys().filter(|path| !now.0.contains_key(*path)).cloned().map(WorkspaceChange::Remove);
        let changes: Vec<_> = removed.chain(differing().cloned().map(WorkspaceChange::Put)).collect();
        let has_new_bytes =
            |file: &&WorkspaceFile| self.0.get(&file.path).is_none_or(|old| old.digest != file.digest);
        let outputs =
            differing().filter(|file| is_output(&file.path)).filter(has_new_bytes).map(as_delivery).collect();
        if !changes.is_empty() {
            files.change_workspace(changes).await?;
        }
        *self = now;
        Ok(outputs)
    }

    /// Stores a file's bytes, unless the database has them for its path.
    async fn store(
        &self,
        files: &Files,
        data: &Folder,
        file: &LocalFile,
        is_untouched: bool,
    ) -> Result<WorkspaceFile, ToolError> {
        let LocalFile { path, size, executable, .. } = file;
        let open = {
            let (data, path) = (data.clone(), path.clone());
            move || data.read(&path)
        };
        if let Some(old) = self.0.get(path).filter(|old| old.size as u64 == *size) {
            let open = open.clone();
            if is_untouched || unblocked(move || digest(open()?)).await? == old.digest {
                return Ok(WorkspaceFile { executable: *executable, ..old.clone() });
            }
        }
        let Blob { digest, size, .. } =
            files.write(tokio::fs::File::from_std(unblocked(open).await?)).await?;
        Ok(WorkspaceFile { path: path.clone(), digest, size, executable: *executable })
    }
}

/// Writes one of the conversation's blobs to its path.
pub(crate) async fn fetch(files: &Files, data: &Folder, file: &WorkspaceFile) -> Result<(), ToolError> {
    let (data, path, executable) = (data.clone(), file.path.clone(), file.executable);
    let mut target = tokio::fs::File::from_std(unblocked(move || data.create(&path, executable)).await?);
    tokio::io::copy_buf(&mut files.read(&file.digest).await?, &mut target).await?;
    Ok(())
}

/// Its name gives it a media type.
fn as_delivery(file: &WorkspaceFile) -> File {
    let blob = Blob { digest: file.digest.clone(), media_type: String::new(), size: file.size, bytes: None };
    File { name: file.path.clone(), blob }
}

fn digest(file: std::fs::File) -> io::Result<String> {
    let (mut reader, mut hasher) = (BufReader::with_capacity(64 << 10, file), Sha256::new());
    while let piece @ [_, ..] = reader.fill_buf()? {
        hasher.update(piece);
        let read = piece.len();
        reader.consume(read);
    }
    Ok(hex::encode(hasher.finalize()))
}

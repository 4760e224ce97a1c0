//! The cache of what the registries sent. Only the server writes it, so no command can poison another's packages.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use tokio::fs::File;
use tokio::io::AsyncWriteExt;

use crate::bubblewrap::root::list;
use crate::bubblewrap::{blocking, create_folder};

const CAPACITY: u64 = 4 << 30;
const LARGEST_FILE: u64 = 2 << 30;

pub(super) struct Downloads {
    folder: PathBuf,
    /// The bytes stored since the cache was last trimmed.
    added: AtomicU64,
}

impl Downloads {
    pub(super) fn new(folder: PathBuf) -> Self {
        // The first download trims what earlier processes left.
        Self { folder, added: CAPACITY.into() }
    }

    /// Opens an entry, and gives its age.
    pub(super) async fn open(&self, key: &str) -> Option<(File, Duration)> {
        let file = File::open(self.folder.join(key)).await.ok()?;
        let age = file.metadata().await.ok()?.modified().ok()?.elapsed().unwrap_or_default();
        Some((file, age))
    }

    /// Stores an entry whole or not at all, and opens it.
    pub(super) async fn store(
        &self,
        key: &str,
        chunks: impl Stream<Item = io::Result<Bytes>>,
    ) -> io::Result<File> {
        let (file, temporary) = tempfile::NamedTempFile::new_in(create_folder(&self.folder)?)?.into_parts();
        let (mut file, mut chunks, mut size) = (File::from_std(file), std::pin::pin!(chunks), 0);
        while let Some(chunk) = chunks.next().await.transpose()? {
            size += chunk.len() as u64;
            if size > LARGEST_FILE {
                return Err(io::Error::other(format!("the file is larger than {} GiB", LARGEST_FILE >> 30)));
            }
            file.write_all(&chunk).await?;
        }
        file.flush().await?;
        file.sync_data().await?;
        let stored = File::open(&temporary).await?;
        temporary.persist(self.folder.join(key))?;

        if self.added.fetch_add(size, Ordering::Relaxed) + size > CAPACITY / 16 {
            self.added.store(0, Ordering::Relaxed);
            let folder = self.folder.clone();
            blocking(move || trim(&folder, CAPACITY)).await;
        }
        Ok(stored)
    }
}

/// Removes the oldest entries until the rest fit.
fn trim(folder: &std::path::Path, capacity: u64) {
    let details =
        |path: PathBuf| path.metadata().and_then(|found| Ok((found.modified()?, found.len(), path))).ok();
    let mut entries: Vec<_> = list(folder).filter_map(details).collect();
    entries.sort_unstable();
    let mut total = 0;
    for (_, size, path) in entries.into_iter().rev() {
        total += size;
        if total > capacity {
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_entries_go_first() {
        let folder = tempfile::tempdir().unwrap();
        for (name, day) in [("b", 1), ("c", 2), ("a", 3)] {
            let file = fs::File::create(folder.path().join(name)).unwrap();
            file.set_len(10).unwrap();
            file.set_modified(std::time::UNIX_EPOCH + Duration::from_hours(24 * day)).unwrap();
        }
        trim(folder.path(), 25);
        assert_eq!(["a", "b", "c"].map(|name| folder.path().join(name).exists()), [true, false, true]);
    }
}

//! One workspace's folder on this machine: its lock, and the record of what it is a copy of.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::folder::Folder;
use crate::survey::Stamp;

/// The three folders that a command can write to. It can't see the rest.
pub(crate) const DATA_FOLDER: &str = "data";
pub(crate) const SKILLS_FOLDER: &str = "skills";
pub(crate) const HOME_FOLDER: &str = "home";
const LOCK: &str = "lock";
const STATE: &str = "state.json";
/// The extension of a copy that is being deleted.
pub(crate) const GONE: &str = "gone";

/// Copies aren't synced to disk, so one from before the machine last started may be damaged.
pub(crate) static BOOT: LazyLock<String> = LazyLock::new(|| {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_else(|_| Uuid::new_v4().to_string())
});

/// What a copy was made from. One without a state is never used.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct State {
    pub(crate) boot: String,
    /// The last turn that used this copy.
    pub(crate) turn: Uuid,
    /// The digest of the database's list of files, when this copy was last restored or saved.
    pub(crate) listing: String,
    /// By name.
    pub(crate) skills: BTreeMap<String, PlacedSkill>,
    /// Those of large files that were saved, by path. While a file's stamp is the same, it isn't read again.
    pub(crate) stamps: BTreeMap<String, Stamp>,
    /// What the model and the user were last told about files that aren't saved.
    pub(crate) told_model: Option<String>,
    pub(crate) told_user: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct PlacedSkill {
    /// Set for a space's skill, which can be purged.
    pub(crate) id: Option<Uuid>,
    /// `None` until all of its files are written.
    pub(crate) version: Option<String>,
}

impl State {
    pub(crate) fn read(root: &Folder) -> Option<Self> {
        serde_json::from_reader(io::BufReader::new(root.read(STATE).ok()?)).ok()
    }

    /// This also sets the folder's time, which says how long the copy has been idle.
    pub(crate) fn write(&self, root: &Folder) -> io::Result<()> {
        root.write(STATE, &serde_json::to_vec(self)?, false)
    }
}

/// A copy that nothing else uses, not even another process with the same data folder. Every method blocks.
pub(crate) struct LockedCopy {
    pub(crate) path: PathBuf,
    pub(crate) root: Folder,
    lock: File,
}

impl LockedCopy {
    /// Makes the folder if it is missing. `None` means that it is in use.
    pub(crate) fn make(path: &Path) -> io::Result<Option<Self>> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(path)?;
        Self::lock(path)
    }

    /// `None` means that it is in use, or isn't there.
    pub(crate) fn lock(path: &Path) -> io::Result<Option<Self>> {
        let lock = match File::options().append(true).create(true).open(path.join(LOCK)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            lock => lock?,
        };
        match lock.try_lock() {
            Err(TryLockError::Error(error)) => Err(error),
            // Whoever had the lock before may have deleted the folder.
            Ok(()) if path.join(LOCK).exists() => {
                Ok(Some(Self { path: path.into(), root: Folder::open(path)?, lock }))
            }
            _ => Ok(None),
        }
    }

    /// Leaves an empty copy. The state goes first, so that half a copy is never trusted.
    pub(crate) fn clear(&self) -> io::Result<()> {
        [STATE, DATA_FOLDER, SKILLS_FOLDER, HOME_FOLDER]
            .into_iter()
            .try_for_each(|name| self.root.remove(name))
    }

    /// The folder is renamed first, so that a new turn needn't wait.
    pub(crate) fn delete(self) -> io::Result<()> {
        let (parent, name) = (self.path.parent().unwrap_or(&self.path), format!("{}.{GONE}", Uuid::new_v4()));
        fs::rename(&self.path, parent.join(&name))?;
        Folder::open(parent)?.remove(&name)
    }
}

impl Drop for LockedCopy {
    /// Closing isn't enough while a process that is being started still shares the file.
    fn drop(&mut self) {
        let _ = self.lock.unlock();
    }
}

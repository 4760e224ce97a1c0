//! Takes copies off the disk: those that are idle, and those of deleted conversations and purged skills.

use std::collections::HashSet;
use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use knowhow_catalog::unblocked;
use knowhow_chat::ToolError;
use uuid::Uuid;

use crate::Workspaces;
use crate::copy::{GONE, LockedCopy, SKILLS_FOLDER, State};
use crate::folder::Folder;

struct Listed {
    conversation: Uuid,
    path: PathBuf,
    is_idle: bool,
    /// The names and ids of its skills that are a space's.
    skills: Vec<(String, Uuid)>,
}

impl Workspaces {
    /// How often to [`sweep`](Self::sweep), and so how soon a deletion on one replica reaches the others' disks.
    pub const SWEEP_INTERVAL: Duration = Duration::from_secs(10);

    /// A copy that a turn is using loses its purged skills now, and is otherwise left for the next sweep.
    pub async fn sweep(&self) {
        log_failure(self.try_sweep().await);
    }

    /// Deletes one conversation's copy, unless a turn is using it.
    pub async fn remove(&self, conversation: Uuid) {
        let path = self.path(conversation);
        log_failure(unblocked(move || delete(&path)).await);
    }

    pub(crate) fn path(&self, conversation: Uuid) -> PathBuf {
        self.settings.folder.join(conversation.to_string())
    }

    async fn try_sweep(&self) -> Result<(), ToolError> {
        let (folder, idle) = (self.settings.folder.clone(), self.settings.idle);
        let copies = match unblocked(move || list(&folder, idle)).await {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(());
            }
            copies => copies?,
        };
        let conversations: Vec<_> = copies.iter().map(|copy| copy.conversation).collect();
        let exist = self.store.conversations_exist(&conversations).await?;
        let skills: HashSet<_> = copies.iter().flat_map(|copy| &copy.skills).map(|(_, id)| *id).collect();
        let skills = self.store.latest_skills(&Vec::from_iter(skills)).await?;
        let skills: HashSet<_> = skills.into_iter().flatten().map(|skill| skill.id).collect();
        unblocked(move || {
            for (copy, exists) in copies.into_iter().zip(exist) {
                for (name, _) in copy.skills.iter().filter(|(_, id)| !skills.contains(id)) {
                    log_failure(
                        Folder::open(&copy.path).and_then(|root| root.folder(SKILLS_FOLDER)?.remove(name)),
                    );
                }
                if copy.is_idle || !exists {
                    log_failure(delete(&copy.path));
                }
            }
        })
        .await;
        Ok(())
    }
}

/// It also finishes the deletions that a process didn't. Whatever else is in the folder is left alone.
fn list(folder: &Path, idle: Duration) -> io::Result<Vec<Listed>> {
    let mut copies = Vec::new();
    for entry in folder.read_dir()? {
        let Ok(entry) = entry else { continue };
        let (path, name) = (entry.path(), entry.file_name());
        let name = name.to_string_lossy();
        let (id, extension) = name.split_once('.').unwrap_or((&*name, ""));
        let Ok(conversation) = id.parse() else { continue };
        let Some(found) = entry.metadata().ok().filter(Metadata::is_dir) else { continue };
        if extension == GONE {
            // This fails if the first deletion is still going on.
            let _ = Folder::open(folder)?.remove(&name);
        } else if let (Ok(root), "") = (Folder::open(&path), extension) {
            let age = found.modified().ok().and_then(|time| time.elapsed().ok());
            let skills = State::read(&root).unwrap_or_default().skills.into_iter();
            let skills = skills.filter_map(|(name, skill)| Some((name, skill.id?))).collect();
            copies.push(Listed { conversation, path, is_idle: age.is_some_and(|age| age >= idle), skills });
        }
    }
    Ok(copies)
}

fn delete(path: &Path) -> io::Result<()> {
    LockedCopy::lock(path)?.map_or(Ok(()), LockedCopy::delete)
}

fn log_failure(outcome: Result<(), impl std::fmt::Display>) {
    if let Err(error) = outcome {
        tracing::warn!("a workspace's files weren't removed from the disk, and will be tried again: {error}");
    }
}

//! Finds the files in `/mnt/data`, and decides which of them are saved.

use std::collections::{HashSet, VecDeque};
use std::fmt::Write;
use std::io;
use std::time::{Duration, SystemTime};

use cap_std::fs::Metadata;
#[cfg(unix)]
use cap_std::fs::MetadataExt;
use knowhow_chat::{FILE_BYTES, one_line};
use serde::{Deserialize, Serialize};

use crate::OUTPUTS;
use crate::folder::Folder;

const MOST_FILES: usize = 2_000;
/// The search ends here, so that a million files can't hold up a turn.
const MOST_ENTRIES: usize = 20_000;
const MOST_DEPTH: usize = 32;
const PATH_BYTES: usize = 1024;
/// Folders of installed packages, which are only a cache. A Python environment is known by its file.
const CACHES: [&str; 2] = ["node_modules", "__pycache__"];
const ENVIRONMENT_MARK: &str = "pyvenv.cfg";
/// Reading a smaller file again costs less than keeping its stamp.
const STAMPED_BYTES: u64 = 256 << 10;
/// File systems keep coarse times, so a file that changed this lately may change again without a new stamp.
const SETTLED: Duration = Duration::from_secs(2);
const NAMED_FILES: usize = 5;

/// A file's inode and the time of its last change, which a script can't set.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp(u64, i64, i64);

pub(crate) struct LocalFile {
    pub(crate) path: String,
    pub(crate) size: u64,
    pub(crate) executable: bool,
    pub(crate) stamp: Option<Stamp>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reason {
    NotRegular,
    BadPath,
    TooLarge,
    /// With the limit in bytes.
    NoRoom(u64),
    TooMany,
}

#[derive(Default)]
pub(crate) struct Survey {
    /// Those to save.
    pub(crate) files: Vec<LocalFile>,
    left_out: Vec<(String, Reason)>,
}

impl Survey {
    /// Blocks. `attached` has the names and sizes of the user's attachments, which take none of the `room`.
    pub(crate) fn of(data: &Folder, attached: &HashSet<(String, u64)>, room: u64) -> io::Result<Self> {
        let mut survey = Self::default();
        let (mut queue, mut entries) = (VecDeque::new(), 0);
        survey.look_in(data, "", &mut queue, &mut entries)?;
        while let Some(path) = queue.pop_front() {
            if entries >= MOST_ENTRIES {
                survey.left_out.push((path, Reason::TooMany));
            } else {
                survey.look_in(data, &path, &mut queue, &mut entries)?;
            }
        }
        let is_attached = |file: &LocalFile| attached.contains(&(file.path.clone(), file.size));
        let mut found = std::mem::take(&mut survey.files);
        found.sort_by_cached_key(|file| {
            (!is_attached(file), !is_output(&file.path), file.size, file.path.clone())
        });
        let mut used = 0;
        for file in found {
            let size = if is_attached(&file) { 0 } else { file.size };
            if size > FILE_BYTES as u64 {
                survey.left_out.push((file.path, Reason::TooLarge));
            } else if used + size > room {
                survey.left_out.push((file.path, Reason::NoRoom(room)));
            } else if survey.files.len() == MOST_FILES {
                survey.left_out.push((file.path, Reason::TooMany));
            } else {
                used += size;
                survey.files.push(file);
            }
        }
        survey.left_out.sort_by_cached_key(|(path, _)| (!is_output(path), path.clone()));
        Ok(survey)
    }

    /// `prefix` is empty, or ends with a slash.
    fn look_in(
        &mut self,
        data: &Folder,
        prefix: &str,
        queue: &mut VecDeque<String>,
        entries: &mut usize,
    ) -> io::Result<()> {
        let folder = data.folder(prefix)?;
        if !prefix.is_empty() && folder.metadata(ENVIRONMENT_MARK).is_ok() {
            return Ok(());
        }
        for entry in folder.entries()? {
            *entries += 1;
            if *entries > MOST_ENTRIES {
                self.left_out.push((format!("{prefix}…"), Reason::TooMany));
                break;
            }
            let (name, found) = entry.and_then(|entry| Ok((entry.file_name(), entry.metadata()?)))?;
            let path = format!("{prefix}{}", name.to_string_lossy());
            if name.to_str().is_none() || path.len() > PATH_BYTES || prefix.matches('/').count() > MOST_DEPTH
            {
                self.left_out.push((path, Reason::BadPath));
            } else if found.is_file() {
                self.files.push(LocalFile::new(path, &found));
            } else if !found.is_dir() {
                self.left_out.push((path, Reason::NotRegular));
            } else if !CACHES.iter().any(|cache| name == *cache) {
                let path = path + "/";
                if is_output(&path) { queue.push_front(path) } else { queue.push_back(path) }
            }
        }
        Ok(())
    }

    /// A sentence about the files that aren't saved, if there are any. A user isn't told of links that are no outputs.
    pub(crate) fn notice(&self, is_for_user: bool) -> Option<String> {
        let matters = |(path, reason): &&(String, Reason)| {
            !is_for_user || *reason != Reason::NotRegular || is_output(path)
        };
        let mut left_out = self.left_out.iter().filter(matters);
        let describe = |(path, reason): &(String, Reason)| format!("{:?} ({reason})", one_line(path, 120));
        let named: Vec<_> = left_out.by_ref().take(NAMED_FILES).map(describe).collect();
        let mut text = format!("These files in /mnt/data can't be saved or delivered: {}", named.join(", "));
        if let more @ 1.. = left_out.count() {
            let _ = write!(text, " and {more} more");
        }
        (!named.is_empty()).then(|| text + ".")
    }
}

pub(crate) fn is_output(path: &str) -> bool {
    path.split_once('/').is_some_and(|(folder, _)| folder == OUTPUTS)
}

impl LocalFile {
    #[cfg(unix)]
    fn new(path: String, found: &Metadata) -> Self {
        let changed =
            SystemTime::UNIX_EPOCH + Duration::from_secs(found.ctime().try_into().unwrap_or_default());
        let is_stamped = found.len() >= STAMPED_BYTES && changed.elapsed().is_ok_and(|age| age > SETTLED);
        let stamp = is_stamped.then(|| Stamp(found.ino(), found.ctime(), found.ctime_nsec()));
        Self { path, size: found.len(), executable: found.mode() & 0o100 != 0, stamp }
    }

    #[cfg(not(unix))]
    fn new(path: String, found: &Metadata) -> Self {
        Self { path, size: found.len(), executable: false, stamp: None }
    }
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::NotRegular => f.write_str("a link or a special file"),
            Self::BadPath => f.write_str("its path is too long, too deep or not UTF-8"),
            Self::TooLarge => write!(f, "over the limit of {} MiB for a file", FILE_BYTES >> 20),
            Self::NoRoom(room) => write!(f, "past the limit of {} MiB for all files", room >> 20),
            Self::TooMany => write!(f, "past the limit of {MOST_FILES} files"),
        }
    }
}

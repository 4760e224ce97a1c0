//! Measures a conversation's folders. A command may change them meanwhile, so no link is followed.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags, openat, statat, statvfs};

use super::create_folder;
use crate::Command;

/// What even an empty file counts for, so that the limit also bounds their number.
const BLOCK: u64 = 4096;
/// Folders that are nested deeper count as full, since each level holds a file descriptor.
const DEEPEST: usize = 128;
/// So many entries are quick enough to count after every command.
const FEW: u64 = 200;

pub(super) struct Disk {
    /// The host's folders for the data, the skills, the home and `/tmp`.
    pub folders: [PathBuf; 4],
    limit: u64,
    /// The limit, or the folders' size if they were over it already. A command that only deletes isn't killed.
    ceiling: u64,
    /// Exists while the folders are over the limit. Commands can't reach it.
    marker: PathBuf,
    /// The file systems' free space at the last count.
    free: AtomicU64,
}

/// What a count may still find before it stops.
struct Budget {
    bytes: u64,
    entries: u64,
}

enum Stop {
    OverLimit,
    TooManyToCount,
}

impl Disk {
    /// Creates the command's folders where they are missing.
    pub(super) fn open(command: &Command) -> io::Result<Self> {
        let (user, tmp) = (command.home.join("user"), command.home.join("tmp"));
        let folders = [
            create_folder(&command.data)?,
            create_folder(&command.skills)?,
            create_folder(&user)?,
            create_folder(&tmp)?,
        ];
        for folder in &folders {
            // A command can take away its own right to enter, which would keep the next one from starting.
            if folder.metadata()?.permissions().mode() & 0o700 != 0o700 {
                fs::set_permissions(folder, Permissions::from_mode(0o700))?;
            }
        }
        let (limit, marker) = (command.limits.disk, command.home.join("full"));
        let mut disk = Self { folders, limit, ceiling: limit, marker, free: AtomicU64::new(0) };
        if disk.marker.exists() {
            disk.ceiling = disk.count(u64::MAX, u64::MAX).unwrap_or(u64::MAX).max(limit);
        }
        disk.free = disk.free_space().into();
        Ok(disk)
    }

    fn was_full(&self) -> bool {
        self.ceiling > self.limit
    }

    /// The size at which the kernel stops a file. One that reaches it has put the folders over the limit.
    pub(super) fn largest_file(&self) -> u64 {
        if self.was_full() { 0 } else { self.limit.saturating_add(1) }
    }

    /// Whether anyone has written or deleted much since the last count. This is far quicker than counting.
    pub(super) fn has_changed(&self) -> bool {
        self.free_space().abs_diff(self.free.load(Ordering::Relaxed)) > 1 << 20
    }

    /// Whether the folders and `more` bytes are together too large for the command to go on.
    pub(super) fn has_outgrown(&self, more: u64) -> bool {
        self.free.store(self.free_space(), Ordering::Relaxed);
        more > self.ceiling || self.count(self.ceiling - more, u64::MAX).is_err()
    }

    /// Whether the command left the folders over the limit. The answer is kept for the next command.
    pub(super) fn settle(&self, hit_a_limit: bool) -> bool {
        let entries = if hit_a_limit || self.was_full() || self.has_changed() { u64::MAX } else { FEW };
        let is_full = matches!(self.count(self.limit, entries), Err(Stop::OverLimit));
        let _ = if is_full { fs::write(&self.marker, "") } else { fs::remove_file(&self.marker) };
        is_full
    }

    fn free_space(&self) -> u64 {
        let systems = self.folders.iter().filter_map(|folder| statvfs(folder).ok());
        systems.fold(0, |sum, found| {
            sum.wrapping_add(found.f_bfree.wrapping_mul(found.f_frsize))
                .wrapping_add(found.f_ffree.wrapping_mul(BLOCK))
        })
    }

    /// The folders' size, unless they have more than these bytes or entries.
    fn count(&self, bytes: u64, entries: u64) -> Result<u64, Stop> {
        let mut budget = Budget { bytes, entries };
        self.folders.iter().try_for_each(|path| visit(CWD, path.as_os_str(), 0, &mut budget))?;
        Ok(bytes - budget.bytes)
    }
}

fn visit(parent: BorrowedFd<'_>, name: &OsStr, depth: usize, budget: &mut Budget) -> Result<(), Stop> {
    let Ok(found) = statat(parent, name, AtFlags::SYMLINK_NOFOLLOW) else { return Ok(()) };
    let is_folder = FileType::from_raw_mode(found.st_mode) == FileType::Directory;
    // A sparse file counts in full, as the server may store it. A file with several names counts once in all.
    let size = u64::try_from(i128::from(found.st_size) / i128::from(found.st_nlink.max(1))).unwrap_or(0);
    budget.bytes =
        budget.bytes.checked_sub(size.max(BLOCK)).filter(|_| depth <= DEEPEST).ok_or(Stop::OverLimit)?;
    budget.entries = budget.entries.checked_sub(1).ok_or(Stop::TooManyToCount)?;
    if !is_folder {
        return Ok(());
    }

    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    if found.st_mode & 0o500 != 0o500
        && let Ok(locked) = openat(parent, name, flags | OFlags::PATH, Mode::empty())
    {
        // Otherwise a folder without permissions would hide its files from the count.
        let _ = fs::set_permissions(
            format!("/proc/self/fd/{}", locked.as_raw_fd()),
            Permissions::from_mode(0o700),
        );
    }
    let Ok(folder) = openat(parent, name, flags, Mode::empty()) else { return Ok(()) };
    for entry in Dir::read_from(&folder).into_iter().flatten().map_while(Result::ok) {
        if ![c".", c".."].contains(&entry.file_name()) {
            visit(folder.as_fd(), OsStr::from_bytes(entry.file_name().to_bytes()), depth + 1, budget)?;
        }
    }
    Ok(())
}

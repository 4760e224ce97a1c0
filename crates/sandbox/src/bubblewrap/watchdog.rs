//! Watches a command's memory, processes and disk. Without cgroups, the kernel limits these only for each process.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::sleep;

use super::blocking;
use super::disk::Disk;
use super::root::list;
use crate::{Limit, Limits};

const INTERVAL: Duration = Duration::from_millis(50);
/// The threads of bubblewrap and the launcher.
const OUR_THREADS: u64 = 3;

/// Returns once the sandbox whose `/` is at `root` has passed a limit.
pub(super) async fn watch(
    root: PathBuf,
    memory_folders: Vec<PathBuf>,
    disk: Arc<Disk>,
    limits: Limits,
) -> Limit {
    let processes = async {
        loop {
            sleep(INTERVAL).await;
            let (root, folders) = (root.clone(), memory_folders.clone());
            if let Some(limit) = blocking(move || check_processes(&root, &folders, limits)).await {
                return limit;
            }
        }
    };
    let disk = async {
        let (mut pause, mut walked) = (INTERVAL, Instant::now());
        loop {
            sleep(pause).await;
            if disk.has_changed() || walked.elapsed() > 40 * pause {
                let (disk, root, start) = (disk.clone(), root.clone(), Instant::now());
                if blocking(move || disk.has_outgrown(deleted_files(&root))).await {
                    return Limit::Disk(limits.disk);
                }
                // Counting many files may take a fifth of a core, but not more.
                (pause, walked) =
                    (INTERVAL.max(4 * start.elapsed()).min(Duration::from_secs(2)), Instant::now());
            }
        }
    };
    tokio::select! {
        limit = processes => limit,
        limit = disk => limit,
    }
}

fn check_processes(root: &Path, memory_folders: &[PathBuf], limits: Limits) -> Option<Limit> {
    let (mut threads, mut resident) = (0, Vec::new());
    for process in processes(root) {
        let status = read(&process.join("status"));
        threads += field(&status, "Threads:");
        if threads > limits.processes.saturating_add(OUR_THREADS) {
            return Some(Limit::Processes(limits.processes));
        }
        resident.push((process, kibibytes(&status, ["RssAnon:", "RssShmem:", "VmSwap:"])));
    }

    // Files in /dev/shm are memory too, and so is each one's entry.
    let files: u64 = (memory_folders.iter().filter_map(|folder| rustix::fs::statvfs(folder).ok()))
        .map(|found| {
            (found.f_blocks - found.f_bfree) * found.f_frsize + (found.f_files - found.f_ffree) * 1024
        })
        .sum();
    let is_over = |bytes: u64| bytes + files > limits.memory;
    // The quick figure counts pages that forked processes share once for each, so the slow one decides.
    let exact = |(process, quick): &(PathBuf, u64)| match fs::read_to_string(process.join("smaps_rollup")) {
        Ok(pages) => kibibytes(&pages, ["Pss_Anon:", "Pss_Shmem:", "SwapPss:"]),
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => *quick,
        Err(_) => 0,
    };
    (is_over(resident.iter().map(|(_, bytes)| bytes).sum()) && is_over(resident.iter().map(exact).sum()))
        .then_some(Limit::Memory(limits.memory))
}

/// The bytes in files that are deleted but still open, which no folder lists.
fn deleted_files(root: &Path) -> u64 {
    let memory = root.join("dev").metadata().map(|dev| dev.dev()).ok();
    let open =
        processes(root).flat_map(|process| list(process.join("fd"))).filter_map(|file| file.metadata().ok());
    let deleted = open.filter(|file| file.is_file() && file.nlink() == 0 && Some(file.dev()) != memory);
    deleted.map(|file| (file.ino(), file.blocks() * 512)).collect::<HashMap<_, _>>().values().sum()
}

fn processes(root: &Path) -> impl Iterator<Item = PathBuf> {
    list(root.join("proc")).filter(|path| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().iter().all(u8::is_ascii_digit))
    })
}

/// A process chooses its own name, which needn't be UTF-8.
fn read(file: &Path) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned()
}

fn kibibytes(text: &str, names: [&str; 3]) -> u64 {
    names.iter().map(|name| field(text, name) * 1024).sum()
}

/// The number on the line that starts with `name`, in one of the kernel's reports, or else 0.
pub(super) fn field(text: &str, name: &str) -> u64 {
    text.lines()
        .find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
        .unwrap_or(0)
}

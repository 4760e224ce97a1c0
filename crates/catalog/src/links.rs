//! Notices that a path now leads somewhere else.
//!
//! A watch stays on the folder that a path led to, so it reports nothing when a link on the way is swapped.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Each costs every turn a system call. A swap of any other link is noticed by its event, or by the next scan.
const CHECKED_LINKS: usize = 64;

/// Where the roots and the links under them led when they were scanned.
#[derive(Default)]
pub(crate) struct Links {
    roots: Vec<(PathBuf, Option<FileId>)>,
    /// The links in the scanned folders, with their targets.
    direct: BTreeMap<PathBuf, PathBuf>,
    /// The links that those lead through. They are checked first, as no watch may cover them.
    indirect: BTreeMap<PathBuf, PathBuf>,
}

impl Links {
    pub(crate) fn add_root(&mut self, root: &Path) {
        self.roots.push((root.to_owned(), FileId::of(root)));
    }

    pub(crate) fn add(&mut self, link: &Path) {
        let mut targets = Vec::from_iter(record(&mut self.direct, link));
        while let Some(target) = targets.pop() {
            targets.extend(target.ancestors().filter_map(|part| record(&mut self.indirect, part)));
        }
    }

    pub(crate) fn have_changed(&self) -> bool {
        let mut links = self.indirect.iter().chain(&self.direct).take(CHECKED_LINKS);
        self.roots.iter().any(|(root, id)| FileId::of(root) != *id)
            || links.any(|(link, target)| !fs::read_link(link).is_ok_and(|now| now == *target))
    }
}

/// Gives the path that `link` leads to, unless it is no link or is known already, as in a loop of links.
fn record(known: &mut BTreeMap<PathBuf, PathBuf>, link: &Path) -> Option<PathBuf> {
    let target = fs::read_link(link).ok()?;
    let folder = std::path::absolute(link).ok()?.parent()?.canonicalize().ok()?;
    let (link, leads_to) = (folder.join(link.file_name()?), folder.join(&target));
    known.insert(link, target).is_none().then_some(leads_to)
}

cfg_select! {
    unix => {
        /// The device and the inode, which also differ once another folder has been moved to the path.
        #[derive(PartialEq)]
        struct FileId(u64, u64);

        impl FileId {
            fn of(path: &Path) -> Option<Self> {
                use std::os::unix::fs::MetadataExt;
                fs::metadata(path).ok().map(|metadata| Self(metadata.dev(), metadata.ino()))
            }
        }
    }
    _ => {
        #[derive(PartialEq)]
        struct FileId(PathBuf);

        impl FileId {
            fn of(path: &Path) -> Option<Self> {
                path.canonicalize().ok().map(Self)
            }
        }
    }
}

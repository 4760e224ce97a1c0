//! Finds the skills under a root.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet, VecDeque};
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rayon::prelude::*;

use crate::files::{self, DirEntry, Listing, OnVisit, Visit};
use crate::folder::Folder;
use crate::path::is_skill_md;
use crate::{Found, Problem, limits};

const LISTED_AT_ONCE: usize = 256;

/// A root that can't be used at all.
#[derive(Debug, thiserror::Error)]
pub enum RootError {
    #[error("The skills folder {} can't be read: {cause}", root.display())]
    Unreadable { root: PathBuf, cause: io::Error },
    #[error("The skills folder {} holds more than the limit of 100,000 skills.", root.display())]
    TooManySkills { root: PathBuf },
}

/// Every skill under `root`: shallower ones first, then by path. `root` may also be one `SKILL.md`.
///
/// `on_visit` is called with each folder and each link before it is read.
pub fn scan(root: &Path, mut on_visit: impl FnMut(Visit) + Send) -> Result<Vec<Found>, RootError> {
    if root.file_name().is_some_and(|name| is_skill_md(&name.to_string_lossy())) && !root.is_dir() {
        let unreadable = |cause| RootError::Unreadable { root: root.to_owned(), cause };
        return scan_file(root, &mut on_visit).map(|found| vec![found]).map_err(unreadable);
    }
    walk(root, Purpose::Serve, &mut on_visit)
}

#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Serve,
    /// The source is a stranger's, so no link may leave it.
    Import {
        top_holds_skills: bool,
    },
}

pub(crate) fn walk(
    root: &Path,
    purpose: Purpose,
    on_visit: &mut (dyn FnMut(Visit) + Send),
) -> Result<Vec<Found>, RootError> {
    let unreadable = |cause| RootError::Unreadable { root: root.to_owned(), cause };
    let top = open(root, root.canonicalize().map_err(unreadable)?, on_visit).map_err(unreadable)?;
    let on_visit = Mutex::new(on_visit);
    let on_visit = |visit: Visit| on_visit.lock()(visit);
    let mut walk = Walk {
        on_visit: &mut { on_visit },
        confined_to: matches!(purpose, Purpose::Import { .. }).then(|| top.real.clone()),
        walked: HashSet::new(),
        queue: VecDeque::new(),
        found: Vec::new(),
    };
    let may_be_one_skill = matches!(purpose, Purpose::Import { top_holds_skills: false });
    walk.enter(top, 0, !may_be_one_skill || root.join(".git").exists());
    while !walk.queue.is_empty() {
        let next: Vec<_> = walk.queue.drain(..walk.queue.len().min(LISTED_AT_ONCE)).collect();
        // Whether a link is followed depends on all before it, so only plain folders are listed ahead.
        let list = |queued: Queued| {
            let is_due = queued.real.as_ref().is_some_and(|real| !walk.walked.contains(real));
            let listing = (is_due && queued.depth <= limits::FOLDER_DEPTH)
                .then(|| files::listing(&queued.path, &mut { on_visit }));
            (queued, listing)
        };
        for (queued, listing) in next.into_par_iter().map(list).collect::<Vec<_>>() {
            walk.follow(queued, listing);
        }
        if walk.found.len() > limits::SKILLS {
            return Err(RootError::TooManySkills { root: root.to_owned() });
        }
    }
    let load = |seen| match seen {
        Seen::Skill { folder, holds_skills } => {
            Some(folder.load(files::skill_md(&folder.entries)?, holds_skills, &mut { on_visit }))
        }
        Seen::Refused(found) => Some(*found),
    };
    Ok(walk.found.into_par_iter().filter_map(load).collect())
}

/// Gives each skill whose name an earlier one has a `shadowed` problem.
pub fn mark_shadowed(found: &mut [Found]) {
    let mut winners = HashMap::new();
    for Found { path, name, problems, .. } in found.iter_mut().filter(|found| found.skill.is_some()) {
        match winners.entry(&*name) {
            Entry::Vacant(free) => drop(free.insert(&*path)),
            Entry::Occupied(winner) => problems.push(Problem::shadowed(name, winner.get().display())),
        }
    }
}

fn open(path: &Path, real: PathBuf, on_visit: OnVisit) -> io::Result<Folder> {
    Ok(Folder { path: path.to_owned(), real, entries: files::listing(path, on_visit)?.entries })
}

fn scan_file(file: &Path, on_visit: OnVisit) -> io::Result<Found> {
    file.symlink_metadata()?;
    let parent = file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let folder = open(parent, parent.canonicalize()?, on_visit)?;
    let skill_md = files::skill_md(&folder.entries).ok_or(io::ErrorKind::NotFound)?;
    Ok(folder.load(skill_md, false, on_visit))
}

struct Walk<'a> {
    on_visit: OnVisit<'a>,
    confined_to: Option<PathBuf>,
    /// The real paths of folders whose children were queued, so that a loop of links ends.
    walked: HashSet<PathBuf>,
    queue: VecDeque<Queued>,
    found: Vec<Seen>,
}

/// Skills are read after the walk, on every core.
enum Seen {
    Skill { folder: Folder, holds_skills: bool },
    Refused(Box<Found>),
}

struct Queued {
    path: PathBuf,
    /// `None` for a link.
    real: Option<PathBuf>,
    depth: usize,
}

impl Walk<'_> {
    /// Beside the `SKILL.md` at the top of a root or a repository, there may be other skills.
    fn enter(&mut self, folder: Folder, depth: usize, is_top: bool) {
        let skill_md = files::skill_md(&folder.entries);
        let holds_skills = skill_md.is_none() || is_top;
        if holds_skills {
            self.walked.insert(folder.real.clone());
            let may_be_folder =
                |e: &&DirEntry| e.kind.is_dir() || e.kind.is_symlink() && !is_skill_md(&e.name);
            for entry in folder.entries.iter().filter(may_be_folder) {
                let name = entry.path.file_name().filter(|_| !entry.kind.is_symlink());
                let real = name.map(|name| folder.real.join(name));
                self.queue.push_back(Queued { path: entry.path.clone(), real, depth: depth + 1 });
            }
        }
        if skill_md.is_some_and(|file| !(file.kind.is_symlink() && self.refuses_link(&file.path))) {
            self.found.push(Seen::Skill { folder, holds_skills });
        }
    }

    fn follow(&mut self, Queued { path, real, depth }: Queued, listing: Option<io::Result<Listing>>) {
        let is_link = real.is_none();
        let real = match real {
            Some(real) => real,
            None => match path.canonicalize() {
                Ok(real) if real.is_dir() => real,
                Ok(_) => return,
                Err(cause) => {
                    return self.refuse(&path, "dangling-link", &format!("This link leads nowhere: {cause}"));
                }
            },
        };
        if self.walked.contains(&real) || is_link && self.refuses_link(&path) {
            return;
        }
        if depth > limits::FOLDER_DEPTH {
            return self.refuse(
                &path,
                "too-deep",
                "Not searched: skills lie at most 8 folders below a root.",
            );
        }
        match listing.unwrap_or_else(|| files::listing(&path, self.on_visit)) {
            Ok(Listing { entries, has_git }) => self.enter(Folder { path, real, entries }, depth, has_git),
            Err(cause) => self.refuse(&path, "unreadable", &format!("The folder can't be read: {cause}")),
        }
    }

    fn refuses_link(&mut self, link: &Path) -> bool {
        let leaves = self
            .confined_to
            .as_ref()
            .is_some_and(|top| link.canonicalize().is_ok_and(|to| !to.starts_with(top)));
        if leaves {
            self.refuse(link, "unsafe-link", "This link wasn't followed: it leaves the source.");
        }
        leaves
    }

    fn refuse(&mut self, path: &Path, code: &'static str, message: &str) {
        self.found.push(Seen::Refused(Box::new(Found::refused(path, code, message))));
    }
}

//! The files beside a `SKILL.md` on disk.

use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::path::{is_ignored, is_skill_md};
use crate::rules::FileBudget;
use crate::{FilePath, Problem, Severity, limits};

/// A skill's file, without its content.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileInfo {
    pub path: FilePath,
    pub size: usize,
    pub executable: bool,
}

/// What a scan is about to read. It is told beforehand, so that a watcher misses no change.
#[derive(Debug, Clone, Copy)]
pub enum Visit<'a> {
    Folder(&'a Path),
    /// A symbolic link in a folder.
    Link(&'a Path),
}

pub(crate) type OnVisit<'a> = &'a mut dyn FnMut(Visit);

pub(crate) struct DirEntry {
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    pub(crate) kind: fs::FileType,
}

/// What a folder holds.
#[derive(Default)]
pub(crate) struct Listing {
    /// By name, without what is always ignored.
    pub(crate) entries: Vec<DirEntry>,
    pub(crate) has_git: bool,
}

pub(crate) fn listing(folder: &Path, on_visit: OnVisit) -> io::Result<Listing> {
    on_visit(Visit::Folder(folder));
    let mut listing = Listing::default();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        listing.has_git |= name == ".git";
        if !is_ignored(&name) {
            listing.entries.push(DirEntry { name, path: entry.path(), kind: entry.file_type()? });
        }
    }
    // Kubernetes keeps a volume's content in `..data` and `..<time>`, and puts a link to each real name beside them.
    if listing.entries.iter().any(|entry| entry.name == "..data") {
        listing.entries.retain(|entry| !entry.name.starts_with(".."));
    }
    for link in listing.entries.iter().filter(|entry| entry.kind.is_symlink()) {
        on_visit(Visit::Link(&link.path));
    }
    listing.entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(listing)
}

/// The `SKILL.md` among sorted `entries`. Capitals sort first, so the proper spelling must be preferred.
pub(crate) fn skill_md(entries: &[DirEntry]) -> Option<&DirEntry> {
    let candidates = entries.iter().filter(|entry| is_skill_md(&entry.name) && !entry.kind.is_dir());
    candidates.min_by_key(|entry| entry.name != crate::path::SKILL_MD)
}

/// Reads a file of the skill in `folder`, which must be canonical.
///
/// The check is made again here, as a file may have become a link since it was listed.
pub fn read_file(folder: &Path, path: &FilePath) -> io::Result<Vec<u8>> {
    let bytes = read_at_most(&resolve_inside(folder, &folder.join(path.as_str()))?, limits::FILE_BYTES)?;
    if bytes.len() > limits::FILE_BYTES {
        return Err(io::Error::other(crate::Rule::FileTooLarge(path.to_string())));
    }
    Ok(bytes)
}

/// Reads one byte more than `limit` at most, and never from a pipe or device.
pub(crate) fn read_at_most(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it isn't a regular file"));
    }
    let mut bytes = Vec::with_capacity(size_of(&metadata).min(limit) + 1);
    fs::File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn resolve_inside(folder: &Path, path: &Path) -> io::Result<PathBuf> {
    let target = path.canonicalize()?;
    let inside = target.strip_prefix(folder).map_err(|_| io::Error::other("it links out of the skill"))?;
    if inside.iter().any(|part| is_ignored(&part.to_string_lossy())) {
        return Err(io::Error::other("it links to a file that is never served"));
    }
    Ok(target)
}

fn size_of(metadata: &Metadata) -> usize {
    usize::try_from(metadata.len()).unwrap_or(usize::MAX)
}

pub fn is_executable(metadata: &Metadata) -> bool {
    cfg_select! {
        unix => { std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0 }
        _ => { let _ = metadata; false }
    }
}

/// Lists one skill's files.
pub(crate) struct Lister<'a> {
    folder: &'a Path,
    /// Whether a `SKILL.md` further down is a skill of its own, and so none of this one's files.
    holds_skills: bool,
    on_visit: OnVisit<'a>,
    problems: &'a mut Vec<Problem>,
    /// The real paths of the folders being walked, to end a loop of links.
    open: Vec<PathBuf>,
    folders_left: usize,
    budget: FileBudget,
    files: Vec<FileInfo>,
}

impl<'a> Lister<'a> {
    pub(crate) fn list(
        folder: &'a Path,
        top: &[DirEntry],
        holds_skills: bool,
        on_visit: OnVisit<'a>,
        problems: &'a mut Vec<Problem>,
    ) -> Result<Vec<FileInfo>, crate::Rule> {
        let mut lister = Self {
            folder,
            holds_skills,
            on_visit,
            problems,
            open: vec![folder.to_owned()],
            folders_left: limits::SKILLS,
            budget: FileBudget::default(),
            files: Vec::new(),
        };
        let skill_md = skill_md(top).map(|entry| &entry.name);
        for entry in top.iter().filter(|entry| Some(&entry.name) != skill_md) {
            lister.visit(entry, &entry.name)?;
        }
        lister.files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(lister.files)
    }

    fn visit(&mut self, entry: &DirEntry, relative: &str) -> Result<(), crate::Rule> {
        match self.inspect(entry, relative) {
            Ok(Seen::File(file)) => {
                self.budget.spend(&file.path, file.size)?;
                if is_skill_md(&entry.name) {
                    let message = format!("{relative} is a file of this skill, not a skill of its own.");
                    self.problems.push(Problem::new(Severity::Note, "nested-skill", message));
                }
                self.files.push(file);
            }
            Ok(Seen::Folder(real, inside)) => {
                // Links can multiply empty folders without end, and no file would be counted.
                self.folders_left = self.folders_left.checked_sub(1).ok_or(crate::Rule::TooManyFiles)?;
                self.open.push(real);
                for entry in &inside {
                    self.visit(entry, &format!("{relative}/{}", entry.name))?;
                }
                self.open.pop();
            }
            Ok(Seen::OtherSkill) => {}
            Err(cause) => {
                let message = format!("{relative:?} was left out: {cause}");
                self.problems.push(Problem::warning("file-left-out", message));
            }
        }
        Ok(())
    }

    fn inspect(&mut self, entry: &DirEntry, relative: &str) -> io::Result<Seen> {
        let path: FilePath = relative.parse().map_err(io::Error::other)?;
        if path.as_str() != relative || entry.path.file_name().and_then(|name| name.to_str()).is_none() {
            return Err(io::Error::other("its name has a backslash or isn't Unicode"));
        }
        let real = match self.open.last() {
            Some(parent) if !entry.kind.is_symlink() => parent.join(&entry.name),
            _ => resolve_inside(self.folder, &entry.path)?,
        };
        let metadata = fs::metadata(&real)?;
        if metadata.is_file() {
            let executable = is_executable(&metadata);
            return Ok(Seen::File(FileInfo { path, size: size_of(&metadata), executable }));
        }
        if self.open.contains(&real) {
            return Err(io::Error::other("it links back to a folder above it"));
        }
        let inside = listing(&real, self.on_visit)?.entries;
        let is_other_skill = self.holds_skills && skill_md(&inside).is_some();
        Ok(if is_other_skill { Seen::OtherSkill } else { Seen::Folder(real, inside) })
    }
}

enum Seen {
    File(FileInfo),
    Folder(PathBuf, Vec<DirEntry>),
    OtherSkill,
}

//! One skill's folder.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::files::{self, DirEntry, Lister, OnVisit, Visit};
use crate::path::{SKILL_MD, is_skill_md};
use crate::{Document, FileInfo, Parsed, Problem, SkillName, limits, parse};

/// Something in a root that is a skill, or was meant to be one.
#[derive(Debug, Clone)]
pub struct Found {
    /// The `SKILL.md`, or the folder or link that couldn't be read.
    pub path: PathBuf,
    pub name: SkillName,
    /// `None` if it doesn't load; a problem says why.
    pub skill: Option<FolderSkill>,
    pub problems: Vec<Problem>,
}

/// A skill that loaded from a folder.
#[derive(Debug, Clone)]
pub struct FolderSkill {
    /// The folder's canonical path, for [`read_file`](crate::read_file).
    pub folder: PathBuf,
    pub document: Document,
    pub files: Vec<FileInfo>,
    pub(crate) body_line: usize,
}

impl Found {
    pub(crate) fn refused(path: &Path, code: &'static str, message: impl Display) -> Self {
        let is_file = is_skill_md(&folder_name(path));
        let name = name_for(&folder_name(path.parent().filter(|_| is_file).unwrap_or(path)));
        Self { path: path.to_owned(), name, skill: None, problems: vec![Problem::error(code, message)] }
    }
}

/// A folder that has been listed.
pub(crate) struct Folder {
    /// As the user would spell it, through any links.
    pub(crate) path: PathBuf,
    pub(crate) real: PathBuf,
    pub(crate) entries: Vec<DirEntry>,
}

impl Folder {
    pub(crate) fn load(&self, skill_md: &DirEntry, holds_skills: bool, on_visit: OnVisit) -> Found {
        // `.` and `..` have no name of their own.
        let named = if self.path.file_name().is_some() { &self.path } else { &self.real };
        let folder_name = folder_name(named);
        let name = name_for(&folder_name);
        let mut problems = Vec::new();
        let mut load = || {
            let parsed = read_skill_md(skill_md, &self.real, on_visit)?;
            problems = parsed.problems;
            let Some(document) = parsed.document else { return Ok(None) };
            problems.extend(naming_problem(&name, &folder_name, &document, parsed.name_line));
            if skill_md.name != SKILL_MD {
                let message = format!("Other tools only find {SKILL_MD}. Rename {}.", skill_md.name);
                problems.push(Problem::forgiven("file-name-case", message));
            }
            let files = Lister::list(&self.real, &self.entries, holds_skills, on_visit, &mut problems)
                .map_err(|rule| Problem::error("too-large", rule))?;
            Ok(Some(FolderSkill { folder: self.real.clone(), document, files, body_line: parsed.body_line }))
        };
        let skill = load().unwrap_or_else(|problem| {
            problems.push(problem);
            None
        });
        Found { path: skill_md.path.clone(), name, skill, problems }
    }
}

pub(crate) fn folder_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn name_for(folder_name: &str) -> SkillName {
    folder_name.parse().unwrap_or_else(|_| SkillName::derive(folder_name))
}

fn naming_problem(name: &str, folder: &str, document: &Document, line: Option<usize>) -> Option<Problem> {
    if name != folder {
        let message =
            format!("The folder's name {folder:?} can't be a skill's, so the skill is named {name}.");
        return Some(Problem::forgiven("derived-name", message));
    }
    let written = document.name.as_ref().filter(|written| *written != name)?;
    let message = format!("`name` is {written:?}, but a skill has its folder's name: {name}.");
    Some(Problem { line, ..Problem::forgiven("name-mismatch", message) })
}

fn read_skill_md(entry: &DirEntry, folder: &Path, on_visit: OnVisit) -> Result<Parsed, Problem> {
    let unreadable = |cause| Problem::error("unreadable", format!("The file can't be read: {cause}"));
    let read =
        |path| files::read_at_most(path, limits::SKILL_MD_BYTES).map(|b| parse(&b)).map_err(unreadable);
    if !entry.kind.is_symlink() {
        return read(&entry.path);
    }
    // A cloned repository must not be able to serve some other file of the host's.
    let target = entry.path.canonicalize().map_err(unreadable)?;
    let extension = target.extension().unwrap_or_default();
    if ["md", "markdown"].iter().any(|markdown| extension.eq_ignore_ascii_case(markdown)) {
        target.parent().map(Visit::Folder).into_iter().for_each(on_visit);
        let parsed = read(&target)?;
        // In a Kubernetes volume, every file is a link to its namesake further down in the folder.
        let is_own = target.starts_with(folder) && target.ends_with(&entry.name);
        if is_own || parsed.has_skill_frontmatter {
            return Ok(parsed);
        }
    }
    let message = "This link wasn't followed: it must lead to a Markdown file with a skill's frontmatter.";
    Err(Problem::error("unsafe-link", message))
}

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use knowhow_skill::{File, FileInfo, FilePath, FolderSkill, Invocation, Problem, Skill, SkillName};
use serde::Serialize;

/// Where a skill comes from, in order of precedence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// The app's code or config.
    Declared,
    /// One of the app's folders.
    Folder,
    /// The host's [`SkillResolver`](crate::SkillResolver).
    Resolver,
}

/// A skill as it is listed.
#[derive(Debug)]
pub struct Entry {
    pub name: SkillName,
    pub description: String,
    pub source: Source,
    pub invocation: Invocation,
    /// The `SKILL.md` of a skill from a folder.
    pub path: Option<PathBuf>,
    /// What was forgiven or left out when it was read.
    pub problems: Vec<Problem>,
    pub files: Vec<FileInfo>,
    pub(crate) body: Body,
}

#[derive(Debug)]
pub(crate) enum Body {
    Declared {
        instructions: Arc<str>,
        files: BTreeMap<FilePath, File>,
    },
    /// The instructions are held, so that a turn sees no edit; files are read when they are asked for.
    Folder {
        instructions: Arc<str>,
        folder: PathBuf,
    },
    /// The resolver has it.
    Unresolved,
}

impl Entry {
    pub(crate) fn unresolved(name: SkillName, description: String) -> Self {
        Self {
            name,
            description,
            source: Source::Resolver,
            invocation: Invocation::default(),
            path: None,
            problems: Vec::new(),
            files: Vec::new(),
            body: Body::Unresolved,
        }
    }

    pub(crate) fn declared(skill: Skill) -> Self {
        Self {
            source: Source::Declared,
            files: skill.file_list(),
            body: Body::Declared { instructions: skill.instructions.into(), files: skill.files },
            ..Self::unresolved(skill.name, skill.description)
        }
    }

    pub(crate) fn from_folder(
        name: SkillName,
        path: PathBuf,
        skill: FolderSkill,
        problems: Vec<Problem>,
    ) -> Self {
        let FolderSkill { folder, document, files } = skill;
        Self {
            name,
            description: document.description,
            source: Source::Folder,
            invocation: document.invocation,
            path: Some(path),
            problems,
            files,
            body: Body::Folder { instructions: document.instructions.into(), folder },
        }
    }

    pub(crate) fn held_instructions(&self) -> Option<&Arc<str>> {
        match &self.body {
            Body::Declared { instructions, .. } | Body::Folder { instructions, .. } => Some(instructions),
            Body::Unresolved => None,
        }
    }
}

/// A skill with its instructions at hand.
#[derive(Debug, Clone)]
pub struct Opened {
    pub entry: Arc<Entry>,
    /// Without frontmatter.
    pub instructions: Arc<str>,
}

impl Opened {
    /// The bytes of one of its files, or `None` if it has no such file.
    pub async fn file(&self, path: &str) -> io::Result<Option<Arc<[u8]>>> {
        let listed = |path: &FilePath| self.entry.files.binary_search_by(|file| file.path.cmp(path)).is_ok();
        let Some(path) = path.parse().ok().filter(listed) else { return Ok(None) };
        match &self.entry.body {
            Body::Declared { files, .. } => Ok(files.get(&path).map(|file| Arc::clone(&file.bytes))),
            Body::Folder { folder, .. } => {
                let folder = folder.clone();
                let read = tokio::task::spawn_blocking(move || knowhow_skill::read_file(&folder, &path));
                Ok(Some(read.await??.into()))
            }
            Body::Unresolved => Ok(None),
        }
    }
}

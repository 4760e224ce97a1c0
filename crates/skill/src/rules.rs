//! The rules for a skill that is given as values, in code, config or an API call.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use crate::{FileInfo, FilePath, SkillName, limits};

/// A skill as someone wrote it, not yet checked.
#[derive(Debug, Clone, Default)]
pub struct SkillDraft {
    pub name: String,
    pub description: String,
    pub instructions: String,
    pub files: Vec<(String, File)>,
}

/// The content of a skill's file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct File {
    pub bytes: Arc<[u8]>,
    pub executable: bool,
}

/// A skill that keeps every [`Rule`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skill {
    pub name: SkillName,
    pub description: String,
    pub instructions: String,
    pub files: BTreeMap<FilePath, File>,
}

/// A rule that was broken. The message says what to do instead.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Rule {
    #[error("A name is lowercase letters and digits, words joined by dashes: weekly-report.")]
    Name,
    #[error("A name has at most 64 characters.")]
    NameTooLong,
    #[error("A description is needed: say what the skill does and when to use it.")]
    NoDescription,
    #[error(
        "A description has at most 1,024 characters, and this one has {0}. Move the rest to the instructions."
    )]
    DescriptionTooLong(usize),
    #[error("Instructions are needed: say what the agent should do.")]
    NoInstructions,
    #[error("A SKILL.md holds at most 1 MiB. Move the rest to files beside it.")]
    SkillMdTooLarge,
    #[error("The description and instructions are text, without NUL characters. Put binary data in a file.")]
    NotText,
    #[error("The path {0:?} is not inside the skill. Use a relative one, such as references/guide.md.")]
    PathOutside(String),
    #[error("The path {0:?} has a control character. Rename the file.")]
    PathUnprintable(String),
    #[error("A file's path has at most 1,024 bytes.")]
    PathTooLong,
    #[error("SKILL.md is made from the name, description and instructions. Give the file another path.")]
    PathIsSkillMd,
    #[error("The path {0:?} is one that skills never carry, like .env and .git. Leave it out or rename it.")]
    PathIgnored(String),
    #[error("The path {0:?} is used twice. Give each file and folder its own.")]
    PathTwice(String),
    #[error("A file holds at most 16 MiB, and {0:?} is larger.")]
    FileTooLarge(String),
    #[error("A skill has at most 2,000 files.")]
    TooManyFiles,
    #[error("A skill's files hold at most 64 MiB in all.")]
    SkillTooLarge,
}

/// A skill, by the name that it was given, and the rule that it breaks.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("Skill {name:?}: {rule}")]
pub struct InvalidSkill {
    pub name: String,
    pub rule: Rule,
}

impl SkillDraft {
    /// A skill with no files. The description says what it does and when to use it.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        instructions: impl Into<String>,
    ) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            instructions: instructions.into(),
            files: Vec::new(),
        }
    }

    /// Adds a file that the agent can read when the instructions say so.
    #[must_use]
    pub fn file(mut self, path: impl Into<String>, content: impl AsRef<[u8]>) -> Self {
        self.files.push((path.into(), File { bytes: content.as_ref().into(), executable: false }));
        self
    }

    /// Trims the name and description, and holds the skill to every rule.
    pub fn check(self) -> Result<Skill, InvalidSkill> {
        let name = self.name.trim().chars().take(200).collect();
        self.into_skill().map_err(|rule| InvalidSkill { name, rule })
    }

    fn into_skill(self) -> Result<Skill, Rule> {
        let name = check_name(self.name.trim())?;
        let description = self.description.trim().to_owned();
        check_texts(&description, &self.instructions)?;
        Ok(Skill { name, description, instructions: self.instructions, files: check_files(self.files)? })
    }
}

impl Skill {
    /// The files' paths and sizes, in order.
    pub fn file_list(&self) -> Vec<FileInfo> {
        let info = |(path, file): (&FilePath, &File)| FileInfo {
            path: path.clone(),
            size: file.bytes.len(),
            executable: file.executable,
        };
        self.files.iter().map(info).collect()
    }
}

pub(crate) fn check_name(name: &str) -> Result<SkillName, Rule> {
    match name.parse::<SkillName>() {
        Ok(name) if name.is_conventional() => Ok(name),
        _ if name.chars().count() > 64 => Err(Rule::NameTooLong),
        _ => Err(Rule::Name),
    }
}

fn check_texts(description: &str, instructions: &str) -> Result<(), Rule> {
    match description.chars().count() {
        0 => Err(Rule::NoDescription),
        chars if chars > limits::DESCRIPTION_CHARS => Err(Rule::DescriptionTooLong(chars)),
        _ if instructions.trim().is_empty() => Err(Rule::NoInstructions),
        _ if instructions.len() > limits::SKILL_MD_BYTES => Err(Rule::SkillMdTooLarge),
        _ if description.contains('\0') || instructions.contains('\0') => Err(Rule::NotText),
        _ => Ok(()),
    }
}

fn check_files(files: Vec<(String, File)>) -> Result<BTreeMap<FilePath, File>, Rule> {
    let mut budget = FileBudget::default();
    let mut checked = BTreeMap::new();
    for (path, file) in files {
        let path: FilePath = path.parse()?;
        budget.spend(&path, file.bytes.len())?;
        if checked.insert(path.clone(), file).is_some() {
            return Err(Rule::PathTwice(path.to_string()));
        }
    }
    let folders: HashSet<_> =
        checked.keys().flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..end])).collect();
    match checked.keys().find(|path| folders.contains(path.as_str())) {
        Some(path) => Err(Rule::PathTwice(path.to_string())),
        None => Ok(checked),
    }
}

/// Counts a skill's files against the limits as they come, so that a refusal is quick.
#[derive(Default)]
pub(crate) struct FileBudget {
    files: usize,
    bytes: usize,
}

impl FileBudget {
    pub(crate) fn spend(&mut self, path: &str, size: usize) -> Result<(), Rule> {
        self.files += 1;
        self.bytes = self.bytes.saturating_add(size);
        if size > limits::FILE_BYTES {
            Err(Rule::FileTooLarge(path.to_owned()))
        } else if self.files > limits::SKILL_FILES {
            Err(Rule::TooManyFiles)
        } else if self.bytes > limits::SKILL_BYTES {
            Err(Rule::SkillTooLarge)
        } else {
            Ok(())
        }
    }
}

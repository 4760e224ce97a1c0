//! The rules for a skill that is given as values, in code, config or an API call.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use crate::{FileInfo, FilePath, Invocation, SkillName, frontmatter, limits, yaml};

/// A skill as someone wrote it, not yet checked.
#[derive(Debug, Clone, Default)]
pub struct SkillDraft {
    pub name: String,
    pub description: String,
    pub instructions: String,
    /// More frontmatter, as YAML: any keys but `name` and `description`.
    pub frontmatter: String,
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
    /// The other keys, as valid YAML.
    pub frontmatter: String,
    pub invocation: Invocation,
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
    #[error("More frontmatter is YAML with any keys but name and description, such as: license: MIT")]
    Frontmatter,
    #[error("The frontmatter holds at most 64 KiB. Move the rest to the instructions.")]
    FrontmatterTooLarge,
    #[error("The path {0:?} is not inside the skill. Use a relative one, such as references/guide.md.")]
    PathOutside(String),
    #[error("The path {0:?} has a control character. Rename the file.")]
    PathUnprintable(String),
    #[error("A file's path has at most 1,024 bytes, and each name in it 255.")]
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
            ..Self::default()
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
        self.check_within(limits::DESCRIPTION_CHARS)
    }

    /// Like [`check`](Self::check), but for a description that came from a file, which may be long.
    pub fn check_imported(self) -> Result<Skill, InvalidSkill> {
        self.check_within(usize::MAX)
    }

    fn check_within(self, description_chars: usize) -> Result<Skill, InvalidSkill> {
        let name = self.name.trim().chars().take(200).collect();
        self.into_skill(description_chars).map_err(|rule| InvalidSkill { name, rule })
    }

    fn into_skill(self, description_chars: usize) -> Result<Skill, Rule> {
        let name = check_name(self.name.trim())?;
        let (description, instructions) = (self.description.trim().to_owned(), self.instructions);
        match description.chars().count() {
            0 => return Err(Rule::NoDescription),
            chars if chars > description_chars => return Err(Rule::DescriptionTooLong(chars)),
            _ if instructions.trim().is_empty() => return Err(Rule::NoInstructions),
            _ if description.contains('\0') || instructions.contains('\0') => return Err(Rule::NotText),
            _ => {}
        }
        let (frontmatter, invocation) = check_frontmatter(&self.frontmatter)?;
        let files = check_files(self.files)?;
        let skill = Skill { name, description, instructions, frontmatter, invocation, files };
        // What is accepted here must load again once it is exported.
        let head = crate::write::head(&skill.name, &skill.description, &skill.frontmatter);
        if head.len() > limits::FRONTMATTER_BYTES {
            return Err(Rule::FrontmatterTooLarge);
        }
        if head.len() + skill.instructions.len() >= limits::SKILL_MD_BYTES {
            return Err(Rule::SkillMdTooLarge);
        }
        Ok(skill)
    }
}

impl From<Skill> for SkillDraft {
    fn from(Skill { name, description, instructions, frontmatter, files, .. }: Skill) -> Self {
        let files = files.into_iter().map(|(path, file)| (path.to_string(), file)).collect();
        Self { name: name.to_string(), description, instructions, frontmatter, files }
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

fn check_frontmatter(text: &str) -> Result<(String, Invocation), Rule> {
    if text.trim().is_empty() {
        return Ok(Default::default());
    }
    if text.len() > limits::FRONTMATTER_BYTES {
        return Err(Rule::FrontmatterTooLarge);
    }
    let keys = yaml::read(text).map_err(|_| Rule::Frontmatter)?;
    // Its layout is kept if it still means the same below a name and a description.
    let fits = |text: &String| {
        let is_fence = |line: &str| matches!(line.trim_end(), "---" | "...");
        let mut joined = yaml::read(&format!("name: a\n{text}")).unwrap_or_default();
        joined.shift_remove("name").is_some_and(|name| name == "a")
            && joined == keys
            && !text.contains(['\r', '\0'])
            && !text.lines().any(is_fence)
    };
    let text = [format!("{}\n", text.trim_end_matches('\n')), yaml::write(&keys)].into_iter().find(fits);
    let text = text.filter(|_| !keys.contains_key("description")).ok_or(Rule::Frontmatter)?;
    let read = frontmatter::read(&text, 1).ok().flatten().ok_or(Rule::Frontmatter)?;
    Ok((text, read.invocation))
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

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use knowhow_skill::{File, FilePath, SkillDraft};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ActionError;

/// A skill to create.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSkill {
    /// Lowercase letters and digits, words joined by single dashes; at most 64 characters.
    #[schemars(example = &"weekly-report")]
    pub name: String,
    /// What it does and when to use it, in at most 1,024 characters.
    pub description: String,
    pub instructions: String,
    /// More frontmatter, as YAML, such as `disable-model-invocation: true`.
    #[serde(default)]
    pub frontmatter: String,
    #[serde(default)]
    pub files: Vec<NewFile>,
}

/// A change of a skill. What is absent stays as it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SkillPatch {
    pub name: Option<String>,
    pub description: Option<String>,
    pub instructions: Option<String>,
    pub frontmatter: Option<String>,
    /// The whole set to keep. An entry with only a path keeps that file as it is.
    pub files: Option<Vec<NewFile>>,
    /// A skill that is switched off reaches no agent.
    pub enabled: Option<bool>,
}

/// A skill's file, with either `text` or `base64`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewFile {
    /// Relative, inside the skill, and not `SKILL.md`.
    pub path: String,
    pub text: Option<String>,
    pub base64: Option<String>,
    pub executable: Option<bool>,
}

impl NewSkill {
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

    pub(super) fn into_draft(self) -> Result<SkillDraft, ActionError> {
        let Self { name, description, instructions, frontmatter, files } = self;
        Ok(SkillDraft {
            name,
            description,
            instructions,
            frontmatter,
            files: resolve(files, &BTreeMap::new())?,
        })
    }
}

impl NewFile {
    pub fn new(path: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        Self { path: path.into(), base64: Some(STANDARD.encode(bytes)), ..Self::default() }
    }
}

/// Gives each entry its content, which is taken from `kept` if it brings none.
pub(super) fn resolve(
    files: Vec<NewFile>,
    kept: &BTreeMap<FilePath, File>,
) -> Result<Vec<(String, File)>, ActionError> {
    let resolve = |NewFile { path, text, base64, executable }| {
        let refuse = |words: &str| {
            ActionError::Input(format!("The file {:?} {words}", knowhow_chat::one_line(&path, 200)))
        };
        let kept = path.parse::<FilePath>().ok().and_then(|path| kept.get(&path));
        let bytes = match (text, base64) {
            (Some(text), None) => text.into_bytes().into(),
            (None, Some(mut digits)) => {
                // The `base64` program breaks its lines.
                digits.retain(|c| !c.is_ascii_whitespace());
                STANDARD.decode(digits).map_err(|_| refuse("has `base64` that isn't base64."))?.into()
            }
            (None, None) => {
                kept.ok_or_else(|| refuse("is new, so it needs `text` or `base64`."))?.bytes.clone()
            }
            (Some(_), Some(_)) => return Err(refuse("has both `text` and `base64`. Give one.")),
        };
        let executable = executable.or(kept.map(|file| file.executable)).unwrap_or_default();
        Ok((path, File { bytes, executable }))
    };
    files.into_iter().map(resolve).collect()
}

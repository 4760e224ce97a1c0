use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Rule, limits};

/// The file that makes a folder a skill.
pub const SKILL_MD: &str = "SKILL.md";

/// The path of a skill's file: relative, with `/` between its parts, and never outside the skill.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct FilePath(String);

impl FilePath {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for FilePath {
    type Err = Rule;

    /// Also takes `./docs/x.md` and `docs\x.md`.
    fn from_str(text: &str) -> Result<Self, Rule> {
        let path = normalize(text)?;
        if is_skill_md(&path) {
            Err(Rule::PathIsSkillMd)
        } else if path.split('/').any(is_ignored) {
            Err(Rule::PathIgnored(path))
        } else {
            Ok(Self(path))
        }
    }
}

impl TryFrom<String> for FilePath {
    type Error = Rule;

    fn try_from(text: String) -> Result<Self, Rule> {
        text.parse()
    }
}

/// The plain form of a relative path, if it stays inside its folder on every system.
pub(crate) fn normalize(text: &str) -> Result<String, Rule> {
    if text.len() > limits::PATH_BYTES
        || text.split(['/', '\\']).any(|part| part.len() > limits::FILE_NAME_BYTES)
    {
        return Err(Rule::PathTooLong);
    }
    if text.contains(char::is_control) {
        return Err(Rule::PathUnprintable(text.to_owned()));
    }
    let parts: Vec<_> = text.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    let is_drive = |part: &str| matches!(part.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    if text.starts_with(['/', '\\']) || parts.first().is_none_or(|p| is_drive(p)) || parts.contains(&"..") {
        return Err(Rule::PathOutside(text.to_owned()));
    }
    Ok(parts.join("/"))
}

/// In any case, as people also write `skill.md`.
pub fn is_skill_md(file_name: &str) -> bool {
    file_name.eq_ignore_ascii_case(SKILL_MD)
}

/// Tools' droppings and secrets: never walked, listed or served.
pub(crate) fn is_ignored(file_name: &str) -> bool {
    const NAMES: [&str; 8] =
        [".git", "node_modules", ".venv", "__pycache__", "__macosx", ".ds_store", "icon\r", ".envrc"];
    let name = file_name.to_ascii_lowercase();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_template = matches!(extension, "example" | "sample" | "template");
    let is_env = extension == "env" || name.starts_with(".env.") && !is_template;
    is_env || name.starts_with("._") || NAMES.contains(&name.as_str())
}

impl Deref for FilePath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for FilePath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for FilePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_normalized() {
        for (text, path) in [
            ("./docs//x.md", "docs/x.md"),
            ("docs\\x.md", "docs/x.md"),
            ("inner/SKILL.md", "inner/SKILL.md"),
            (".env.example", ".env.example"),
            ("a..b", "a..b"),
        ] {
            assert_eq!(text.parse::<FilePath>().unwrap().as_str(), path);
        }
    }

    #[test]
    fn paths_stay_inside_the_skill() {
        let outside = ["", ".", "../x", "a/../../x", "a\\..\\x", "/etc/x", "\\x", "C:\\x", "./c:x"];
        let reserved = ["SKILL.md", "./skill.MD", ".env", "a/.env.local", "prod.env", ".GIT/config", "a\nb"];
        for text in outside.into_iter().chain(reserved) {
            assert!(text.parse::<FilePath>().is_err(), "{text:?}");
        }
    }
}

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const WIRE_CHARS: usize = 128;
const CONVENTIONAL_CHARS: usize = 64;

/// A name that can travel on the wire: `[A-Za-z0-9_-]{1,128}`, so never a path.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SkillName(Arc<str>);

/// Text that no skill can have as its name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("a skill's name is 1 to 128 ASCII letters, digits, dashes and underscores")]
pub struct InvalidName;

impl SkillName {
    /// Whether this is the form that the open spec asks for, such as `weekly-report`.
    pub fn is_conventional(&self) -> bool {
        let is_word = |word: &str| {
            !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
        };
        self.len() <= CONVENTIONAL_CHARS && self.split('-').all(is_word)
    }

    /// The conventional name closest to `text`: `Weekly Report` gives `weekly-report`.
    pub fn derive(text: &str) -> Self {
        let ascii = deunicode::deunicode_with_tofu(text, " ").to_ascii_lowercase();
        let words = ascii.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut name = words.collect::<Vec<_>>().join("-");
        name.truncate(CONVENTIONAL_CHARS);
        if name.is_empty() {
            let digest = Sha256::digest(text);
            name = format!("skill-{:02x}{:02x}{:02x}", digest[0], digest[1], digest[2]);
        }
        Self(name.trim_end_matches('-').into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for SkillName {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        let valid = (1..=WIRE_CHARS).contains(&text.len())
            && text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-' || b == b'_');
        valid.then(|| Self(text.into())).ok_or(InvalidName)
    }
}

impl TryFrom<String> for SkillName {
    type Error = InvalidName;

    fn try_from(text: String) -> Result<Self, InvalidName> {
        text.parse()
    }
}

impl Deref for SkillName {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for SkillName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for SkillName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wire_carries_no_path() {
        for name in ["greet", "Code_Review-2", "2048", &"a".repeat(128)] {
            assert_eq!(name.parse::<SkillName>().unwrap().as_str(), name);
        }
        for text in ["", "..", "../greet", "a/b", "a\\b", "a b", "a.md", "a\n", "翻译", &"a".repeat(129)] {
            assert_eq!(text.parse::<SkillName>(), Err(InvalidName), "{text:?}");
        }
    }

    #[test]
    fn conventional_names_are_lowercase_words_joined_by_single_dashes() {
        let check = |name: &str| name.parse::<SkillName>().unwrap().is_conventional();
        assert!(["a", "weekly-report", "s3-2", &"a".repeat(64)].into_iter().all(check));
        assert!(!["Weekly", "a_b", "-a", "a-", "a--b", &"a".repeat(65)].into_iter().any(check));
    }

    #[test]
    fn a_name_is_derived_from_any_text() {
        let long = format!("{} b", "a".repeat(63));
        for (text, name) in [
            ("Weekly Report", "weekly-report"),
            ("翻译", "fan-yi"),
            ("Café  (v2).old", "cafe-v2-old"),
            ("Cafe\u{301}s", "cafes"),
            (&long, &long[..63]),
        ] {
            assert_eq!(SkillName::derive(text).as_str(), name);
        }
        assert!(SkillName::derive("!!!").is_conventional());
        assert_ne!(SkillName::derive("!!!"), SkillName::derive("???"));
    }
}

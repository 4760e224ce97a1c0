//! A skill for other programs, which forgive less than our reader does.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::files::read_at_most;
use crate::{limits, parse, yaml};

/// A `SKILL.md` whose frontmatter is plain YAML, and names its folder.
#[derive(Debug, Clone)]
pub struct SkillMd {
    pub text: Arc<str>,
    /// Every key of its frontmatter, as YAML reads it.
    pub keys: yaml::Mapping,
}

impl SkillMd {
    /// The file at `path` as it is, if it has the name `name` and needs nothing forgiven.
    pub fn as_written(path: &Path, name: &str) -> Option<Self> {
        let text = String::from_utf8(read_at_most(path, limits::SKILL_MD_BYTES).ok()?).ok()?;
        let mut lines = text.split_inclusive('\n');
        let is_fence = |line: &str| matches!(line, "---\n" | "---\r\n");
        lines.next().filter(|first| is_fence(first))?;
        let frontmatter: String = lines.take_while(|line| !is_fence(line)).collect();
        let keys = yaml::read(&frontmatter).ok().filter(|_| is_plain(&frontmatter))?;
        let parsed = parse(text.as_bytes());
        let conforms = parsed.document.is_some()
            && parsed.problems.is_empty()
            && keys.get("name").is_some_and(|written| written == name)
            && keys.get("description")?.as_str()?.chars().count() <= limits::DESCRIPTION_CHARS;
        conforms.then(|| Self { text: text.into(), keys })
    }

    /// `frontmatter` is the other keys, as valid YAML. A description past the spec's limit is shortened.
    pub fn new(name: &str, description: &str, frontmatter: &str, instructions: &str) -> Self {
        let description: String = description.chars().take(limits::DESCRIPTION_CHARS).collect();
        let others = if frontmatter.is_empty() {
            yaml::Mapping::new()
        } else {
            yaml::read(frontmatter).unwrap_or_default()
        };
        let frontmatter = if is_plain(frontmatter) { frontmatter } else { &yaml::write(&others) };
        let text = crate::write::markdown(name, &description, frontmatter, instructions);
        let mut keys = yaml::Mapping::from_iter([
            ("name".into(), name.into()),
            ("description".into(), description.into()),
        ]);
        keys.extend(others);
        Self { text: text.into(), keys }
    }
}

/// MCP hosts refuse anchors, tags and odd line breaks, and don't know YAML 1.1's merges and numbers.
/// Prose that looks like one of these is only rewritten.
fn is_plain(yaml: &str) -> bool {
    static DISPUTED: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r"[\x{85}\x{2028}\x{2029}\x{feff}]|<<|[-:,\[{][ \t\r\n]*([&!][^ ]|\+?(0b[01]|[0-9.]+_[0-9]))";
        Regex::new(pattern).expect("the pattern is valid")
    });
    !DISPUTED.is_match(yaml)
}

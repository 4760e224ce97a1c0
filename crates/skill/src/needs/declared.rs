//! The ways in which skills say what they need. The format has none of its own.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::NeedKind::{self, Domain, Key, NodePackage, Program, PythonPackage};
use super::{Need, Needs};
use crate::yaml;

/// It bounds the memory that one skill can take.
const MOST_NEEDS: usize = 1000;
/// `compatibility` is prose, so only well-known names can be told from other words.
const KNOWN_PROGRAMS: [&str; 12] =
    ["curl", "docker", "ffmpeg", "gh", "git", "jq", "kubectl", "node", "npm", "npx", "pandoc", "uv"];
/// Options of pip and npm whose next word isn't a package.
const WITH_VALUE: [&str; 10] =
    ["-r", "-e", "-c", "-i", "-f", "--index-url", "--extra-index-url", "--target", "--python", "--prefix"];

macro_rules! patterns {
    ($($name:ident = $pattern:literal;)+) => {
        $(static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("the pattern is valid"));)+
    };
}

patterns! {
    // Parsing YAML is slow, and most frontmatter has none of these words.
    MAY_DECLARE = r"(?i-u)requi|depend|needs|primaryEnv";
    REQUIRES = r"(?i-u:\b(?:requires?|needs)\b)[^.;]*";
    INSTALL = r"(pip3?|npm) (?:install|i)((?: +(?:\\\r?\n *)?[^[:space:]`#&|;\\]+)+)";
    EXPORTED_KEY = r"export ([A-Z][A-Z0-9_]*_(?:KEY|TOKEN|SECRET))=";
    READ_KEY = r#"(?:environ(?:\.get)?|getenv|process\.env)[.(\["']+([A-Z][A-Z0-9_]*_(?:KEY|TOKEN|SECRET))(?-u:\b)"#;
    API_HOST = r"https://(api\.[a-z0-9-]+(?:\.[a-z0-9-]+)+)";
    // PEP 723's block, and the list in it.
    INLINE_METADATA = r#"(?m)^# /// script\r?\n(?:#.*\n)*?# *dependencies *= *\[((?:"[^"]*"|'[^']*'|[^\]"'])*)\]"#;
    QUOTED = r#""([^"]*)"|'([^']*)'"#;
}

impl Needs {
    fn add(&mut self, kind: NeedKind, spec: &str) {
        let spec = spec.trim().trim_matches(['"', '\'']);
        let name = match kind {
            PythonPackage => {
                spec.split(['<', '>', '=', '!', '~', '[', ';', '@']).next().unwrap_or_default().trim()
            }
            NodePackage => {
                spec.rsplit_once('@').map(|(name, _)| name).filter(|name| !name.is_empty()).unwrap_or(spec)
            }
            _ => spec,
        };
        let is_filler =
            ["none", "pip", "python", "package"].iter().any(|word| name.eq_ignore_ascii_case(word));
        if self.declared.len() < MOST_NEEDS && (kind == Program || !is_filler) {
            self.declared.extend(Need::new(kind, name));
        }
    }

    pub(super) fn read_frontmatter(&mut self, frontmatter: &str) {
        if !MAY_DECLARE.is_match(frontmatter) {
            return;
        }
        let Ok(keys) = yaml::read(frontmatter) else { return };
        let compatibility = keys.get("compatibility").and_then(Value::as_str).unwrap_or_default();
        for clause in REQUIRES.find_iter(compatibility) {
            let words = clause.as_str().split([' ', ',', '(', ')', '`']).map(str::to_lowercase);
            words.filter(|word| KNOWN_PROGRAMS.contains(&&**word)).for_each(|word| self.add(Program, &word));
        }
        self.read_keys(&keys, false);
    }

    /// Other agents nest these keys under `metadata` and their own name.
    fn read_keys(&mut self, keys: &yaml::Mapping, is_required: bool) {
        for (key, value) in keys {
            let key = key.to_lowercase();
            let kind = match (key.as_str(), is_required) {
                ("primaryenv" | "required_environment_variables", _) | ("env" | "env_vars", true) => {
                    Some(Key)
                }
                ("bins" | "commands" | "programs", true) => Some(Program),
                ("dependencies", _) | ("python" | "pip" | "packages", true) => Some(PythonPackage),
                ("node" | "npm", true) => Some(NodePackage),
                ("domains" | "hosts", true) => Some(Domain),
                _ => None,
            };
            match (value, kind) {
                (Value::Object(inner), _) => {
                    self.read_keys(
                        inner,
                        matches!(key.as_str(), "requires" | "dependencies" | "prerequisites"),
                    );
                }
                (Value::Array(items), Some(kind)) => {
                    let names = items.iter().filter_map(|item| item.get("name").unwrap_or(item).as_str());
                    names.for_each(|name| self.add(kind, name));
                }
                // `python: "3.11"` is a version.
                (Value::String(list), Some(kind)) => list
                    .split(',')
                    .filter(|name| !name.trim().starts_with(|c: char| c.is_ascii_digit()))
                    .for_each(|name| self.add(kind, name)),
                _ => {}
            }
        }
    }

    pub(super) fn read_instructions(&mut self, text: &str) {
        for found in INSTALL.captures_iter(text) {
            let kind = if &found[1] == "npm" { NodePackage } else { PythonPackage };
            // Outside code, nothing marks the end of the command, so only its first package counts.
            let before = &text[..found.get(0).map_or(0, |whole| whole.start())];
            let line = before[before.ceil_char_boundary(before.len().saturating_sub(40))..]
                .rsplit(['\n', '`'])
                .next();
            let is_code = line
                .unwrap_or_default()
                .split_whitespace()
                .all(|word| ["$", "uv", "python", "python3", "-m", "sudo", "!", "&&"].contains(&word));
            let mut previous = "";
            let packages = found[2].split_whitespace().filter(|word| {
                !WITH_VALUE.contains(&std::mem::replace(&mut previous, word))
                    && !word.starts_with(['-', '\\'])
            });
            for package in packages.take(if is_code { usize::MAX } else { 1 }) {
                self.add(kind, package.trim_end_matches(['.', ',', ')']));
            }
        }
        EXPORTED_KEY.captures_iter(text).for_each(|found| self.add(Key, &found[1]));
    }

    pub(super) fn read_script(&mut self, path: &str, extension: &str, text: &str) {
        match extension {
            "py" => {
                let list = INLINE_METADATA.captures(text).and_then(|found| found.get(1));
                let quoted = QUOTED.find_iter(list.map_or("", |list| list.as_str()));
                quoted.for_each(|spec| self.add(PythonPackage, spec.as_str()));
            }
            // Elsewhere, these are more often assets.
            _ if !path.starts_with("scripts/") => {}
            "js" | "mjs" | "cjs" | "ts" => self.add(Program, "node"),
            "rb" => self.add(Program, "ruby"),
            "pl" => self.add(Program, "perl"),
            "ps1" => self.add(Program, "pwsh"),
            _ => {}
        }
        READ_KEY.captures_iter(text).for_each(|found| self.add(Key, &found[1]));
        API_HOST.captures_iter(text).for_each(|found| self.add(Domain, &found[1]));
    }

    pub(super) fn read_manifest(&mut self, path: &str, text: &str) {
        if path.ends_with("requirements.txt") {
            text.lines()
                .filter_map(|line| line.split('#').next())
                .for_each(|spec| self.add(PythonPackage, spec));
        } else if path.ends_with("package.json") {
            let manifest: Value = serde_json::from_str(text).unwrap_or_default();
            let names = manifest["dependencies"].as_object().into_iter().flat_map(|packages| packages.keys());
            names.for_each(|name| self.add(NodePackage, name));
        }
    }
}

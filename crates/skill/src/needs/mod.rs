//! What a skill needs in order to run: its scripts, and the programs, packages, domains and keys that it asks for.

mod declared;

use std::collections::BTreeSet;

use crate::{FolderSkill, Problem, Severity, Skill, decode, read_file};

/// A report names at most this many needs of one kind.
const NAMED: usize = 20;
const SCRIPT_EXTENSIONS: [&str; 10] = ["bash", "cjs", "js", "mjs", "pl", "ps1", "py", "rb", "sh", "ts"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NeedKind {
    Program,
    PythonPackage,
    NodePackage,
    Domain,
    /// An environment variable, most often with an API key.
    Key,
}

/// One thing that a skill asks for. Versions aren't kept.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    pub kind: NeedKind,
    pub name: String,
}

impl Need {
    /// Gives the name in the form in which it is compared, or `None` if it can't be a name of that kind.
    pub fn new(kind: NeedKind, name: &str) -> Option<Self> {
        let (marks, name) = match kind {
            NeedKind::Program => ("._+-", name.to_owned()),
            NeedKind::PythonPackage => ("-", name.to_ascii_lowercase().replace(['_', '.'], "-")),
            NeedKind::NodePackage => ("._-@/", name.to_owned()),
            NeedKind::Domain => (".-*", name.to_ascii_lowercase()),
            NeedKind::Key => ("_", name.to_owned()),
        };
        let is_name = (1..=100).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
            && !name.starts_with(['.', '-', '/'])
            && !name.ends_with(['.', '-', '/']);
        is_name.then_some(Self { kind, name })
    }
}

/// What a skill needs in order to run. Reading it runs nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Needs {
    pub scripts: usize,
    pub declared: BTreeSet<Need>,
}

impl Needs {
    /// What a `SKILL.md` asks for. Give the skill's files to [`add_file`](Self::add_file).
    pub fn new(frontmatter: &str, instructions: &str) -> Self {
        let mut needs = Self::default();
        needs.read_frontmatter(frontmatter);
        needs.read_instructions(instructions);
        needs
    }

    /// Whether [`add_file`](Self::add_file) has any use for this file.
    pub fn reads(path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        script_extension(path).is_some() || matches!(name, "requirements.txt" | "package.json")
    }

    pub fn add_file(&mut self, path: &str, bytes: &[u8]) {
        let text = decode(bytes).unwrap_or_default();
        if let Some(extension) = script_extension(path) {
            self.scripts += 1;
            self.read_script(path, extension, &text);
        } else if path.matches('/').count() == usize::from(path.starts_with("scripts/")) {
            // Those in other folders belong to templates and examples.
            self.read_manifest(path, &text);
        }
    }

    /// Notes for someone who is about to use the skill. `has` says what the sandbox has, if there is one.
    pub fn report(&self, has: Option<&dyn Fn(&Need) -> bool>) -> Vec<Problem> {
        let mut notes = Vec::new();
        if self.scripts > 0 {
            let scripts =
                if self.scripts == 1 { "1 script".into() } else { format!("{} scripts", self.scripts) };
            let ability =
                if has.is_some() { "run only in the sandbox" } else { "can't run, as there is no sandbox" };
            notes.push(note("has-scripts", format!("It has {scripts}, which agents {ability}.")));
        }
        let (present, lacking): (Vec<_>, Vec<_>) =
            self.declared.iter().partition(|need| has.is_some_and(|has| has(need)));
        for group in present.chunk_by(|a, b| a.kind == b.kind) {
            let message = format!("It asks for {}, which the sandbox has.", phrase(group));
            notes.push(note("need-met", message));
        }
        for group in lacking.chunk_by(|a, b| a.kind == b.kind) {
            let (code, advice) = match group[0].kind {
                _ if has.is_none() => ("need-unchecked", "but there is no sandbox"),
                NeedKind::Program => {
                    ("lacks-program", "which the sandbox lacks and the server's operator can install")
                }
                NeedKind::PythonPackage | NeedKind::NodePackage => {
                    ("lacks-package", "which the sandbox lacks and an agent can install")
                }
                NeedKind::Domain => ("lacks-domain", "which a space's manager has to allow"),
                NeedKind::Key => ("lacks-key", "which a space's manager has to store as a secret"),
            };
            notes.push(note(code, format!("It asks for {}, {advice}.", phrase(group))));
        }
        notes
    }
}

impl Skill {
    pub fn needs(&self) -> Needs {
        let mut needs = Needs::new(&self.frontmatter, &self.instructions);
        for (path, file) in self.files.iter().filter(|(path, _)| Needs::reads(path)) {
            needs.add_file(path, &file.bytes);
        }
        needs
    }
}

impl FolderSkill {
    /// It reads the scripts from disk.
    pub fn needs(&self) -> Needs {
        let mut needs = Needs::new(&self.document.extra, &self.document.instructions);
        for file in self.files.iter().filter(|file| Needs::reads(&file.path)) {
            needs.add_file(&file.path, &read_file(&self.folder, &file.path).unwrap_or_default());
        }
        needs
    }
}

/// Empty for a file in `scripts/` or `bin/` that has no extension.
fn script_extension(path: &str) -> Option<&str> {
    match path.rsplit('/').next()?.rsplit_once('.') {
        Some((_, extension)) => SCRIPT_EXTENSIONS.contains(&extension).then_some(extension),
        None => (path.starts_with("scripts/") || path.starts_with("bin/")).then_some(""),
    }
}

/// Such as "the programs git, jq". The needs are of one kind.
fn phrase(needs: &[&Need]) -> String {
    let noun = match needs[0].kind {
        NeedKind::Program => "program",
        NeedKind::PythonPackage => "Python package",
        NeedKind::NodePackage => "Node package",
        NeedKind::Domain => "domain",
        NeedKind::Key => "key",
    };
    let names: Vec<_> = needs.iter().take(NAMED).map(|need| need.name.as_str()).collect();
    let more = if needs.len() > NAMED { format!(" and {} more", needs.len() - NAMED) } else { String::new() };
    format!("the {noun}{} {}{more}", if needs.len() == 1 { "" } else { "s" }, names.join(", "))
}

fn note(code: &'static str, message: String) -> Problem {
    Problem::new(Severity::Note, code, message)
}

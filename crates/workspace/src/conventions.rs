//! Makes the paths work that skills were written with for other agents.

use std::collections::BTreeSet;
use std::path::Path;

use knowhow_catalog::Found;
use knowhow_sandbox::{Command, SKILLS};

const SCRIPT_TYPES: [&str; 8] = ["py", "sh", "bash", "js", "mjs", "cjs", "ts", "rb"];
/// It has no line break, so that the shell's line numbers stay right.
const LINK_HOME: &str = "{ mkdir -p ~/.claude && ln -sn /skills ~/.claude/skills; } 2>/dev/null; ";

/// A link that `/mnt/data` has while one command runs.
pub(crate) struct Link {
    pub(crate) name: String,
    pub(crate) target: String,
}

/// Adapts a command to the skill whose file it names, or else to the last of `skills`.
pub(crate) fn adapt(command: &mut Command, skills: &[Found]) -> Vec<Link> {
    let script = &command.script;
    let is_named = |skill: &&Found| skill.text.files.iter().any(|file| script.contains(file.path.as_str()));
    let Some(skill) = skills.iter().rfind(is_named).or(skills.last()) else { return Vec::new() };
    let folder = format!("{SKILLS}/{}", skill.entry.name);
    let links = if runs_by_relative_path(script, skill) { links_to(skill, &folder) } else { Vec::new() };

    // A plugin is either one skill, or has its skills in a folder named `skills`.
    let has_many = ["PLUGIN_ROOT}/skills/", "PLUGIN_ROOT/skills/"].iter().any(|text| script.contains(text));
    let plugin = if has_many { "/" } else { &folder };
    for (name, value) in
        [("SKILL_DIR", &*folder), ("CLAUDE_SKILL_DIR", &folder), ("CLAUDE_PLUGIN_ROOT", plugin)]
    {
        command.variables.insert(name.to_owned(), value.to_owned());
    }
    if command.script.contains("/.claude/skills") {
        command.script.insert_str(0, LINK_HOME);
    }
    links
}

/// As `python scripts/fill.py` does. A command that mentions the skills' folder needs no help.
fn runs_by_relative_path(script: &str, skill: &Found) -> bool {
    let is_script = |word: &&str| {
        let kind = Path::new(word).extension().and_then(|kind| kind.to_str());
        word.contains('/') && kind.is_none_or(|kind| SCRIPT_TYPES.contains(&kind))
    };
    let words = script.split(|c: char| c.is_whitespace() || "\"'`;|&()".contains(c));
    let mut paths = words.map(|word| word.trim_start_matches("./")).filter(is_script);
    !script.contains(SKILLS)
        && paths.any(|path| skill.text.files.binary_search_by(|file| file.path.as_str().cmp(path)).is_ok())
}

/// One for each of the skill's folders, since a script looks for `assets` beside `scripts`.
fn links_to(skill: &Found, folder: &str) -> Vec<Link> {
    let names: BTreeSet<_> =
        skill.text.files.iter().filter_map(|file| Some(file.path.split_once('/')?.0)).collect();
    names.into_iter().map(|name| Link { name: name.to_owned(), target: format!("{folder}/{name}") }).collect()
}

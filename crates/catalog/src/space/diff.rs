use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::time::{Duration, Instant};

use knowhow_skill::{File, Skill, decode};
use similar::TextDiff;

/// Past this, the rest of a diff is coarser, but still right.
const EFFORT: Duration = Duration::from_secs(1);

/// A unified diff of two skills' folders. `None` is a skill that isn't there.
pub fn diff(old: Option<&Skill>, new: Option<&Skill>) -> String {
    let (old, new) = (folder(old), folder(new));
    let deadline = Instant::now() + EFFORT;
    let mut out = String::new();
    for path in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let files = [old.get(path), new.get(path)];
        if files[0] == files[1] {
            continue;
        }
        let label =
            |side, file: Option<&File>| file.map_or("/dev/null".to_owned(), |_| format!("{side}/{path}"));
        let _ = writeln!(out, "--- {}\n+++ {}", label("a", files[0]), label("b", files[1]));
        if let [Some(old), Some(new)] = files
            && old.executable != new.executable
        {
            out.push_str(if new.executable {
                "It became executable.\n"
            } else {
                "It stopped being executable.\n"
            });
        }
        match files.map(|file| decode(file.map_or(&[], |file| &file.bytes))) {
            [Ok(old), Ok(new)] => {
                let _ = write!(
                    out,
                    "{}",
                    TextDiff::configure().deadline(deadline).diff_lines(&*old, &*new).unified_diff()
                );
            }
            _ => out.push_str("The binary files differ.\n"),
        }
    }
    out
}

fn folder(skill: Option<&Skill>) -> BTreeMap<&str, File> {
    let Some(skill) = skill else { return BTreeMap::new() };
    let skill_md = File { bytes: skill.to_markdown().into_bytes().into(), executable: false };
    skill
        .files
        .iter()
        .map(|(path, file)| (path.as_str(), file.clone()))
        .chain([("SKILL.md", skill_md)])
        .collect()
}

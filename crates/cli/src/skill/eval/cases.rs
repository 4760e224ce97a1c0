//! The files of requests whose answers are known.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use knowhow::SkillName;
use serde::{Deserialize, Serialize};

use crate::skill::search::read_items;

/// The share of its letters from which a key is taken for a slip.
const NEARLY: f64 = 0.75;

#[derive(Deserialize)]
struct Written {
    query: String,
    skills: Option<Vec<String>>,
    #[serde(alias = "shouldTrigger")]
    should_trigger: Option<bool>,
    skill: Option<String>,
    /// A case may have an id or a note.
    #[serde(flatten)]
    others: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Expected {
    /// Among the first five.
    AnyOf(Vec<String>),
    /// One of them is suggested.
    Triggers(Vec<String>),
    Nothing,
    Not(Vec<String>),
}

impl Expected {
    pub(super) fn right(&self) -> &[String] {
        match self {
            Self::AnyOf(names) | Self::Triggers(names) => names,
            Self::Nothing | Self::Not(_) => &[],
        }
    }
}

/// Each case's query, and what it expects. `skill` is what `should_trigger` is about.
pub(super) fn read(files: &[PathBuf], skill: Option<&str>) -> anyhow::Result<(Vec<String>, Vec<Expected>)> {
    let (mut queries, mut expected) = (Vec::new(), Vec::new());
    for path in files {
        for (case, number) in read_items::<Written>(path)?.into_iter().zip(1..) {
            let of_case = expectation(&case, skill, path);
            expected.push(of_case.with_context(|| format!("{}, case {number}", path.display()))?);
            queries.push(case.query);
        }
    }
    ensure!(!queries.is_empty(), "There is no case to try.");
    Ok((queries, expected))
}

fn expectation(case: &Written, given: Option<&str>, path: &Path) -> anyhow::Result<Expected> {
    ensure!(!case.query.trim().is_empty(), "Its query is empty.");
    for key in case.others.keys() {
        if let Some(meant) = meant_by(key) {
            bail!("It has the key {key:?}. Is {meant:?} meant?");
        }
    }
    ensure!(case.skills.is_none() || case.skill.is_none(), "It has both \"skills\" and \"skill\".");
    let names = case.skills.clone().or_else(|| Some(vec![case.skill.clone()?]));
    Ok(match (names, case.should_trigger) {
        (Some(names), should) if names.is_empty() => {
            ensure!(should != Some(true), "It should trigger, but its \"skills\" is empty.");
            Expected::Nothing
        }
        (Some(names), None) => Expected::AnyOf(names),
        (names, Some(should)) => {
            let subject = || Some(vec![given.map(Into::into).or_else(|| skill_around(path))?]);
            let names =
                names.or_else(subject).context("Say which skill should_trigger is about: --skill NAME")?;
            if should { Expected::Triggers(names) } else { Expected::Not(names) }
        }
        (None, None) => bail!("It needs \"skills\" or \"should_trigger\"."),
    })
}

/// The key that `key` looks like a slip for. Were it passed over, the case could test the opposite.
fn meant_by(key: &str) -> Option<&'static str> {
    let key = key.trim().to_lowercase();
    let spellings = [
        ("should_trigger", "should_trigger"),
        ("trigger", "should_trigger"),
        ("skills", "skills"),
        ("skill", "skill"),
    ];
    spellings
        .into_iter()
        .find(|(spelling, _)| strsim::normalized_damerau_levenshtein(&key, spelling) >= NEARLY)
        .map(|(_, meant)| meant)
}

/// The name of the skill whose folder holds `path`.
fn skill_around(path: &Path) -> Option<String> {
    let path = path.canonicalize().ok()?;
    let name =
        path.ancestors().find(|folder| folder.join("SKILL.md").is_file())?.file_name()?.to_string_lossy();
    Some(name.parse().unwrap_or_else(|_| SkillName::derive(&name)).to_string())
}

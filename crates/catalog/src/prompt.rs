//! Our words to the model about skills.

use std::fmt::Write;
use std::sync::Arc;

use knowhow_chat::{Addition, Tool};
use knowhow_skill::FileInfo;

use crate::find_skills::{FindSkills, SUGGESTED, suggestions};
use crate::read_skill::ReadSkill;
use crate::{ActionError, Catalog, Entry, Found, Opened, Snapshot};

/// Past this, a skill's files cost more to name than they are likely to be worth.
const NAMED_FILES: usize = 100;

impl Snapshot {
    /// What skills add to a turn, or `None` if `named` isn't a skill that a user may name.
    pub async fn for_turn(self, named: Option<&str>) -> Result<Option<Addition>, ActionError> {
        let named = match named {
            Some(name) => match self.find(name).await? {
                Some(skill) if skill.entry.invocation.by_user => Some(skill),
                _ => return Ok(None),
            },
            None => None,
        };
        let listing = self.listing().await?;
        let mut addition = Addition {
            instructions: named.as_ref().map(named_section),
            source: named.as_ref().map(|skill| skill.entry.version()),
            title: named.as_ref().map(|skill| skill.entry.name.to_string()),
            ..Addition::default()
        };
        if listing.is_over_budget() {
            addition.tools.push(Arc::new(FindSkills(self.clone())));
        }
        if listing.needs_tool {
            addition.tools.push(Arc::new(ReadSkill::new(self, named)) as Arc<dyn Tool>);
        }
        addition.system.clone_from(&listing.text);
        Ok(Some(addition))
    }
}

impl Catalog {
    /// The text that a named skill or suggestions would have now, given their [`Addition::source`].
    pub async fn section(&self, source: &str) -> Option<String> {
        if let Some(entries) = self.suggested(source).await {
            return Some(suggestions(&entries));
        }
        if let Some(name) = source.strip_prefix("app:") {
            return Some(named_section(&self.app().await.find(name).await.ok()??));
        }
        let row = self.revision(source).await?;
        let text = Opened::stored(&self.store, row.clone()).await.ok()?;
        Some(named_section(&Found { entry: Arc::new(Entry::stored(row)?), text }))
    }

    /// The skills that were suggested and are still there, if `source` is that of suggestions.
    pub async fn suggested(&self, source: &str) -> Option<Vec<Arc<Entry>>> {
        let (versions, app) = (source.strip_prefix(SUGGESTED)?, self.app().await);
        let mut entries = Vec::new();
        for version in versions.split(',') {
            entries.extend(match version.strip_prefix("app:") {
                Some(name) => app.entry(name).cloned(),
                None => self.revision(version).await.and_then(Entry::stored).map(Arc::new),
            });
        }
        Some(entries)
    }

    async fn revision(&self, version: &str) -> Option<knowhow_store::SkillRow> {
        let (id, revision) = Entry::split_version(version);
        self.store.skill(id.parse().ok()?, Some(revision?)).await.ok()?
    }
}

fn named_section(skill: &Found) -> String {
    format!(
        "## Skill: {}\nThe user asked for this skill for this turn. Follow it.\n\n{}{}",
        skill.entry.name,
        point_to_message(&skill.text.instructions),
        files_note(&skill.text.files),
    )
}

/// The message itself is never put in: that would give a user's text the system's authority.
fn point_to_message(instructions: &str) -> String {
    let mut pieces = instructions.split("$ARGUMENTS");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for after in pieces {
        let is_longer_word = after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
        text.push_str(if is_longer_word { "$ARGUMENTS" } else { "(see the user's message)" });
        text.push_str(after);
    }
    text
}

/// What follows a skill's instructions: nothing, or the names of its files.
pub(crate) fn files_note(files: &[FileInfo]) -> String {
    if files.is_empty() {
        return String::new();
    }
    format!("\n\nThis skill's files, which read_skill reads (scripts can't be run): {}", name_files(files))
}

pub(crate) fn name_files(files: &[FileInfo]) -> String {
    let mut paths: Vec<_> = files.iter().map(|file| file.path.as_str()).collect();
    paths.sort_by_key(|path| path.matches('/').count());
    let mut text = paths[..paths.len().min(NAMED_FILES)].join(", ");
    if paths.len() > NAMED_FILES {
        let _ = write!(
            text,
            ", and {} more (give a folder, or \"/\", as the file to list it)",
            paths.len() - NAMED_FILES
        );
    }
    text
}

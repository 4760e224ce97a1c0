//! Our words to the model about skills.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::Arc;

use knowhow_chat::{Addition, Citation, Tool};
use knowhow_skill::FileInfo;

use crate::find_skills::{FindSkills, suggestions};
use crate::read_skill::ReadSkill;
use crate::{ActionError, Catalog, Entry, Found, Opened, SkillId, Snapshot};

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
            instructions: named.as_ref().map(|skill| named_section(skill, self.folder)),
            sources: named.iter().map(|skill| skill.entry.citation()).collect(),
            title: named.as_ref().map(|skill| skill.entry.name.to_string()),
            system: listing.text.clone(),
            system_record: listing.record.clone(),
            ..Addition::default()
        };
        if listing.is_over_budget() {
            addition.tools.push(Arc::new(FindSkills(self.clone())));
        }
        if listing.needs_tool {
            addition.tools.push(Arc::new(ReadSkill::new(self, named)) as Arc<dyn Tool>);
        }
        Ok(Some(addition))
    }
}

impl Catalog {
    /// The texts that a turn's named skill, or else its suggestions, would have now. Each of `folders` is as in
    /// [`Snapshot::in_folder`].
    pub async fn sections(
        &self,
        sources: &[Citation],
        is_named: bool,
        folders: &[Option<&str>],
    ) -> Vec<String> {
        if !is_named {
            return vec![suggestions(&self.cited(sources).await)];
        }
        let Some(skill) = self.named(sources.first()).await else { return Vec::new() };
        folders.iter().map(|folder| named_section(&skill, *folder)).collect()
    }

    async fn named(&self, cited: Option<&Citation>) -> Option<Found> {
        let cited = cited?;
        if let SkillId::App(name) = &cited.id {
            return self.app().await.find(name).await.ok()?;
        }
        let row = self.revision(cited).await?;
        let text = Opened::stored(&self.store, row.clone()).await.ok()?;
        Some(Found { entry: Arc::new(Entry::stored(row)?), text })
    }

    /// Those of the cited skills that are still there.
    pub async fn cited(&self, sources: &[Citation]) -> Vec<Arc<Entry>> {
        let (app, mut entries) = (self.app().await, Vec::new());
        for cited in sources {
            entries.extend(match &cited.id {
                SkillId::App(name) => app.entry(name).cloned(),
                SkillId::Stored(_) => self.revision(cited).await.and_then(Entry::stored).map(Arc::new),
            });
        }
        entries
    }

    async fn revision(&self, cited: &Citation) -> Option<knowhow_store::SkillRow> {
        self.store.skill(cited.id.stored()?, Some(cited.revision?)).await.ok()?
    }
}

fn named_section(skill: &Found, folder: Option<&str>) -> String {
    format!(
        "## Skill: {}\nThe user asked for this skill for this turn. Follow it.\n\n{}{}",
        skill.entry.name,
        point_to_message(&instructions(skill, folder)),
        files_note(skill, folder),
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

/// Some skills write `{baseDir}` for their own folder, which no shell would fill in. `${baseDir}` is a script's variable.
pub(crate) fn instructions<'a>(skill: &'a Found, folder: Option<&str>) -> Cow<'a, str> {
    let text = &*skill.text.instructions;
    let Some(folder) = folder else { return text.into() };
    let path = format!("{folder}/{}", skill.entry.name);
    let pieces = text.split("${baseDir}").map(|piece| piece.replace("{baseDir}", &path));
    pieces.collect::<Vec<_>>().join("${baseDir}").into()
}

/// What follows a skill's instructions: nothing, or the names of its files.
pub(crate) fn files_note(Found { entry, text }: &Found, folder: Option<&str>) -> String {
    let names = name_files(&text.files);
    match folder {
        _ if text.files.is_empty() => String::new(),
        None => format!("\n\nThis skill's files, which read_skill reads (scripts can't be run): {names}"),
        Some(folder) => format!(
            "\n\nThis skill's files are in {folder}/{}, and read_skill also reads them: {names}",
            entry.name
        ),
    }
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

//! Keeps `/skills` equal to the skills that a conversation has used.

use std::collections::HashMap;
use std::sync::Arc;

use knowhow_catalog::{ActionError, Found, Snapshot, unblocked};
use knowhow_chat::{Citation, ToolError};
use knowhow_skill::SKILL_MD;
use sha2::{Digest, Sha256};

use crate::copy::{PlacedSkill, SKILLS_FOLDER, State};
use crate::folder::Folder;

/// The skills that one turn has looked up, by name.
#[derive(Default)]
pub(crate) struct Skills(HashMap<String, Used>);

struct Used {
    citation: Citation,
    /// `None` if it has been purged, or the app no longer has it.
    found: Option<Found>,
}

/// A file's path, its bytes, and whether it is executable.
type SkillFile = (String, Arc<[u8]>, bool);

impl Skills {
    /// Writes those of `cited` that the copy lacks, and removes all others. Gives those that are there, in order.
    pub(crate) async fn place(
        &mut self,
        cited: &[Citation],
        snapshot: &Snapshot,
        root: &Folder,
        state: &mut State,
    ) -> Result<Vec<Found>, ToolError> {
        let mut placed = Vec::new();
        for citation in cited {
            if self.0.get(&citation.name).is_none_or(|used| used.citation != *citation) {
                let found = match place(citation, snapshot, root, state).await {
                    Err(error) if matches!(error.downcast_ref(), Some(ActionError::Gone)) => None,
                    found => found?,
                };
                self.0.insert(citation.name.clone(), Used { citation: citation.clone(), found });
            }
            placed.extend(self.0[&citation.name].found.clone());
        }
        let is_wanted = |name: &str| placed.iter().any(|skill: &Found| skill.entry.name.as_str() == name);
        for name in state.skills.keys().filter(|name| !is_wanted(name)).cloned().collect::<Vec<_>>() {
            let (root, removed) = (root.clone(), name.clone());
            unblocked(move || root.make_folder(SKILLS_FOLDER)?.remove(&removed)).await?;
            state.skills.remove(&name);
        }
        Ok(placed)
    }
}

async fn place(
    citation: &Citation,
    snapshot: &Snapshot,
    root: &Folder,
    state: &mut State,
) -> Result<Option<Found>, ToolError> {
    let Some(skill) = snapshot.open_cited(citation).await? else { return Ok(None) };
    let (name, id) = (skill.entry.name.to_string(), citation.id.stored());
    // The app's skills have no revisions, so only their bytes say whether they have changed.
    let (version, files) = if let Some(revision) = citation.revision {
        (format!("{}@{revision}", citation.id), None)
    } else {
        let files = read(&skill).await?;
        unblocked(move || (digest(&files), Some(files))).await
    };
    if state.skills.get(&name).is_some_and(|placed| placed.version.as_ref() == Some(&version)) {
        // A script may have deleted it.
        let (root, path) = (root.clone(), format!("{SKILLS_FOLDER}/{name}/{SKILL_MD}"));
        if unblocked(move || root.metadata(&path).is_ok()).await {
            return Ok(Some(skill));
        }
    }
    let files = match files {
        Some(files) => files,
        None => read(&skill).await?,
    };
    // The state names it before any of it is on disk, so that a purge always finds it.
    state.skills.insert(name.clone(), PlacedSkill { id, version: None });
    let (root, unfinished, folder) = (root.clone(), state.clone(), name.clone());
    unblocked(move || {
        let skills = root.make_folder(SKILLS_FOLDER)?;
        skills.remove(&folder)?;
        unfinished.write(&root)?;
        let folder = skills.make_folder(&folder)?;
        files.iter().try_for_each(|(path, bytes, executable)| folder.write(path, bytes, *executable))
    })
    .await?;
    state.skills.insert(name, PlacedSkill { id, version: Some(version) });
    Ok(Some(skill))
}

async fn read(Found { entry, text }: &Found) -> Result<Vec<SkillFile>, ActionError> {
    let skill_md =
        knowhow_skill::markdown(&entry.name, &entry.description, &text.frontmatter, &text.instructions);
    let mut files: Vec<SkillFile> = vec![(SKILL_MD.to_owned(), skill_md.into_bytes().into(), false)];
    for file in text.files.iter() {
        let bytes = text.file(&file.path).await?.ok_or(ActionError::Gone)?;
        // Most published scripts lack the executable bit.
        let executable = file.executable || bytes.starts_with(b"#!");
        files.push((file.path.to_string(), bytes, executable));
    }
    Ok(files)
}

fn digest(files: &[SkillFile]) -> String {
    let mut hasher = Sha256::new();
    for (path, bytes, executable) in files {
        hasher.update(format!("{path}\0{executable} {}\0", bytes.len()));
        hasher.update(bytes);
    }
    hex::encode(hasher.finalize())
}

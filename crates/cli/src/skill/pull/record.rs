//! What pulls have put in a folder.

use std::collections::{BTreeMap, HashSet};

use anyhow::Context;
use knowhow::{PackageFile, SkillName};
use serde::{Deserialize, Serialize};

use super::disk::Folder;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) skills: BTreeMap<SkillName, Pulled>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Pulled {
    /// Several spaces can share a folder, and each removes only its own skills.
    pub(super) source: String,
    /// While a skill is being changed, a path is here with each content that it may have.
    /// It is empty for a removed skill whose folder stayed, with files that no pull made.
    pub(super) files: Vec<PackageFile>,
}

impl Record {
    pub(super) fn read(folder: &Folder) -> anyhow::Result<Self> {
        let Some(bytes) = folder.read_record()? else { return Ok(Self::default()) };
        serde_json::from_slice(&bytes)
            .context(".knowhow/pulled.json is damaged. Delete it, and the skills that are to be pulled again")
    }

    pub(super) fn write(&self, folder: &Folder) -> anyhow::Result<()> {
        Ok(folder.write_record(&serde_json::to_vec(self)?)?)
    }

    pub(super) fn intend(&mut self, name: &SkillName, source: &str, wanted: &[PackageFile]) {
        let earlier = self.skills.remove(name).filter(|pulled| pulled.source == source);
        let mut files = earlier.map(|pulled| pulled.files).unwrap_or_default();
        files.extend_from_slice(wanted);
        let mut seen = HashSet::new();
        files.retain(|file| seen.insert((file.path.clone(), file.digest.clone(), file.executable)));
        self.skills.insert(name.clone(), Pulled { source: source.to_owned(), files });
    }

    pub(super) fn settle(&mut self, name: &SkillName, files: Vec<PackageFile>) {
        if let Some(pulled) = self.skills.get_mut(name) {
            pulled.files = files;
        }
    }
}

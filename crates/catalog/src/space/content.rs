//! A revision's texts. Each is stored under its digest, and a manifest names them all.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use knowhow_skill::{File, FileInfo, FilePath, Skill};
use knowhow_store::{RevisionRow, SkillRow, Store, StoreError};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Action, ActionError};

#[derive(Debug, Serialize, Deserialize)]
struct Manifest {
    instructions: String,
    frontmatter: String,
    files: BTreeMap<FilePath, ManifestFile>,
}

#[derive(Debug, Serialize, Deserialize)]
struct ManifestFile {
    digest: String,
    size: usize,
    executable: bool,
}

/// A checked skill, ready to be stored.
#[derive(Clone)]
pub(super) struct Content {
    /// Its number, action and author are yet to be set.
    pub(super) revision: RevisionRow,
    pub(super) texts: Vec<(String, Arc<[u8]>)>,
}

impl Content {
    pub(super) fn of(skill: &Skill) -> Self {
        let mut texts = Vec::new();
        let mut add = |bytes: Arc<[u8]>| {
            let digest = hex::encode(Sha256::digest(&bytes));
            texts.push((digest.clone(), bytes));
            digest
        };
        let instructions = add(skill.instructions.as_bytes().into());
        let file = |(path, File { bytes, executable }): (&FilePath, &File)| {
            (
                path.clone(),
                ManifestFile { digest: add(Arc::clone(bytes)), size: bytes.len(), executable: *executable },
            )
        };
        let manifest = Manifest {
            instructions,
            frontmatter: skill.frontmatter.clone(),
            files: skill.files.iter().map(file).collect(),
        };
        let revision = RevisionRow {
            number: 0,
            action: Action::Create.name().into(),
            author: String::new(),
            created_at: Timestamp::now(),
            name: skill.name.to_string(),
            description: skill.description.clone(),
            enabled: true,
            by_model: skill.invocation.by_model,
            by_user: skill.invocation.by_user,
            instructions_size: skill.instructions.len(),
            file_count: skill.files.len(),
            files_size: skill.files.values().map(|file| file.bytes.len()).sum(),
            manifest: add(serde_json::to_vec(&manifest).expect("a manifest is plain data").into()),
        };
        Self { revision, texts }
    }
}

/// A digest of all that a source gives a skill. The name is left out, so a rename is no edit.
pub(super) fn digest(revision: &RevisionRow) -> String {
    hex::encode(Sha256::new_with_prefix(&revision.manifest).chain_update(&revision.description).finalize())
}

/// One revision of a space's skill, whose texts are read when they are asked for.
#[derive(Debug)]
pub(crate) struct Stored {
    row: SkillRow,
    store: Store,
    manifest: Manifest,
}

impl Stored {
    /// Each row with its instructions, in their order.
    pub(crate) async fn open_each(
        store: &Store,
        rows: Vec<SkillRow>,
    ) -> Result<Vec<Result<(Self, Arc<str>), ActionError>>, StoreError> {
        let keys: Vec<_> = rows.iter().map(|row| (row.id, &*row.revision.manifest)).collect();
        let manifests = store.skill_texts(&keys).await?;
        let opened: Vec<_> =
            rows.into_iter().zip(manifests).map(|(row, bytes)| Self::new(store, row, bytes)).collect();
        let keys: Vec<_> =
            opened.iter().flatten().map(|stored| (stored.row.id, &*stored.manifest.instructions)).collect();
        let mut texts = store.skill_texts(&keys).await?.into_iter();
        let with_instructions = |stored: Result<Self, ActionError>| {
            let (stored, bytes) = (stored?, texts.next().flatten().ok_or(ActionError::Gone)?);
            let instructions = str::from_utf8(&bytes).map_err(|error| damaged(&stored.row, error))?.into();
            Ok((stored, instructions))
        };
        Ok(opened.into_iter().map(with_instructions).collect())
    }

    /// Reads only the manifest.
    pub(crate) async fn open(store: &Store, row: SkillRow) -> Result<Self, ActionError> {
        let manifest = store.skill_texts(&[(row.id, &row.revision.manifest)]).await?.pop().flatten();
        Self::new(store, row, manifest)
    }

    /// Only a purge takes a text away.
    fn new(store: &Store, row: SkillRow, manifest: Option<Arc<[u8]>>) -> Result<Self, ActionError> {
        let manifest = serde_json::from_slice(&manifest.ok_or(ActionError::Gone)?)
            .map_err(|error| damaged(&row, error))?;
        Ok(Self { row, store: store.clone(), manifest })
    }

    pub(crate) fn frontmatter(&self) -> &str {
        &self.manifest.frontmatter
    }

    pub(crate) fn files(&self) -> Vec<FileInfo> {
        let info = |(path, file): (&FilePath, &ManifestFile)| FileInfo {
            path: path.clone(),
            size: file.size,
            executable: file.executable,
        };
        self.manifest.files.iter().map(info).collect()
    }

    pub(crate) fn digest(&self, path: &FilePath) -> Option<&str> {
        Some(&self.manifest.files.get(path)?.digest)
    }

    pub(crate) async fn file(&self, path: &FilePath) -> Result<Option<Arc<[u8]>>, ActionError> {
        let Some(file) = self.manifest.files.get(path) else { return Ok(None) };
        let bytes = self.store.skill_texts(&[(self.row.id, &file.digest)]).await?.pop().flatten();
        bytes.ok_or(ActionError::Gone).map(Some)
    }
}

fn damaged(row: &SkillRow, cause: impl std::fmt::Display) -> StoreError {
    StoreError::Database(format!("the skill {} is damaged: {cause}", row.id))
}

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use knowhow_skill::{
    File, FileInfo, FilePath, FolderSkill, Invocation, Problem, Skill, SkillDraft, SkillName,
};
use knowhow_store::{SkillRow, Store};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::space::Stored;
use crate::{ActionError, unblocked};

/// Where a skill comes from, in order of precedence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// The app's code or config.
    Declared,
    /// One of the app's folders.
    Folder,
    /// The database.
    Space,
    /// The host's resolver.
    Resolver,
}

/// A skill as it is listed.
#[derive(Debug)]
pub struct Entry {
    pub name: SkillName,
    pub description: String,
    pub invocation: Invocation,
    /// The `SKILL.md` of a skill from a folder.
    pub path: Option<PathBuf>,
    /// What was forgiven or left out when it was read.
    pub problems: Vec<Problem>,
    pub(crate) body: Body,
}

#[derive(Debug)]
pub(crate) enum Body {
    /// The instructions are held, so that a turn sees no edit.
    Held(Opened),
    /// One revision, so a turn sees no edit either.
    Stored(Box<SkillRow>),
    /// The resolver has it.
    Unresolved,
}

/// A skill's instructions, and the way to its files.
#[derive(Debug, Clone)]
pub struct Opened {
    /// Without frontmatter.
    pub instructions: Arc<str>,
    /// The other keys, as YAML.
    pub frontmatter: Arc<str>,
    /// By path.
    pub files: Arc<[FileInfo]>,
    place: Place,
}

#[derive(Debug, Clone)]
enum Place {
    Memory(Arc<BTreeMap<FilePath, File>>),
    Folder(Arc<PathBuf>),
    Store(Arc<Stored>),
}

impl Entry {
    pub(crate) fn unresolved(name: SkillName, description: String) -> Self {
        Self {
            name,
            description,
            invocation: Invocation::default(),
            path: None,
            problems: Vec::new(),
            body: Body::Unresolved,
        }
    }

    pub(crate) fn declared(skill: Skill) -> Self {
        let opened = Opened {
            files: skill.file_list().into(),
            place: Place::Memory(Arc::new(skill.files)),
            ..Opened::without_files(&skill.instructions, &skill.frontmatter)
        };
        Self {
            invocation: skill.invocation,
            body: Body::Held(opened),
            ..Self::unresolved(skill.name, skill.description)
        }
    }

    pub(crate) fn from_folder(
        name: SkillName,
        path: PathBuf,
        skill: FolderSkill,
        problems: Vec<Problem>,
    ) -> Self {
        let FolderSkill { folder, document, files, .. } = skill;
        let place = Place::Folder(Arc::new(folder));
        let body = Body::Held(Opened {
            files: files.into(),
            place,
            ..Opened::without_files(&document.instructions, &document.extra)
        });
        Self {
            name,
            description: document.description,
            invocation: document.invocation,
            path: Some(path),
            problems,
            body,
        }
    }

    pub(crate) fn stored(mut row: SkillRow) -> Option<Self> {
        let (name, description) =
            (row.revision.name.parse().ok()?, std::mem::take(&mut row.revision.description));
        let invocation = Invocation { by_model: row.revision.by_model, by_user: row.revision.by_user };
        Some(Self { invocation, body: Body::Stored(Box::new(row)), ..Self::unresolved(name, description) })
    }

    /// `app:<name>`, or a space's skill's UUID.
    pub fn id(&self) -> String {
        match &self.body {
            Body::Stored(row) => row.id.to_string(),
            Body::Held(_) | Body::Unresolved => format!("app:{}", self.name),
        }
    }

    /// The number of a space's skill's revision.
    pub fn revision(&self) -> Option<usize> {
        if let Body::Stored(row) = &self.body { Some(row.revision.number) } else { None }
    }

    /// Its id, with the revision of a space's skill.
    pub(crate) fn version(&self) -> String {
        self.revision().map_or_else(|| self.id(), |revision| format!("{}@{revision}", self.id()))
    }

    /// The id and the revision in a named skill's [`Addition::source`](knowhow_chat::Addition::source).
    pub fn split_version(version: &str) -> (&str, Option<usize>) {
        version.split_once('@').map_or((version, None), |(id, revision)| (id, revision.parse().ok()))
    }

    /// Whether a search would see no difference between it and another of its name.
    pub(crate) fn says_the_same(&self, other: &Self) -> bool {
        self.description == other.description
            && match (&self.body, &other.body) {
                (Body::Held(ours), Body::Held(theirs)) => ours.instructions == theirs.instructions,
                (Body::Stored(ours), Body::Stored(theirs)) => {
                    (ours.id, &ours.revision.manifest) == (theirs.id, &theirs.revision.manifest)
                }
                (ours, theirs) => matches!((ours, theirs), (Body::Unresolved, Body::Unresolved)),
            }
    }

    pub fn source(&self) -> Source {
        match (&self.body, &self.path) {
            (Body::Held(_), None) => Source::Declared,
            (Body::Held(_), Some(_)) => Source::Folder,
            (Body::Stored(_), _) => Source::Space,
            (Body::Unresolved, _) => Source::Resolver,
        }
    }

    /// Its text, if that is in memory.
    pub fn held(&self) -> Option<&Opened> {
        if let Body::Held(opened) = &self.body { Some(opened) } else { None }
    }

    pub(crate) fn has_files(&self) -> bool {
        matches!(&self.body, Body::Stored(row) if row.revision.file_count > 0)
            || self.held().is_some_and(|held| !held.files.is_empty())
    }
}

impl Opened {
    pub(crate) fn without_files(instructions: &str, frontmatter: &str) -> Self {
        let place = Place::Memory(Arc::default());
        Self {
            instructions: instructions.into(),
            frontmatter: frontmatter.into(),
            files: Arc::default(),
            place,
        }
    }

    /// Reads a revision's instructions, and none of its files.
    pub async fn stored(store: &Store, row: SkillRow) -> Result<Self, ActionError> {
        let stored = Stored::open(store, row).await?;
        let texts = Self::without_files(&stored.instructions().await?, stored.frontmatter());
        Ok(Self { files: stored.files().into(), place: Place::Store(Arc::new(stored)), ..texts })
    }

    /// The bytes of one of its files, or `None` if it has no such file.
    pub async fn file(&self, path: &str) -> Result<Option<Arc<[u8]>>, ActionError> {
        let listed = |path: &FilePath| self.files.binary_search_by(|file| file.path.cmp(path)).is_ok();
        let Some(path) = path.parse().ok().filter(listed) else { return Ok(None) };
        match self.place.clone() {
            Place::Memory(files) => Ok(files.get(&path).map(|file| Arc::clone(&file.bytes))),
            Place::Store(stored) => stored.file(&path).await,
            Place::Folder(folder) => {
                let unreadable =
                    |path, cause| ActionError::Input(format!("The file \"{path}\" can't be read: {cause}."));
                unblocked(move || {
                    knowhow_skill::read_file(&folder, &path).map_err(|cause| unreadable(path, cause))
                })
                .await
                .map(|bytes| Some(bytes.into()))
            }
        }
    }

    /// The SHA-256 of one of its files in hex, if that is known without reading it.
    pub fn digest(&self, path: &FilePath) -> Option<&str> {
        if let Place::Store(stored) = &self.place { stored.digest(path) } else { None }
    }

    /// The whole skill with every file, under the valid name that is closest to `name`.
    pub async fn skill(&self, name: &str, description: &str) -> Result<Skill, ActionError> {
        let mut draft = SkillDraft::new(SkillName::derive(name).as_str(), description, &*self.instructions);
        draft.frontmatter = self.frontmatter.to_string();
        for FileInfo { path, executable, .. } in self.files.iter() {
            let bytes = self.file(path).await?.ok_or(ActionError::Gone)?;
            draft.files.push((path.to_string(), File { bytes, executable: *executable }));
        }
        Ok(draft.check_imported()?)
    }
}

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use knowhow_skill::{Document, File, FileInfo, FilePath, Skill, SkillDraft, SkillName};
use knowhow_store::{SkillRow, Store, StoreError};

use crate::entry::Body;
use crate::space::Stored;
use crate::{ActionError, Entry, unblocked};

/// How many skills' instructions to read at once. Each may hold 1 MiB.
pub const OPENED_AT_ONCE: usize = 64;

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

impl Opened {
    pub(crate) fn declared(skill: &Skill) -> Self {
        let (files, place) = (skill.file_list().into(), Place::Memory(Arc::new(skill.files.clone())));
        Self { files, place, ..Self::without_files(&skill.instructions, &skill.frontmatter) }
    }

    pub(crate) fn in_folder(folder: PathBuf, document: &Document, files: Vec<FileInfo>) -> Self {
        let (files, place) = (files.into(), Place::Folder(Arc::new(folder)));
        Self { files, place, ..Self::without_files(&document.instructions, &document.extra) }
    }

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
        Self::each_stored(store, vec![row]).await?.pop().unwrap_or(Err(ActionError::Gone))
    }

    /// The text of each of `entries`, in their order. One that is purged or that only a resolver has is `Gone`.
    pub(crate) async fn each(
        store: &Store,
        entries: &[Arc<Entry>],
    ) -> Result<Vec<Result<Self, ActionError>>, StoreError> {
        let row = |entry: &Arc<Entry>| {
            if let Body::Stored(row) = &entry.body { Some((**row).clone()) } else { None }
        };
        let mut stored =
            Self::each_stored(store, entries.iter().filter_map(row).collect()).await?.into_iter();
        let text = |entry: &Arc<Entry>| match &entry.body {
            Body::Held(text) => Some(Ok(text.clone())),
            Body::Stored(_) => stored.next(),
            Body::Unresolved => None,
        };
        Ok(entries.iter().map(text).map(|text| text.unwrap_or(Err(ActionError::Gone))).collect())
    }

    async fn each_stored(
        store: &Store,
        rows: Vec<SkillRow>,
    ) -> Result<Vec<Result<Self, ActionError>>, StoreError> {
        let opened = |(stored, instructions): (Stored, _)| Self {
            instructions,
            frontmatter: stored.frontmatter().into(),
            files: stored.files().into(),
            place: Place::Store(Arc::new(stored)),
        };
        Ok(Stored::open_each(store, rows).await?.into_iter().map(|stored| stored.map(opened)).collect())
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

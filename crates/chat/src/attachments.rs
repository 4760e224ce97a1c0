//! Reads the images and files of stored messages.

use std::collections::HashSet;

use knowhow_model::{Blob, File, ImageSource, Part};
use knowhow_store::{MessageRow, Role, Store, StoreError, WorkspaceFile};
use serde_json::{Map, Value, json};
use uuid::Uuid;

use crate::file_names::media_type;
use crate::stored::Detail;
use crate::{Records, safe_name};

pub(crate) async fn load(store: &Store, blobs: Vec<&mut Blob>) -> Result<(), StoreError> {
    let found = store.blobs(&blobs.iter().map(|blob| &*blob.digest).collect::<Vec<_>>()).await?;
    for (blob, bytes) in blobs.into_iter().zip(found) {
        let missing = || StoreError::Database(format!("the file {} is missing", blob.digest));
        blob.bytes = Some(bytes.ok_or_else(missing)?);
    }
    Ok(())
}

/// A stored message's files and images, without their bytes.
pub fn files_of(row: &MessageRow) -> Vec<File> {
    Detail::of(row).map(|detail| detail.files()).unwrap_or_default()
}

/// The files and images that the user has attached, each once.
pub(crate) async fn attached(store: &Store, conversation_id: Uuid) -> Result<Vec<File>, StoreError> {
    let (mut files, mut names) = (Vec::new(), HashSet::new());
    for row in store.messages_with_attachments(conversation_id).await? {
        files.extend(Detail::of(&row)?.files().into_iter().filter(|file| names.insert(file.name.clone())));
    }
    Ok(files)
}

impl Records<'_> {
    /// The conversation's image or file with this digest, without its bytes.
    pub async fn attachment(&self, digest: &str, also_of_tools: bool) -> Result<Option<File>, StoreError> {
        let rows = self.store.messages_with_blob(self.conversation_id, digest).await?;
        let Some(row) = rows.iter().find(|row| row.role != Role::Tool || also_of_tools) else {
            return Ok(None);
        };
        Ok(Detail::of(row)?.parts.iter().find_map(|part| {
            let blob = part.blobs().find(|blob| blob.digest == digest)?.clone();
            Some(File { blob, ..part.as_file()? })
        }))
    }

    /// The file at this path in the workspace, where attachments have their names, without its bytes.
    pub async fn workspace_file(&self, path: &str) -> Result<Option<File>, StoreError> {
        let kept = self.store.workspace_files(self.conversation_id).await?;
        let Some(WorkspaceFile { digest, size, .. }) = kept.into_iter().find(|file| file.path == path) else {
            return Ok(attached(self.store, self.conversation_id)
                .await?
                .into_iter()
                .find(|file| file.name == path));
        };
        let blob = Blob { digest, media_type: media_type(path, ""), size, bytes: None };
        Ok(Some(File { name: safe_name(path), blob }))
    }

    /// All that a message has besides its text, with its images and files as `data:` URLs. A file that is
    /// larger than the `room` which is left has only its digest.
    pub async fn exported_detail(
        &self,
        row: &MessageRow,
        room: &mut usize,
    ) -> Result<Map<String, Value>, StoreError> {
        let mut detail = Detail::of(row)?;
        let parts = std::mem::take(&mut detail.parts);
        let mut exported = json!(detail);
        for part in parts {
            let file = part.as_file().filter(|_| part.image().is_none_or(|image| image.name.is_some()));
            let too_large =
                file.filter(|file| room.checked_sub(file.blob.size).map(|left| *room = left).is_none());
            let (key, entry) = match part {
                _ if let Some(File { name, blob }) = too_large => {
                    ("files", json!({"name": name, "digest": blob.digest, "size": blob.size}))
                }
                Part::Text(text) => ("notes", text.into()),
                Part::File(File { name, blob }) => {
                    ("files", json!({"name": name, "url": self.data_url(blob).await?}))
                }
                Part::Image(image) => {
                    let mut entry = json!({"url": match image.source {
                        ImageSource::Link { url } => url,
                        ImageSource::Bytes { original, .. } => self.data_url(original).await?,
                    }});
                    if let Some(detail) = image.detail {
                        entry["detail"] = detail.into();
                    }
                    ("images", entry)
                }
            };
            match &mut exported[key] {
                Value::Array(entries) => entries.push(entry),
                absent => *absent = vec![entry].into(),
            }
        }
        Ok(if let Value::Object(fields) = exported { fields } else { Map::new() })
    }

    async fn data_url(&self, mut blob: Blob) -> Result<String, StoreError> {
        load(self.store, vec![&mut blob]).await?;
        Ok(blob.data_url())
    }
}

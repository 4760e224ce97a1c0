//! Reads the images and files of stored messages.

use std::collections::HashSet;

use knowhow_model::{Blob, File, ImageSource, Part};
use knowhow_store::{MessageRow, Role, Store, StoreError};
use serde_json::{Map, Value, json};
use uuid::Uuid;

use crate::Records;
use crate::stored::Detail;

pub(crate) async fn load(store: &Store, blobs: Vec<&mut Blob>) -> Result<(), StoreError> {
    let found = store.blobs(&blobs.iter().map(|blob| &*blob.digest).collect::<Vec<_>>()).await?;
    for (blob, bytes) in blobs.into_iter().zip(found) {
        let missing = || StoreError::Database(format!("the file {} is missing", blob.digest));
        blob.bytes = Some(bytes.ok_or_else(missing)?);
    }
    Ok(())
}

/// The files and images that the user has attached, each once.
pub(crate) async fn attached(store: &Store, conversation_id: Uuid) -> Result<Vec<File>, StoreError> {
    let (mut files, mut names) = (Vec::new(), HashSet::new());
    for row in store.messages_with_attachments(conversation_id).await? {
        let parts = Detail::of(&row)?.parts;
        files.extend(parts.iter().filter_map(Part::as_file).filter(|file| names.insert(file.name.clone())));
    }
    Ok(files)
}

impl Records<'_> {
    /// The conversation's image or file with this digest, with its bytes. An image has an empty name.
    pub async fn attachment(&self, digest: &str, only_the_users: bool) -> Result<Option<File>, StoreError> {
        let rows = self.store.messages_with_blob(self.conversation_id, digest).await?;
        let Some(row) = rows.iter().find(|row| row.role == Role::User || !only_the_users) else {
            return Ok(None);
        };
        let mut file = Detail::of(row)?.parts.iter().find_map(|part| {
            let blob = part.blobs().find(|blob| blob.digest == digest)?.clone();
            Some(File {
                name: if let Part::File(file) = part { file.name.clone() } else { String::new() },
                blob,
            })
        });
        load(self.store, file.iter_mut().map(|file| &mut file.blob).collect()).await?;
        Ok(file)
    }

    /// All that a message has besides its text, with its images and files as `data:` URLs.
    pub async fn exported_detail(&self, row: &MessageRow) -> Result<Map<String, Value>, StoreError> {
        let mut detail = Detail::of(row)?;
        let parts = std::mem::take(&mut detail.parts);
        let mut exported = json!(detail);
        for part in parts {
            let (key, entry) = match part {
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

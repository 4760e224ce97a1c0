//! Takes in the files of a user's message: each gets a name of its own, and a picture becomes an image.

use std::time::Duration;

use knowhow_model::{Blob, File, Image, ImageSource, Part};
use knowhow_store::{BlobError, CHUNK_BYTES, NewBlob, Store, StoreError};
use tokio::io::AsyncRead;
use uuid::Uuid;

use crate::file_names::{Names, media_type};
use crate::{ChatError, FILE_BYTES, attachments, images, safe_name};

const MESSAGE_FILES: usize = 100;
/// How long an upload waits for its message.
const UPLOAD_TERM: Duration = Duration::from_hours(24);
/// A larger picture stays a file, as it would have to be in memory whole.
const IMAGE_BYTES: usize = 32 << 20;
const MESSAGE_PICTURES: usize = 20;
/// Where tools put what they make, beside the attachments.
const OUTPUTS: &str = "outputs";

/// Stores a file for a message that is yet to be sent.
pub async fn upload(
    store: &Store,
    conversation_id: Uuid,
    name: &str,
    mut source: impl AsyncRead + Send + Unpin,
) -> Result<File, ChatError> {
    let (name, blob) =
        (safe_name(name), NewBlob { conversation_id, term: UPLOAD_TERM, most_bytes: FILE_BYTES });
    match store.write_blob(blob, &mut source).await {
        Ok((digest, size)) => {
            Ok(File { blob: Blob { digest, media_type: media_type(&name, ""), size, bytes: None }, name })
        }
        Err(BlobError::TooLarge) => Err(ChatError::FileTooLarge(name)),
        Err(BlobError::Read(cause)) => Err(ChatError::UnreadableFile { name, cause: cause.to_string() }),
        Err(BlobError::Store(error)) => Err(error.into()),
    }
}

pub(crate) async fn take_in(
    store: &Store,
    conversation_id: Uuid,
    parts: &mut [Part],
) -> Result<(), ChatError> {
    let count = parts.iter().filter(|part| matches!(part, Part::File(_))).count();
    if count > MESSAGE_FILES {
        return Err(ChatError::TooManyFiles(count));
    }
    let mut names = names_in_use(store, conversation_id).await?;
    let mut pictures = 0;
    for part in parts {
        let Part::File(file) = part else { continue };
        let File { name, mut blob } = file.clone();
        match &blob.bytes {
            // It is stored in one write with its message.
            Some(bytes) if bytes.len() < CHUNK_BYTES => {}
            Some(bytes) => {
                let stored = upload(store, conversation_id, &name, &**bytes).await?.blob;
                blob = Blob { media_type: blob.media_type, ..stored };
            }
            None => {
                let size = store.blob_size(conversation_id, &blob.digest).await?;
                blob.size = size.ok_or_else(|| ChatError::NoUpload(safe_name(&name)))?;
            }
        }
        let file = names.give(File { name, blob });
        let image = if pictures < MESSAGE_PICTURES { as_image(store, &file).await? } else { None };
        pictures += usize::from(image.is_some());
        *part = image.unwrap_or(Part::File(file));
    }
    Ok(())
}

async fn names_in_use(store: &Store, conversation_id: Uuid) -> Result<Names, StoreError> {
    let mut names = Names::default();
    for file in attachments::attached(store, conversation_id).await? {
        names.reserve(&file.name, &file.blob.digest);
    }
    for file in store.workspace_files(conversation_id).await? {
        match file.path.split_once('/') {
            Some((folder, _)) => names.reserve(folder, ""),
            None => names.reserve(&file.path, &file.digest),
        }
    }
    names.reserve(OUTPUTS, "");
    Ok(names)
}

async fn as_image(store: &Store, file: &File) -> Result<Option<Part>, StoreError> {
    let image = Image::from_blob(file.blob.clone()).filter(|_| file.blob.size <= IMAGE_BYTES);
    let Some(mut image) = image else { return Ok(None) };
    let is_stored = file.blob.bytes.is_none();
    attachments::load(store, image.sent_mut().into_iter().filter(|_| is_stored).collect()).await?;
    let bytes = image.sent().and_then(|blob| blob.bytes.as_deref()).unwrap_or_default();
    if !image::guess_format(bytes).is_ok_and(|format| Image::MEDIA_TYPES.contains(&format.to_mime_type())) {
        return Ok(None);
    }
    let mut part = Part::Image(Image { name: Some(file.name.clone()), ..image });
    images::scale(std::slice::from_mut(&mut part)).await;
    if let Part::Image(Image { source: ImageSource::Bytes { original, .. }, .. }) = &mut part {
        original.bytes.take_if(|_| is_stored);
    }
    Ok(Some(part).filter(|part| !images::is_too_large(part)))
}

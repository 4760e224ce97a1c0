//! A conversation's files: those that its user uploads, and those that they download.

use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use knowhow_chat::{Bytes, ChatError, FILE_BYTES, safe_name};
use knowhow_model::{Blob, File};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncRead;
use uuid::Uuid;

use crate::access::must_be_active;
use crate::{Caller, Code, Error, Result, Right};

/// An image or a file, without its bytes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Attachment {
    /// One path component.
    pub name: String,
    /// The SHA-256 of its bytes, in hex.
    pub digest: String,
    /// As it was given, or else as its name suggests.
    pub media_type: String,
    /// In bytes.
    pub size: usize,
}

impl From<File> for Attachment {
    fn from(File { name, blob: Blob { digest, media_type, size, .. } }: File) -> Self {
        Self { name, digest, media_type, size }
    }
}

/// A file, and its bytes as they are read.
pub struct FileStream {
    /// Without its bytes.
    pub file: File,
    /// They end in an error if the file is deleted meanwhile.
    pub chunks: BoxStream<'static, std::io::Result<Bytes>>,
}

impl Caller {
    /// Stores a file of up to 100 MB for [`Input::files`](crate::Input::files), where it waits for a day. If its
    /// `size` is known, one that is too large is refused unread.
    pub async fn upload(
        &self,
        conversation: Uuid,
        name: &str,
        size: Option<u64>,
        source: impl AsyncRead + Send + Unpin,
    ) -> Result<File> {
        must_be_active(self.own_conversation(conversation).await?.space_archived)?;
        check_file_size(name, size.unwrap_or_default())?;
        let _seat = self.seat()?;
        Ok(knowhow_chat::upload(&self.app.store, conversation, name, source).await?)
    }

    /// An image or a file of a conversation, by its digest. A guest gets only what they sent or were given.
    pub async fn download(&self, conversation: Uuid, digest: &str) -> Result<FileStream> {
        let file =
            self.records(conversation).await?.attachment(digest, self.may(Right::SeeAgentWork)).await?;
        Ok(self.stream(file.ok_or_else(no_such_file)?))
    }

    /// What [`download`](Self::download) gives, with all its bytes in memory.
    pub async fn attachment(&self, conversation: Uuid, digest: &str) -> Result<File> {
        let FileStream { mut file, chunks } = self.download(conversation, digest).await?;
        let chunks: Vec<_> = chunks.try_collect().await.map_err(|cause| {
            Error::new(Code::InternalError, format!("{} can't be read: {cause}.", file.name))
        })?;
        file.blob.bytes = Some(chunks.concat().into());
        Ok(file)
    }

    /// A file as the last turn left it, by its path in the workspace. A guest gets only what they sent or were given.
    pub async fn workspace_file(&self, conversation: Uuid, path: &str) -> Result<FileStream> {
        let records = self.records(conversation).await?;
        let file = records.workspace_file(path).await?.ok_or_else(no_such_file)?;
        if !self.may(Right::SeeAgentWork) {
            records.attachment(&file.blob.digest, false).await?.ok_or_else(no_such_file)?;
        }
        Ok(self.stream(file))
    }

    fn stream(&self, file: File) -> FileStream {
        FileStream { chunks: self.app.store.read_blob(&file.blob.digest, file.blob.size), file }
    }
}

/// Refuses a file of over 100 MB, by its name.
pub fn check_file_size(name: &str, size: u64) -> Result<()> {
    if size > FILE_BYTES as u64 { Err(ChatError::FileTooLarge(safe_name(name)).into()) } else { Ok(()) }
}

fn no_such_file() -> Error {
    Error::new(Code::FileNotFound, "This conversation has no such file.")
}

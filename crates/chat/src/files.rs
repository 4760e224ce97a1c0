//! A tool's way to the files of its conversation.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use knowhow_model::{Blob, File};
use knowhow_store::{BlobError, Lease, NewBlob, Store, WorkspaceChange, WorkspaceFile};
use parking_lot::Mutex;
use tokio::io::{AsyncBufRead, AsyncRead};
use tokio_util::io::StreamReader;

use crate::file_names::{ANY_TYPE, Names};
use crate::{FILE_BYTES, ToolError, attachments};

const REPLY_FILES: usize = 100;

/// The conversation's files: those that the user attached, those that tools keep, and those that go with the reply.
///
/// It works in the tool calls of a stored conversation, and in [`Tool::end_turn`](crate::Tool::end_turn). Elsewhere
/// the lists are empty and the rest fails.
#[derive(Clone, Default)]
pub struct Files(Option<Arc<Shared>>);

struct Shared {
    store: Store,
    lease: Lease,
    /// `None` once the turn has ended.
    delivered: Mutex<Option<(Vec<File>, Names)>>,
}

impl Files {
    pub(crate) fn new(store: Store, lease: Lease) -> Self {
        Self(Some(Arc::new(Shared { store, lease, delivered: Mutex::new(Some(Default::default())) })))
    }

    /// Whether the conversation is stored. One that the client keeps has no files.
    pub fn is_available(&self) -> bool {
        self.0.is_some()
    }

    /// The files and images that the user has attached so far, oldest first and without their bytes. Each name is
    /// unique, safe as one path component, and the same in every turn.
    pub async fn attached(&self) -> Result<Vec<File>, ToolError> {
        let Some(Shared { store, lease, .. }) = self.0.as_deref() else { return Ok(Vec::new()) };
        Ok(attachments::attached(store, lease.conversation_id).await?)
    }

    /// The bytes of one of the conversation's blobs.
    pub async fn read(&self, digest: &str) -> Result<impl AsyncBufRead + Send + Unpin + use<>, ToolError> {
        let size = self.size(digest).await?;
        Ok(StreamReader::new(self.shared()?.store.read_blob(digest, size)))
    }

    /// Stores up to 100 MB. They outlast the turn only if they are delivered, or put in the workspace.
    pub async fn write(&self, mut source: impl AsyncRead + Send + Unpin) -> Result<Blob, ToolError> {
        let Shared { store, lease, .. } = self.shared()?;
        let blob =
            NewBlob { conversation_id: lease.conversation_id, term: Duration::ZERO, most_bytes: FILE_BYTES };
        match store.write_blob(blob, &mut source).await {
            Ok((digest, size)) => Ok(Blob { digest, media_type: ANY_TYPE.into(), size, bytes: None }),
            Err(BlobError::TooLarge) => Err("A file holds at most 100 MB.".into()),
            Err(error) => Err(error.into()),
        }
    }

    /// The files that are kept from turn to turn, by path.
    pub async fn workspace(&self) -> Result<Vec<WorkspaceFile>, ToolError> {
        let Some(Shared { store, lease, .. }) = self.0.as_deref() else { return Ok(Vec::new()) };
        Ok(store.workspace_files(lease.conversation_id).await?)
    }

    /// Makes all of the changes or none.
    pub async fn change_workspace(&self, changes: Vec<WorkspaceChange>) -> Result<(), ToolError> {
        let Shared { store, lease, .. } = self.shared()?;
        Ok(store.change_workspace(*lease, changes).await.map_err(crate::ChatError::from)?)
    }

    /// Gives the user a file with the reply, also if the user is a guest. Its blob has its bytes, or is one of the
    /// conversation's. Its name is made safe and unique, and gives it a media type if it has none.
    pub async fn deliver(&self, File { name, mut blob }: File) -> Result<(), ToolError> {
        let Shared { store, lease, delivered } = self.shared()?;
        if let Some(bytes) = blob.bytes.take() {
            blob = Blob { media_type: blob.media_type, ..self.write(&*bytes).await? };
        } else {
            blob.size = self.size(&blob.digest).await?;
            store.hold_blob(lease.conversation_id, &blob.digest).await?;
        }
        let mut delivered = delivered.lock();
        let (files, names) = delivered.as_mut().ok_or("The turn has ended.")?;
        let file = names.give(File { name, blob });
        if !files.iter().any(|other| other.name == file.name) {
            if files.len() == REPLY_FILES {
                return Err("A reply takes at most 100 files.".into());
            }
            files.push(file);
        }
        Ok(())
    }

    /// Ends the deliveries.
    pub(crate) fn take_delivered(&self) -> Vec<File> {
        self.0.as_ref().and_then(|shared| shared.delivered.lock().take()).unwrap_or_default().0
    }

    async fn size(&self, digest: &str) -> Result<usize, ToolError> {
        let Shared { store, lease, .. } = self.shared()?;
        Ok(store
            .blob_size(lease.conversation_id, digest)
            .await?
            .ok_or("This conversation has no such file.")?)
    }

    fn shared(&self) -> Result<&Shared, &'static str> {
        self.0.as_deref().ok_or("Only a tool in a stored conversation can use files.")
    }
}

impl fmt::Debug for Files {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Files")
    }
}

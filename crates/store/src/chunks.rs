//! Writes and reads blobs as streams. Each chunk is a write of its own, so other writes go in between.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncRead, AsyncReadExt};
use uuid::Uuid;

use crate::sql::{Statement, now, statement};
use crate::{Conflict, Store, StoreError, blobs};

pub const CHUNK_BYTES: usize = 1 << 20;
/// How long a writer may take over one chunk, before it is taken for dead.
const PATIENCE_MICROS: i64 = 3_600_000_000;

/// A blob's bytes, a piece at a time.
pub type BlobStream = BoxStream<'static, io::Result<Bytes>>;

/// Why a blob wasn't stored.
#[derive(Debug, thiserror::Error)]
pub enum BlobError {
    #[error("It is larger than its limit.")]
    TooLarge,
    #[error(transparent)]
    Read(#[from] io::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Whom a new blob is for, and how long it waits for something to refer to it.
#[derive(Debug, Clone, Copy)]
pub struct NewBlob {
    pub conversation_id: Uuid,
    pub term: Duration,
    pub most_bytes: usize,
}

impl Store {
    /// Stores all that `source` gives, and returns its digest and size.
    pub async fn write_blob(
        &self,
        blob: NewBlob,
        source: &mut (dyn AsyncRead + Send + Unpin),
    ) -> Result<(String, usize), BlobError> {
        let first = next_chunk(source).await?;
        if first.len() < CHUNK_BYTES && first.len() <= blob.most_bytes {
            let (digest, size) = (hex::encode(Sha256::digest(&first)), first.len());
            let hold = blobs::hold(blob.conversation_id, &digest, blob.term);
            self.write([blobs::insert(&digest, first), hold]).await?;
            return Ok((digest, size));
        }
        let set = Uuid::now_v7();
        let written = self.write_chunks(blob, set, first, source).await;
        // The chunks are loose if the write failed, or if the blob was there already.
        self.write([statement!("UPDATE chunk_sets SET written_until = 0 WHERE id = ?1", set)]).await?;
        self.delete_loose_chunks().await?;
        written
    }

    async fn write_chunks(
        &self,
        NewBlob { conversation_id, term, most_bytes }: NewBlob,
        set: Uuid,
        mut chunk: Arc<[u8]>,
        source: &mut (dyn AsyncRead + Send + Unpin),
    ) -> Result<(String, usize), BlobError> {
        let begin =
            concat!("INSERT INTO chunk_sets (id, size, written_until) VALUES (?1, 0, ", now!(), " + ?2)");
        self.write([statement!(begin, set, PATIENCE_MICROS)]).await?;
        let (mut hasher, mut size) = (Sha256::new(), 0);
        while !chunk.is_empty() {
            let number = size / CHUNK_BYTES;
            size += chunk.len();
            if size > most_bytes {
                return Err(BlobError::TooLarge);
            }
            hasher.update(&chunk);
            let insert = "INSERT INTO chunks (set_id, number, bytes) VALUES (?1, ?2, ?3)";
            self.write([renew(set, size), statement!(insert, set, number, chunk)]).await?;
            chunk = next_chunk(source).await?;
        }
        let digest = hex::encode(hasher.finalize());
        let name = "UPDATE chunk_sets SET digest = ?2 WHERE id = ?1
            AND NOT EXISTS (SELECT 1 FROM chunk_sets WHERE digest = ?2)
            AND EXISTS (SELECT 1 FROM blobs WHERE digest = ?2 AND length(bytes) = 0)";
        self.write([
            renew(set, size),
            blobs::insert(&digest, Arc::default()),
            statement!(name, set, &*digest),
            blobs::hold(conversation_id, &digest, term),
        ])
        .await?;
        Ok((digest, size))
    }

    /// A blob of `size` bytes. If it is deleted meanwhile, the stream ends with an error.
    pub fn read_blob(&self, digest: &str, size: usize) -> BlobStream {
        let start = (self.clone(), digest.to_owned(), 0);
        let next = move |(store, digest, read): (Self, String, usize)| async move {
            if read >= size {
                return Ok(None);
            }
            let chunk = store.chunk(&digest, read / CHUNK_BYTES).await.map_err(io::Error::other)?;
            let chunk = chunk.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "the file is gone"))?;
            let read = read + chunk.len();
            Ok(Some((Bytes::from_owner(chunk), (store, digest, read))))
        };
        stream::try_unfold(start, next).boxed()
    }

    /// A blob that has its bytes in its own row is one chunk.
    async fn chunk(&self, digest: &str, number: usize) -> Result<Option<Arc<[u8]>>, StoreError> {
        let sql = "SELECT c.bytes FROM chunk_sets s JOIN chunks c ON c.set_id = s.id WHERE s.digest = ?1 AND c.number = ?2
            UNION ALL SELECT bytes FROM blobs WHERE digest = ?1 AND ?2 = 0 AND length(bytes) > 0";
        Ok(self.one(statement!(sql, digest, number)).await?.map(|(bytes,)| bytes))
    }

    pub(crate) async fn joined_chunks(&self, digest: &str) -> Result<Arc<[u8]>, StoreError> {
        let mut chunks = Vec::new();
        while let Some(chunk) = self.chunk(digest, chunks.len()).await? {
            chunks.push(chunk);
        }
        Ok(chunks.concat().into())
    }

    /// Deletes the chunks that belong to no blob and no writer, a few in each write.
    pub(crate) async fn delete_loose_chunks(&self) -> Result<(), StoreError> {
        let loose = concat!("SELECT id FROM chunk_sets WHERE digest IS NULL AND written_until < ", now!());
        let some = "DELETE FROM chunks WHERE set_id = ?1
            AND number IN (SELECT number FROM chunks WHERE set_id = ?1 ORDER BY number LIMIT 4)";
        let emptied =
            "DELETE FROM chunk_sets WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM chunks WHERE set_id = ?1)";
        for (set,) in self.all::<(Uuid,)>(statement!(loose)).await? {
            loop {
                match self.write([statement!(some, set).or(Conflict::Stale)]).await {
                    Err(StoreError::Conflict(Conflict::Stale)) => break,
                    deleted => deleted?,
                }
            }
            self.write([statement!(emptied, set)]).await?;
        }
        Ok(())
    }
}

fn renew(set: Uuid, size: usize) -> Statement {
    let sql = concat!(
        "UPDATE chunk_sets SET size = ?2, written_until = ",
        now!(),
        " + ?3 WHERE id = ?1 AND written_until > ",
        now!()
    );
    statement!(sql, set, size, PATIENCE_MICROS).or(Conflict::Stale)
}

/// A whole chunk, unless the source ends first.
async fn next_chunk(source: &mut (dyn AsyncRead + Send + Unpin)) -> io::Result<Arc<[u8]>> {
    let mut chunk = Vec::new();
    source.take(CHUNK_BYTES as u64).read_to_end(&mut chunk).await?;
    Ok(chunk.into())
}

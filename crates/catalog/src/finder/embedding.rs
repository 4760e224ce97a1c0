//! Gives a rack's skills their vectors: from the store if any process has made them, or else from the model.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use knowhow_chat::one_line;
use knowhow_search::{EmbedError, Embedder, Meaning, Vector};
use knowhow_skill::SkillName;
use knowhow_skill::limits::DESCRIPTION_CHARS;
use knowhow_store::{EmbeddingRow, Store, StoreError};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;
use uuid::Uuid;

use super::rack::Rack;
use crate::entry::Body;
use crate::{Catalog, Entry, unblocked};

const BATCH: usize = 32;
/// How long a model that has failed or been late is left alone.
const REST: Duration = Duration::from_secs(30);

pub(super) struct Embedding {
    pub(super) embedder: Arc<dyn Embedder>,
    meaning: OnceCell<Meaning>,
    failure: Mutex<Option<(Instant, String)>>,
    /// When it was last too slow for a turn.
    late: Mutex<Option<Instant>>,
    /// The digest of each skill's latest vector. The stored ones that no process names here expire.
    in_use: Mutex<HashMap<(Option<Uuid>, SkillName), String>>,
}

impl Catalog {
    /// Keeps the stored vectors that this process has in use from expiring.
    pub async fn renew_embeddings(&self) -> Result<(), StoreError> {
        let Some(embedding) = &self.finder.embedding else { return Ok(()) };
        let digests: Vec<_> = embedding.in_use.lock().values().cloned().collect();
        self.store.renew_embeddings(&digests).await
    }
}

impl Embedding {
    pub(super) fn new(embedder: Arc<dyn Embedder>) -> Self {
        Self {
            embedder,
            meaning: OnceCell::new(),
            failure: Mutex::default(),
            late: Mutex::default(),
            in_use: Mutex::default(),
        }
    }

    pub(super) fn is_loaded(&self) -> bool {
        self.meaning.initialized()
    }

    /// Why the model's last call failed, if it did.
    pub(super) fn failure(&self) -> Option<String> {
        self.failure.lock().as_ref().map(|(_, reason)| reason.clone())
    }

    pub(super) fn is_resting(&self) -> bool {
        self.failure.lock().as_ref().is_some_and(|(at, _)| at.elapsed() < REST)
    }

    /// Ends a rest, for someone who will wait for the answer.
    pub(super) fn forgive(&self) {
        *self.failure.lock() = None;
        *self.late.lock() = None;
    }

    /// A request's vector, if the model is loaded and gives it in time.
    pub(super) async fn of_request(&self, request: String, patience: Duration) -> Option<Vector> {
        let was_late = self.late.lock().is_some_and(|at| at.elapsed() < REST);
        let meaning = self.meaning.get().filter(|_| !self.is_resting() && !was_late)?;
        let Ok(answer) = tokio::time::timeout(patience, meaning.vectors(vec![request])).await else {
            tracing::warn!(
                "the embedding model was too slow for a turn, so for a while only keywords are in use"
            );
            *self.late.lock() = Some(Instant::now());
            return None;
        };
        self.note(answer)?.pop()
    }

    /// Goes on until the rack has all its vectors, or the model fails.
    pub(super) async fn fill(&self, rack: &Arc<Rack>, store: &Store) {
        while !self.is_resting() {
            let batch: Vec<_> = rack.unembedded.lock().values().take(BATCH).cloned().collect();
            if batch.is_empty() {
                return;
            }
            let Some(vectors) = self.note(self.vectors(&batch, store).await) else { return };
            let rack = Arc::clone(rack);
            unblocked(move || {
                let (mut index, mut unembedded) = (rack.index.write(), rack.unembedded.lock());
                for (entry, vector) in vectors {
                    // It may have been changed or removed meanwhile.
                    if unembedded.get(&entry.name).is_some_and(|now| now.description == entry.description) {
                        unembedded.remove(&entry.name);
                        index.set_vector(&entry.name, vector);
                    }
                }
            })
            .await;
        }
    }

    async fn vectors(
        &self,
        batch: &[Arc<Entry>],
        store: &Store,
    ) -> Result<Vec<(Arc<Entry>, Vector)>, EmbedError> {
        let meaning = self.meaning.get_or_try_init(|| Meaning::new(Arc::clone(&self.embedder))).await?;
        let model = Sha256::new_with_prefix(meaning.identity());
        let describe = |entry: &Arc<Entry>| {
            let name = entry.name.replace(['-', '_'], " ");
            let text = format!("{name}: {}", one_line(&entry.description, DESCRIPTION_CHARS));
            (hex::encode(&model.clone().chain_update(&text).finalize()[..16]), text)
        };
        let (digests, all_texts): (Vec<_>, Vec<_>) = batch.iter().map(describe).unzip();
        let skills = batch.iter().map(|entry| (stored_id(entry), entry.name.clone()));
        self.in_use.lock().extend(skills.zip(digests.iter().cloned()));
        if let Err(error) = store.renew_embeddings(&digests).await {
            tracing::warn!("the use of some embeddings wasn't noted: {error}");
        }
        let stored = store.embeddings(&digests).await?;
        let (mut vectors, mut missing, mut texts) = (Vec::new(), Vec::new(), Vec::new());
        for (((entry, digest), text), stored) in batch.iter().zip(digests).zip(all_texts).zip(stored) {
            if let Some(bytes) = stored {
                vectors.push((Arc::clone(entry), Vector::from_bytes(&bytes)));
            } else {
                missing.push((entry, digest));
                texts.push(text);
            }
        }
        if missing.is_empty() {
            return Ok(vectors);
        }
        let mut rows = Vec::new();
        for ((entry, digest), vector) in missing.into_iter().zip(meaning.vectors(texts).await?) {
            rows.push(EmbeddingRow { digest, skill_id: stored_id(entry), vector: vector.to_bytes() });
            vectors.push((Arc::clone(entry), vector));
        }
        if let Err(error) = store.add_embeddings(rows).await {
            tracing::warn!("embeddings weren't stored, and will be made again after a restart: {error}");
        }
        Ok(vectors)
    }

    fn note<T>(&self, result: Result<T, EmbedError>) -> Option<T> {
        if let Err(error) = &result {
            tracing::warn!("the embedding model failed, so only keywords are in use: {error}");
        }
        *self.failure.lock() = result.as_ref().err().map(|error| (Instant::now(), error.to_string()));
        result.ok()
    }
}

/// Only a space's skill has one.
fn stored_id(entry: &Entry) -> Option<Uuid> {
    if let Body::Stored(row) = &entry.body { Some(row.id) } else { None }
}

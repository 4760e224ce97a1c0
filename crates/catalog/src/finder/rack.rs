//! One source's index, which follows the source by indexing only what has changed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use knowhow_search::{Analyzer, Index};
use knowhow_skill::SkillName;
use knowhow_store::{Store, StoreError};
use parking_lot::{Mutex, RwLock};

use crate::{Entry, OPENED_AT_ONCE, Opened, SkillList, unblocked};

/// A search waits while they are.
const INDEXED_AT_ONCE: usize = 2000;

#[derive(Default)]
pub(super) struct Rack {
    pub(super) index: RwLock<Index>,
    /// It is locked while the index catches up.
    indexed: tokio::sync::Mutex<Indexed>,
    pub(super) unembedded: Mutex<BTreeMap<SkillName, Arc<Entry>>>,
    /// Held by the one task that embeds its skills.
    pub(super) embedding: tokio::sync::Mutex<()>,
}

#[derive(Default, Clone)]
struct Indexed {
    list: SkillList,
    /// When the list's snapshot was taken.
    taken: Option<Instant>,
    /// Whether the store failed to give some instructions, so that all are to be read again.
    has_gaps: bool,
}

impl Indexed {
    fn has(&self, list: &SkillList, taken: Instant) -> bool {
        list.is(&self.list) && !self.has_gaps || Some(taken) < self.taken
    }
}

impl Rack {
    /// Whether it has this list, or a later one.
    pub(super) fn has(&self, list: &SkillList, taken: Instant) -> bool {
        self.indexed.try_lock().is_ok_and(|indexed| indexed.has(list, taken))
    }

    pub(super) async fn follow(self: Arc<Self>, list: SkillList, taken: Instant, store: Store) {
        let mut indexed = self.indexed.lock().await;
        if indexed.has(&list, taken) {
            return;
        }
        let (rack, old, new) = (Arc::clone(&self), indexed.clone(), list.clone());
        let changed = unblocked(move || rack.drop_missing(&old, &new)).await;
        let mut has_gaps = false;
        let mut analyzer = Analyzer::default();
        for batch in changed.chunks(INDEXED_AT_ONCE) {
            let mut documents = Vec::new();
            for entries in batch.chunks(OPENED_AT_ONCE) {
                // Until the store is back, a skill is still found by its name and description.
                let texts = instructions(entries, &store).await.unwrap_or_else(|error| {
                    tracing::warn!("some skills' instructions weren't indexed: {error}");
                    has_gaps = true;
                    vec![Arc::default(); entries.len()]
                });
                let skills: Vec<_> = entries.iter().cloned().zip(texts).collect();
                (analyzer, documents) = unblocked(move || {
                    for (entry, text) in skills {
                        documents.push((
                            entry.name.clone(),
                            analyzer.document(&entry.name, &entry.description, &text),
                        ));
                    }
                    (analyzer, documents)
                })
                .await;
            }
            let (rack, batch) = (Arc::clone(&self), batch.to_vec());
            unblocked(move || {
                let mut index = rack.index.write();
                index.insert(documents);
                rack.unembedded.lock().extend(batch.into_iter().map(|entry| (entry.name.clone(), entry)));
            })
            .await;
        }
        *indexed = Indexed { list, taken: Some(taken), has_gaps };
    }

    /// Removes what `new` lacks, and gives what it has anew.
    fn drop_missing(&self, indexed: &Indexed, new: &SkillList) -> Vec<Arc<Entry>> {
        let old = &indexed.list;
        for name in old.entries.keys().filter(|name| !new.entries.contains_key(*name)) {
            self.index.write().remove(name);
            self.unembedded.lock().remove(name);
        }
        let is_same = |entry: &Arc<Entry>| {
            old.entries
                .get(&entry.name)
                .is_some_and(|old| !indexed.has_gaps && (Arc::ptr_eq(old, entry) || old.says_the_same(entry)))
        };
        let (same, changed): (Vec<_>, Vec<_>) = new.entries.values().cloned().partition(is_same);
        // A folder's entries hold their text, so the old ones mustn't be kept alive.
        let mut unembedded = self.unembedded.lock();
        for entry in same {
            if let Some(waiting) = unembedded.get_mut(&entry.name) {
                *waiting = entry;
            }
        }
        changed
    }
}

/// Empty for a skill whose instructions are gone or only a resolver's.
async fn instructions(entries: &[Arc<Entry>], store: &Store) -> Result<Vec<Arc<str>>, StoreError> {
    let opened = Opened::each(store, entries).await?.into_iter();
    Ok(opened.map(|opened| opened.map(|opened| opened.instructions).unwrap_or_default()).collect())
}

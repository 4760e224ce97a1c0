//! One source's index, which follows the source by indexing only what has changed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use knowhow_search::{Analyzer, Index};
use knowhow_skill::SkillName;
use knowhow_store::Store;
use parking_lot::{Mutex, RwLock};

use crate::{ActionError, Entry, OPENED_AT_ONCE, Opened, SkillList, unblocked};

/// A search waits while they are.
const INDEXED_AT_ONCE: usize = 2000;

#[derive(Default)]
pub(super) struct Rack {
    pub(super) index: RwLock<Index>,
    /// The list that the index has, and when its snapshot was taken. It is locked while the index catches up.
    indexed: tokio::sync::Mutex<(SkillList, Option<Instant>)>,
    pub(super) unembedded: Mutex<BTreeMap<SkillName, Arc<Entry>>>,
    /// Held by the one task that embeds its skills.
    pub(super) embedding: tokio::sync::Mutex<()>,
}

impl Rack {
    /// Whether it has this list, or a later one.
    pub(super) fn has(&self, list: &SkillList, taken: Instant) -> bool {
        self.indexed.try_lock().is_ok_and(|indexed| list.is(&indexed.0) || Some(taken) < indexed.1)
    }

    pub(super) async fn follow(self: Arc<Self>, list: SkillList, taken: Instant, store: Store) {
        let mut indexed = self.indexed.lock().await;
        if list.is(&indexed.0) || Some(taken) < indexed.1 {
            return;
        }
        let (rack, old, new) = (Arc::clone(&self), indexed.0.clone(), list.clone());
        let changed = unblocked(move || rack.drop_missing(&old, &new)).await;
        let mut analyzer = Analyzer::default();
        for batch in changed.chunks(INDEXED_AT_ONCE) {
            let mut documents = Vec::new();
            for entries in batch.chunks(OPENED_AT_ONCE) {
                let skills: Vec<_> =
                    entries.iter().cloned().zip(instructions(entries, &store).await).collect();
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
        *indexed = (list, Some(taken));
    }

    /// Removes what `new` lacks, and gives what it has anew.
    fn drop_missing(&self, old: &SkillList, new: &SkillList) -> Vec<Arc<Entry>> {
        for name in old.entries.keys().filter(|name| !new.entries.contains_key(*name)) {
            self.index.write().remove(name);
            self.unembedded.lock().remove(name);
        }
        let is_same = |entry: &Arc<Entry>| {
            old.entries
                .get(&entry.name)
                .is_some_and(|old| Arc::ptr_eq(old, entry) || old.says_the_same(entry))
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

/// A skill whose instructions aren't at hand is still found by its name and description.
async fn instructions(entries: &[Arc<Entry>], store: &Store) -> Vec<Arc<str>> {
    let opened =
        Opened::each(store, entries).await.unwrap_or_else(|error| vec![Err(error.into()); entries.len()]);
    let text = |(entry, opened): (&Arc<Entry>, Result<Opened, _>)| {
        if let Err(ActionError::Store(error)) = &opened {
            tracing::warn!("the instructions of {} weren't indexed: {error}", entry.name);
        }
        opened.map(|opened| opened.instructions).unwrap_or_default()
    };
    entries.iter().zip(opened).map(text).collect()
}

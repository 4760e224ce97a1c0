//! One source's index, which follows the source by indexing only what has changed.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Instant;

use knowhow_search::{Analyzer, Index};
use knowhow_skill::SkillName;
use knowhow_store::Store;

use crate::entry::Body;
use crate::{ActionError, Entry, Opened, SkillList, lock, unblocked};

const BATCH: usize = 128;

#[derive(Default)]
pub(super) struct Rack {
    index: RwLock<Index>,
    /// The list that the index has, and when its snapshot was taken. It is locked while the index catches up.
    indexed: tokio::sync::Mutex<(SkillList, Option<Instant>)>,
    pub(super) unembedded: Mutex<BTreeMap<SkillName, Arc<Entry>>>,
    /// Held by the one task that embeds its skills.
    pub(super) embedding: tokio::sync::Mutex<()>,
}

impl Rack {
    pub(super) fn read(&self) -> RwLockReadGuard<'_, Index> {
        self.index.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn write(&self) -> RwLockWriteGuard<'_, Index> {
        self.index.write().unwrap_or_else(PoisonError::into_inner)
    }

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
        for batch in changed.chunks(BATCH) {
            let mut skills = Vec::new();
            for entry in batch {
                skills.push((Arc::clone(entry), instructions(entry, &store).await));
            }
            let rack = Arc::clone(&self);
            analyzer = unblocked(move || {
                for (entry, instructions) in skills {
                    let document = analyzer.document(&entry.name, &entry.description, &instructions);
                    let mut index = rack.write();
                    index.insert(entry.name.clone(), document);
                    lock(&rack.unembedded).insert(entry.name.clone(), entry);
                }
                analyzer
            })
            .await;
        }
        *indexed = (list, Some(taken));
    }

    /// Removes what `new` lacks, and gives what it has anew.
    fn drop_missing(&self, old: &SkillList, new: &SkillList) -> Vec<Arc<Entry>> {
        for name in old.entries.keys().filter(|name| !new.entries.contains_key(*name)) {
            self.write().remove(name);
            lock(&self.unembedded).remove(name);
        }
        let is_same = |entry: &Arc<Entry>| {
            old.entries
                .get(&entry.name)
                .is_some_and(|old| Arc::ptr_eq(old, entry) || old.says_the_same(entry))
        };
        let (same, changed): (Vec<_>, Vec<_>) = new.entries.values().cloned().partition(is_same);
        // A folder's entries hold their text, so the old ones mustn't be kept alive.
        let mut unembedded = lock(&self.unembedded);
        for entry in same {
            if let Some(waiting) = unembedded.get_mut(&entry.name) {
                *waiting = entry;
            }
        }
        changed
    }
}

/// A skill whose instructions aren't at hand is still found by its name and description.
async fn instructions(entry: &Entry, store: &Store) -> Arc<str> {
    let opened = match &entry.body {
        Body::Held(opened) => Ok(opened.clone()),
        Body::Stored(row) => Opened::stored(store, (**row).clone()).await,
        Body::Unresolved => Err(ActionError::Gone),
    };
    if let Err(ActionError::Store(error)) = &opened {
        tracing::warn!("the instructions of {} weren't indexed: {error}", entry.name);
    }
    opened.map(|opened| opened.instructions).unwrap_or_default()
}

//! Each space's list of skills, which is kept between turns and follows the database by reading only what changed.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use knowhow_store::{SkillChanges, SkillFilter, SkillRow, Store, StoreError};
use parking_lot::Mutex;
use uuid::Uuid;

use crate::entry::Body;
use crate::kept::keep;
use crate::{Entry, SkillList, unblocked};

/// It is locked during a refresh, so that concurrent turns wait for that one and start no other.
type Slot = tokio::sync::Mutex<Option<SpaceList>>;

#[derive(Default)]
pub(crate) struct SpaceLists(Mutex<HashMap<Uuid, Arc<Slot>>>);

#[derive(Clone)]
pub(crate) struct SpaceList {
    /// The space's `skills_version` that the list is at least as new as.
    pub(crate) version: usize,
    pub(crate) list: SkillList,
    /// The names of the app's skills that the space has switched off.
    pub(crate) switched_off: Arc<BTreeSet<String>>,
}

impl SpaceLists {
    /// The space's list at `version`, or at a later one.
    pub(crate) async fn get(
        &self,
        store: &Store,
        space_id: Uuid,
        version: usize,
    ) -> Result<SpaceList, StoreError> {
        let slot = self.slot(space_id);
        let mut slot = slot.lock().await;
        let current = match &*slot {
            Some(kept) if kept.version == version => return Ok(kept.clone()),
            Some(kept) => kept.refreshed(store, space_id).await?,
            None => SpaceList::read(store, space_id, version).await?,
        };
        Ok(slot.insert(current).clone())
    }

    fn slot(&self, space_id: Uuid) -> Arc<Slot> {
        let mut slots = self.0.lock();
        let slot = slots.get(&space_id).cloned().unwrap_or_default();
        keep(&mut slots, space_id, Arc::clone(&slot));
        slot
    }
}

impl SpaceList {
    async fn read(store: &Store, space_id: Uuid, version: usize) -> Result<Self, StoreError> {
        let rows = store.skills(space_id, SkillFilter::default(), usize::MAX).await?;
        let list = unblocked(|| SkillList::new(rows.into_iter().filter_map(listed), Vec::new())).await;
        Ok(Self { version, list, switched_off: Arc::new(store.switched_off(space_id).await?) })
    }

    async fn refreshed(&self, store: &Store, space_id: Uuid) -> Result<Self, StoreError> {
        // The caller's version may be older than the list's, if another turn has refreshed it meanwhile.
        let version = store.version_of_skills(space_id).await?;
        if version == self.version {
            return Ok(self.clone());
        }
        let Some(SkillChanges { version, skills }) =
            store.skill_changes(space_id, self.version, version).await?
        else {
            return Self::read(store, space_id, version).await;
        };
        let old = self.list.clone();
        let list = if skills.is_empty() { old } else { unblocked(move || with_changes(&old, skills)).await };
        Ok(Self { version, list, switched_off: Arc::new(store.switched_off(space_id).await?) })
    }
}

/// The entries of the other skills are shared with `old`.
fn with_changes(old: &SkillList, changed: HashMap<Uuid, Option<SkillRow>>) -> SkillList {
    let is_changed =
        |entry: &Entry| matches!(&entry.body, Body::Stored(row) if changed.contains_key(&row.id));
    let mut entries: Vec<_> = old.entries.values().filter(|entry| !is_changed(entry)).cloned().collect();
    entries.extend(changed.into_values().flatten().filter_map(listed).map(Arc::new));
    SkillList::of_shared(entries)
}

fn listed(row: SkillRow) -> Option<Entry> {
    if row.deleted || !row.revision.enabled { None } else { Entry::stored(row) }
}

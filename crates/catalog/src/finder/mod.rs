//! What is kept between turns: the lists, and the indexes of libraries that are over their budget or were searched.

mod embedding;
mod rack;
mod search;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use knowhow_search::Embedder;
use knowhow_skill::SkillName;
use knowhow_store::StoreError;
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use self::embedding::Embedding;
use self::rack::Rack;
pub use self::search::{Audience, Match, Patience, Progress, Ranked};
use crate::kept::{KEPT, keep};
use crate::resolver::ListMark;
use crate::{Entry, Listing, SkillId, SkillList, Snapshot, Source, unblocked};

const DEFAULT_BUDGET: usize = 32_000;
const SMALLEST_DEFAULT_BUDGET: usize = 2_000;

pub(crate) struct Finder {
    budget: Option<usize>,
    embedding: Option<Embedding>,
    listings: Mutex<HashMap<Option<Uuid>, KeptListings>>,
    racks: Mutex<HashMap<RackKey, Arc<Rack>>>,
    pub(crate) tasks: TaskTracker,
    pub(crate) stopped: CancellationToken,
}

/// The listings of one state of the skills, which all snapshots of that state share. Each is made once.
#[derive(Default)]
pub(crate) struct Listings(Mutex<HashMap<ListingKey, Arc<OnceCell<Arc<Listing>>>>>);

/// The agent's own list, whether it has the built-in skills, and the budget.
type ListingKey = (Option<Arc<BTreeSet<SkillName>>>, bool, usize);

/// The state that a space's latest snapshot had.
struct KeptListings {
    version: Option<usize>,
    lists: Vec<ListMark>,
    listings: Arc<Listings>,
}

/// A source. The app's are indexed once for all spaces.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum RackKey {
    App(usize),
    Space(Uuid),
    Resolver,
    BuiltIn,
}

impl Finder {
    pub(crate) fn new(budget: Option<usize>, embedder: Option<Arc<dyn Embedder>>) -> Self {
        Self {
            budget,
            embedding: embedder.map(Embedding::new),
            listings: Mutex::default(),
            racks: Mutex::default(),
            tasks: TaskTracker::new(),
            stopped: CancellationToken::new(),
        }
    }

    /// The listings for a snapshot of these lists. The space's version counts too, as a pin changes no list.
    pub(crate) fn listings_of(&self, space: Option<(Uuid, usize)>, lists: &[SkillList]) -> Arc<Listings> {
        let ((space_id, version), mut kept) = (space.unzip(), self.listings.lock());
        let is_current = |kept: &&KeptListings| {
            kept.version == version && kept.lists.iter().zip(lists).all(|(mark, list)| mark.is(list))
        };
        if let Some(current) = kept.get(&space_id).filter(is_current) {
            return Arc::clone(&current.listings);
        }
        let (lists, listings) = (lists.iter().map(ListMark::of).collect(), Arc::default());
        keep(&mut kept, space_id, KeptListings { version, lists, listings: Arc::clone(&listings) });
        listings
    }

    /// Runs `work` to its end or the catalog's, even if whoever asked for it goes away.
    fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<Option<T>> {
        self.tasks.spawn(self.stopped.clone().run_until_cancelled_owned(work))
    }
}

impl Snapshot {
    /// The guide and the list, within the budget.
    pub async fn listing(&self) -> Result<Arc<Listing>, StoreError> {
        // At about four characters a token, a sixteenth of the context.
        let default = || (self.context / 4).clamp(SMALLEST_DEFAULT_BUDGET, DEFAULT_BUDGET);
        let budget = self.finder.budget.unwrap_or_else(default);
        let cell = Arc::clone(
            self.listings.0.lock().entry((self.only.clone(), self.has_built_in, budget)).or_default(),
        );
        let make = || async {
            Ok(Arc::new(match Listing::full(&self.entries(), budget) {
                Some(listing) => listing,
                None => self.fitted_listing(budget).await?,
            }))
        };
        cell.get_or_try_init(make).await.cloned()
    }

    async fn fitted_listing(&self, budget: usize) -> Result<Listing, StoreError> {
        let (pins, snapshot) = (self.pins().await?, self.clone());
        Ok(unblocked(move || {
            let entries = snapshot.entries();
            let is_kept = |e: &&&Arc<Entry>| {
                matches!(e.source(), Source::Declared | Source::BuiltIn)
                    || !pins.is_empty() && pins.contains(&e.id())
            };
            let kept = entries.iter().filter(is_kept).map(|entry| entry.name.clone()).collect();
            Listing::fitted(&entries, kept, budget)
        })
        .await)
    }

    /// The ids of the skills that are pinned in its space.
    pub async fn pins(&self) -> Result<HashSet<SkillId>, StoreError> {
        let Some((space_id, _)) = self.space else { return Ok(HashSet::new()) };
        Ok(self.store.pins(space_id).await?.into_iter().collect())
    }

    /// Counts one use of a skill in its space. It is sent at once, and needn't be awaited; a failure is logged.
    pub fn count_use(&self, entry: &Entry) -> impl Future<Output = ()> + use<> {
        let (store, space, id) = (self.store.clone(), self.space.filter(|_| self.counts_uses), entry.id());
        let counting = self.finder.tasks.spawn(async move {
            if let Some((space_id, _)) = space
                && let Err(error) = store.count_use(space_id, &id).await
            {
                tracing::warn!("a use of the skill {id} wasn't counted: {error}");
            }
        });
        async { drop(counting.await) }
    }

    /// The index of each of its lists, in their order.
    fn racks(&self) -> Vec<Arc<Rack>> {
        let mut racks = self.finder.racks.lock();
        let mut rack = |position| {
            let key = match self.space {
                _ if self.has_built_in && position + 1 == self.lists.len() => RackKey::BuiltIn,
                _ if position < self.app_lists => RackKey::App(position),
                Some((space_id, _)) if position == self.app_lists => RackKey::Space(space_id),
                _ => RackKey::Resolver,
            };
            if let Some(rack) = racks.get(&key) {
                return Arc::clone(rack);
            }
            let spaces = racks.keys().copied().filter(|key| matches!(key, RackKey::Space(_)));
            if let Some(any) = spaces.clone().next().filter(|_| spaces.count() >= KEPT) {
                racks.remove(&any);
            }
            Arc::clone(racks.entry(key).or_default())
        };
        (0..self.lists.len()).map(&mut rack).collect()
    }
}

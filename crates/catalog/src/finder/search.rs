//! The one search behind suggestions, `find_skills` and every front end.

use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use knowhow_chat::one_line;
use knowhow_search::{Among, Hit, Query, SUGGESTIONS, likeness, rank, suggestions, threshold};
use knowhow_skill::SkillName;
use knowhow_store::StoreError;
use tokio::task::JoinHandle;

use super::rack::Rack;
use crate::{Entry, Snapshot, unblocked};

const KEYWORD_BYTES: usize = 8_000;
/// About what a small model reads of a text.
const MEANING_BYTES: usize = 1_000;
/// So many skills are indexed in a moment. With more, a turn goes on with those that are ready by then.
const QUICKLY_INDEXED: usize = 5_000;
const MOMENT: Duration = Duration::from_secs(1);

/// Whom skills are found for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// Those that a model may read.
    Model,
    /// Those that a user may name.
    User,
    All,
}

impl Audience {
    fn admits(self, entry: &Entry) -> bool {
        match self {
            Self::Model => entry.invocation.by_model,
            Self::User => entry.invocation.by_user,
            Self::All => true,
        }
    }
}

/// How long a search may take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    /// It ranks with what is there. Past the budget, embedding starts in the background.
    Brief,
    /// It waits until every skill is embedded, whatever the library's size.
    Endless,
}

/// A skill that a search found.
#[derive(Debug, Clone)]
pub struct Match {
    pub entry: Arc<Entry>,
    pub hit: Hit,
}

/// A search's answer.
#[derive(Debug, Clone)]
pub struct Ranked {
    /// The best first.
    pub matches: Vec<Match>,
    /// How many of the first would be suggested.
    pub suggested: usize,
    /// What the best must score for any to be.
    pub threshold: f32,
    /// Whether the request had a vector.
    pub used_meaning: bool,
}

/// How far the skills of a snapshot's sources are embedded.
#[derive(Debug, Clone)]
pub struct Progress {
    pub skills: usize,
    pub embedded: usize,
    pub has_embedder: bool,
    /// Whether anything has called for embeddings.
    pub is_wanted: bool,
    /// What the embedder says that it is busy with.
    pub busy: Option<String>,
    pub failure: Option<String>,
}

impl Snapshot {
    /// At least the `most` skills that fit `request` best.
    pub async fn search(
        &self,
        request: &str,
        audience: Audience,
        most: usize,
        patience: Patience,
    ) -> Result<Ranked, StoreError> {
        let request = one_line(&gist(request, KEYWORD_BYTES), usize::MAX);
        let (racks, listing) = (self.racks(), self.listing().await?);
        let skills: usize = self.lists.iter().map(|list| list.entries.len()).sum();
        let waits = patience == Patience::Endless;
        let embeds = waits || listing.is_over_budget();
        let for_index = if waits || skills <= QUICKLY_INDEXED { Duration::MAX } else { MOMENT };
        let _ = tokio::time::timeout(for_index, join(self.index(&racks, embeds))).await;
        let mut vector = None;
        if let Some(embedding) = &self.finder.embedding {
            if waits {
                embedding.forgive();
                join(racks.iter().map(|rack| self.embed(Arc::clone(rack))).collect()).await;
            }
            // While the model is busy with most of the library, it is slow to answer and of little use.
            let unembedded: usize = racks.iter().map(|rack| rack.unembedded.lock().len()).sum();
            if embeds && !request.is_empty() && unembedded <= skills / 2 {
                let patience = if waits { Duration::MAX } else { MOMENT };
                vector = embedding.of_request(gist(&request, MEANING_BYTES), patience).await;
            }
        }
        let snapshot = self.clone();
        Ok(unblocked(move || {
            let used_meaning = vector.is_some();
            let hits = snapshot.rank(&racks, &Query::new(&request, vector), audience, most.max(SUGGESTIONS));
            let suggested = suggestions(&hits, listing.skills).len();
            let found = |hit: Hit| Some(Match { entry: Arc::clone(snapshot.entry(&hit.name)?), hit });
            let matches = hits.into_iter().filter_map(found).collect();
            Ranked { matches, suggested, threshold: threshold(listing.skills), used_meaning }
        })
        .await)
    }

    /// The first skills whose names start with `typed`, and then those whose names contain it.
    pub fn named_like(&self, typed: &str, audience: Audience, most: usize) -> Vec<&Arc<Entry>> {
        let (typed, mut found) = (typed.to_ascii_lowercase(), Vec::new());
        for (position, list) in self.lists.iter().enumerate() {
            let is_there = |entry: &&Arc<Entry>| self.admits(position, &entry.name, audience);
            let from = list.entries.range::<str, _>((Bound::Included(&*typed), Bound::Unbounded));
            let starting = from.map(|(_, entry)| entry).take_while(|entry| entry.name.starts_with(&typed));
            let mut entries: Vec<_> = starting.filter(is_there).take(most).collect();
            let is_inside =
                |e: &&Arc<Entry>| !e.name.starts_with(&typed) && e.name.to_ascii_lowercase().contains(&typed);
            entries
                .extend(list.entries.values().filter(is_inside).filter(is_there).take(most - entries.len()));
            found.extend(entries);
        }
        found.sort_by_key(|entry| (!entry.name.starts_with(&typed), entry.name.clone()));
        found.truncate(most);
        found
    }

    /// Ranks by the words of names and descriptions alone, for someone who may not read more of a skill. The index
    /// won't do: it has the words of instructions, and its scores depend on skills that they can't see.
    pub async fn search_listed(&self, request: &str, audience: Audience, most: usize) -> Ranked {
        let (snapshot, request) = (self.clone(), gist(request, KEYWORD_BYTES));
        unblocked(move || {
            let mut shared = likeness(&request);
            let found = |entry: &Arc<Entry>| {
                let score = shared(&format!("{} {}", entry.name, entry.description));
                let hit = || Hit { name: entry.name.clone(), score, keywords: score, meaning: None };
                (score > 0.0).then(|| Match { entry: Arc::clone(entry), hit: hit() })
            };
            let admitted = snapshot.entries().into_iter().filter(|entry| audience.admits(entry));
            let mut matches: Vec<_> = admitted.filter_map(found).collect();
            matches.sort_by(|a, b| b.hit.score.total_cmp(&a.hit.score));
            matches.truncate(most);
            Ranked { matches, suggested: 0, threshold: f32::INFINITY, used_meaning: false }
        })
        .await
    }

    /// Starts to index and embed its skills in the background, if they are over the budget.
    pub async fn prepare(&self) -> Result<bool, StoreError> {
        let is_over_budget = self.listing().await?.is_over_budget();
        if is_over_budget {
            self.index(&self.racks(), true);
        }
        Ok(is_over_budget)
    }

    /// It also does what [`prepare`](Self::prepare) does.
    pub async fn progress(&self) -> Result<Progress, StoreError> {
        let (mut is_wanted, embedding) = (self.prepare().await?, self.finder.embedding.as_ref());
        let (mut skills, mut embedded) = (0, 0);
        for (rack, list) in self.racks().iter().zip(&self.lists) {
            is_wanted |= rack.embedding.try_lock().is_err();
            skills += list.entries.len();
            if embedding.is_some_and(super::Embedding::is_loaded) && rack.has(list, self.taken) {
                embedded += list.entries.len().saturating_sub(rack.unembedded.lock().len());
            }
        }
        Ok(Progress {
            skills,
            embedded,
            has_embedder: embedding.is_some(),
            is_wanted,
            busy: embedding.and_then(|embedding| embedding.embedder.progress()),
            failure: embedding.and_then(super::Embedding::failure),
        })
    }

    /// Brings the racks up to date. The tasks end when the keywords are, and leave embedding running.
    fn index(&self, racks: &[Arc<Rack>], embeds: bool) -> Vec<JoinHandle<Option<()>>> {
        let mut tasks = Vec::new();
        for (rack, list) in racks.iter().zip(&self.lists) {
            if rack.has(list, self.taken) {
                self.embed_if_idle(rack, embeds);
                continue;
            }
            let (snapshot, rack, list) = (self.clone(), Arc::clone(rack), list.clone());
            tasks.push(self.finder.spawn(async move {
                Arc::clone(&rack).follow(list, snapshot.taken, snapshot.store.clone()).await;
                snapshot.embed_if_idle(&rack, embeds);
            }));
        }
        tasks
    }

    fn embed_if_idle(&self, rack: &Arc<Rack>, embeds: bool) {
        let is_ready = self.finder.embedding.as_ref().is_some_and(|embedding| !embedding.is_resting());
        if embeds && is_ready && rack.embedding.try_lock().is_ok() && !rack.unembedded.lock().is_empty() {
            self.embed(Arc::clone(rack));
        }
    }

    fn embed(&self, rack: Arc<Rack>) -> JoinHandle<Option<()>> {
        let (finder, store) = (Arc::clone(&self.finder), self.store.clone());
        self.finder.spawn(async move {
            let _alone = rack.embedding.lock().await;
            if let Some(embedding) = &finder.embedding {
                embedding.fill(&rack, &store).await;
            }
        })
    }

    /// An index may be ahead of the snapshot or behind it, so only the snapshot says which skills there are.
    fn rank(&self, racks: &[Arc<Rack>], query: &Query, audience: Audience, most: usize) -> Vec<Hit> {
        let guards: Vec<_> = racks.iter().map(|rack| rack.index.read()).collect();
        let indexes: Vec<_> = guards.iter().map(|index| &**index).collect();
        let admits = |position, name: &SkillName| self.admits(position, name, audience);
        rank(&indexes, query, &Among { only: self.only.as_deref(), admits: &admits }, most)
    }

    fn admits(&self, position: usize, name: &SkillName, audience: Audience) -> bool {
        self.lists[position].entries.get(name).is_some_and(|entry| audience.admits(entry))
            && self.may_have(name)
            && !self.lists[..position].iter().any(|list| list.entries.contains_key(name))
    }
}

/// The start and the end of a long request. What is asked for comes before what was pasted, or after it.
fn gist(request: &str, bytes: usize) -> String {
    if request.len() <= bytes {
        return request.to_owned();
    }
    let end = request.ceil_char_boundary(request.len() - bytes * 3 / 10);
    format!("{} {}", &request[..request.floor_char_boundary(bytes * 7 / 10)], &request[end..])
}

async fn join(tasks: Vec<JoinHandle<Option<()>>>) {
    for task in tasks {
        let _ = task.await;
    }
}

//! Skills from folders, read again when they change.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use knowhow_skill::{Found, Problem, RootError, SkillName, mark_shadowed, scan};
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Mutex;

use crate::{Entry, SkillList, SkillResolver, Unused};

/// Network and container mounts send no events, so a scan is never trusted for longer than this…
const TRUST: Duration = Duration::from_secs(5);
/// …or than this many times what it took, if that is longer.
const TRUST_PER_SCAN: u32 = 200;

/// Serves `<root>/<name>/SKILL.md` from roots in order, with the files beside it. Edits show up at once.
pub struct DirSkillResolver {
    state: Arc<Mutex<State>>,
}

struct State {
    roots: Vec<PathBuf>,
    list: SkillList,
    /// `None` when the roots are read only once.
    watch: Option<Watch>,
}

struct Watch {
    changed: Arc<AtomicBool>,
    trusted_until: Instant,
    watcher: Option<RecommendedWatcher>,
}

impl DirSkillResolver {
    /// Reads the roots now, and fails if one can't be read.
    pub fn new(roots: impl IntoIterator<Item = impl Into<PathBuf>>) -> Result<Self, RootError> {
        Self::open(roots.into_iter().map(Into::into).collect(), true)
    }

    pub(crate) fn open(roots: Vec<PathBuf>, watch: bool) -> Result<Self, RootError> {
        let mut state = State { roots, list: SkillList::default(), watch: None };
        match state.scan(watch).into_iter().next() {
            Some(error) => Err(error),
            None => Ok(Self { state: Arc::new(Mutex::new(state)) }),
        }
    }
}

#[async_trait::async_trait]
impl SkillResolver for DirSkillResolver {
    async fn resolve(&self, name: &SkillName) -> Option<String> {
        Some(self.list().await.entries.get(name)?.held()?.instructions.to_string())
    }

    async fn list(&self) -> SkillList {
        let mut state = Arc::clone(&self.state).lock_owned().await;
        let before = state.list.clone();
        if !state.watch.as_ref().is_some_and(Watch::is_stale) {
            return before;
        }
        let rescan = move || {
            let reported: HashSet<_> = state.list.unused.iter().map(Unused::to_string).collect();
            state.scan(true);
            for unused in
                state.list.unused.iter().map(Unused::to_string).filter(|unused| !reported.contains(unused))
            {
                tracing::warn!("{unused}");
            }
            state.list.clone()
        };
        tokio::task::spawn_blocking(rescan).await.unwrap_or(before)
    }
}

impl State {
    /// A root that can't be read adds no skills, and is reported among the unused.
    fn scan(&mut self, watched: bool) -> Vec<RootError> {
        let started = Instant::now();
        self.watch = None;
        let mut watch = watched.then(Watch::new);
        let (mut found, mut errors, mut unused) = (Vec::new(), Vec::new(), Vec::new());
        let mut scanned = Vec::new();
        for root in &self.roots {
            let real = root.canonicalize().unwrap_or_else(|_| root.clone());
            if scanned.contains(&real) {
                continue;
            }
            scanned.push(real);
            match scan(root, |folder| watch.iter_mut().for_each(|watch| watch.add(folder))) {
                Ok(skills) => found.extend(skills),
                Err(error) => {
                    let name = SkillName::derive(&root.to_string_lossy());
                    unused.push(Unused {
                        name,
                        path: Some(root.clone()),
                        problem: Problem::error("unreadable", &error),
                    });
                    errors.push(error);
                }
            }
        }
        self.list = to_list(found, unused);
        self.watch = watch.map(|watch| Watch {
            trusted_until: Instant::now() + TRUST.max(started.elapsed() * TRUST_PER_SCAN),
            ..watch
        });
        errors
    }
}

fn to_list(mut found: Vec<Found>, mut unused: Vec<Unused>) -> SkillList {
    mark_shadowed(&mut found);
    let mut entries = Vec::new();
    for Found { path, name, skill, mut problems } in found {
        match skill.filter(|_| problems.last().is_none_or(|problem| problem.code != "shadowed")) {
            Some(skill) => entries.push(Entry::from_folder(name, path, skill, problems)),
            None => unused.extend(problems.pop().map(|problem| Unused { name, path: Some(path), problem })),
        }
    }
    SkillList::new(entries, unused)
}

impl Watch {
    fn new() -> Self {
        let changed = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&changed);
        // The default mask reports opens, so a scan would trigger the next.
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let watcher = RecommendedWatcher::new(move |_| flag.store(true, Ordering::Relaxed), config);
        Self { changed, trusted_until: Instant::now(), watcher: watcher.ok() }
    }

    /// Each folder is watched alone: a recursive watch would enter `node_modules`, and follow any link.
    fn add(&mut self, folder: &Path) {
        if let Some(Err(error)) = self.watcher.as_mut().map(|w| w.watch(folder, RecursiveMode::NonRecursive))
        {
            tracing::debug!("{} is polled, not watched: {error}", folder.display());
        }
    }

    fn is_stale(&self) -> bool {
        self.changed.load(Ordering::Relaxed) || Instant::now() > self.trusted_until
    }
}

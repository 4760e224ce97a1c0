//! Skills from folders, read again when they change.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use knowhow_skill::{Found, Problem, RootError, SkillName, Visit, mark_shadowed, scan};
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Mutex;

use crate::links::Links;
use crate::{Entry, SkillList, SkillResolver, Unused};

/// Network and container mounts send no events, so a scan is never trusted for longer than this…
const TRUST: Duration = Duration::from_secs(5);
/// …or than this many times what it took, if that is longer.
const TRUST_PER_SCAN: u32 = 200;
/// With more changed paths than this, the roots are read again whole.
const TRACKED_PATHS: usize = 64;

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

/// The paths that have changed since the last look, or `None` if any may have.
type Changed = parking_lot::Mutex<Option<HashSet<PathBuf>>>;

struct Watch {
    changed: Arc<Changed>,
    trusted_until: Instant,
    watcher: Option<RecommendedWatcher>,
    links: Links,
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
            if let Some(list) = state.with_edits() {
                state.list = list.clone();
                return list;
            }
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
    /// The list with only the edited skills read again, unless anything else may have changed.
    fn with_edits(&mut self) -> Option<SkillList> {
        let watch = self.watch.as_mut().filter(|watch| !watch.needs_scan())?;
        let paths = watch.changed.lock().replace(HashSet::new())?;
        let mut texts = HashSet::new();
        for path in paths {
            let folder = path.parent().filter(|_| !path.ends_with(".git"))?;
            let entry = self.list.entries.get(folder.file_name()?.to_str()?)?;
            if std::path::absolute(entry.path.as_ref()?.parent()?).ok()? != folder {
                return None;
            }
            texts.insert(&entry.held()?.instructions);
        }
        let mut entries = BTreeMap::clone(&self.list.entries);
        // A link may give one file to several skills, and its change is reported for only one of them.
        let is_edited = |e: &&Arc<Entry>| {
            e.held().is_some_and(|held| texts.iter().any(|text| **text == held.instructions))
        };
        for entry in self.list.entries.values().filter(is_edited) {
            let folder = entry.path.as_ref()?.parent()?;
            if folder.join(".git").exists() || self.roots.iter().any(|root| root == folder) {
                return None;
            }
            let Found { path, name, skill, problems } =
                scan(entry.path.as_ref()?, |visit| watch.add(visit)).ok()?.pop()?;
            entries.insert(name.clone(), Arc::new(Entry::from_folder(name, path, skill?, problems)));
        }
        Some(SkillList { entries: Arc::new(entries), ..self.list.clone() })
    }

    /// A root that can't be read adds no skills, and is reported among the unused.
    fn scan(&mut self, watched: bool) -> Vec<RootError> {
        let started = Instant::now();
        self.watch = None;
        let mut watch = watched.then(Watch::new);
        let (mut found, mut errors, mut unused) = (Vec::new(), Vec::new(), Vec::new());
        let mut scanned = Vec::new();
        for root in &self.roots {
            if let Some(watch) = &mut watch {
                watch.links.add_root(root);
            }
            let real = root.canonicalize().unwrap_or_else(|_| root.clone());
            if scanned.contains(&real) {
                continue;
            }
            scanned.push(real);
            match scan(root, |visit| watch.iter_mut().for_each(|watch| watch.add(visit))) {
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
        let changed = Arc::new(Changed::new(Some(HashSet::new())));
        let shared = Arc::clone(&changed);
        let note = move |event: notify::Result<notify::Event>| {
            let paths = event
                .ok()
                .filter(|event| !event.need_rescan() && !event.paths.is_empty())
                .map(|event| event.paths);
            match (&mut *shared.lock(), paths) {
                (Some(known), Some(paths)) if known.len() < TRACKED_PATHS => known.extend(paths),
                (known, _) => *known = None,
            }
        };
        // The default mask reports opens, so a scan would trigger the next.
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let watcher = RecommendedWatcher::new(note, config);
        Self { changed, trusted_until: Instant::now(), watcher: watcher.ok(), links: Links::default() }
    }

    fn add(&mut self, visit: Visit) {
        match visit {
            Visit::Folder(folder) => self.add_folder(folder),
            Visit::Link(link) => self.links.add(link),
        }
    }

    /// Each folder is watched alone: a recursive watch would enter `node_modules`, and follow any link.
    fn add_folder(&mut self, folder: &Path) {
        if let Some(Err(error)) = self.watcher.as_mut().map(|w| w.watch(folder, RecursiveMode::NonRecursive))
        {
            tracing::debug!("{} is polled, not watched: {error}", folder.display());
        }
    }

    fn is_stale(&self) -> bool {
        self.changed.lock().as_ref().is_none_or(|paths| !paths.is_empty()) || self.needs_scan()
    }

    /// Whether something may have changed that no event tells of.
    fn needs_scan(&self) -> bool {
        Instant::now() > self.trusted_until || self.links.have_changed()
    }
}

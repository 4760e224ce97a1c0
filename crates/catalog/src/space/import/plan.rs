//! Plans what an upload does to a space, and carries the plan out in one transaction.

use std::collections::{HashMap, HashSet};

use knowhow_skill::{Candidate, Skill, SkillName, limits, unpack};
use knowhow_store::{SkillFilter, SkillRow, SkillWrite};
use sha2::{Digest, Sha256};

use super::{ImportItem, ImportOptions, ImportOutcome, ImportReport, OnConflict, Origin};
use crate::space::content::{Content, digest};
use crate::{Action, ActionError, Editor, Snapshot, diff, unblocked};

const SOURCE_BYTES: usize = 2048;

/// A candidate that loads.
#[derive(Clone)]
struct Incoming {
    skill: Skill,
    content: Content,
}

/// The skill that a candidate became in an earlier import.
type Twin<'a> = (&'a SkillRow, Origin);

struct Plan<'a> {
    editor: &'a Editor<'a>,
    options: &'a ImportOptions,
    app: Snapshot,
    existing: &'a HashMap<String, SkillRow>,
    /// Every name in the upload, which a rename must not take.
    wanted: HashSet<String>,
    claimed: HashSet<String>,
    /// The next number to try for each renamed name.
    numbers: HashMap<String, usize>,
    writes: Vec<SkillWrite>,
}

impl Editor<'_> {
    /// Imports a zip, a tar.gz or a lone `SKILL.md`.
    pub async fn import(
        &self,
        upload: Vec<u8>,
        options: &ImportOptions,
    ) -> Result<ImportReport, ActionError> {
        if options.source.as_ref().is_some_and(|source| source.len() > SOURCE_BYTES)
            || options.sync && options.source.is_none()
        {
            return Err(ActionError::Input("A source has at most 2,048 bytes, and a sync needs one.".into()));
        }
        let (name, preview) = (options.name.clone(), options.preview);
        let read = move || {
            unpack(&upload, name.as_deref())
                .map(|all| all.into_iter().map(|one| prepare(one, preview)).collect::<Vec<_>>())
        };
        let candidates = unblocked(read).await?;
        if candidates.is_empty() {
            return Err(ActionError::Input("The source holds no SKILL.md.".into()));
        }
        let rows = self.catalog.store.skills(self.space_id, SkillFilter::default(), usize::MAX).await?;
        let existing = rows.into_iter().map(|row| (row.revision.name.clone(), row)).collect();
        let mut plan = Plan {
            editor: self,
            options,
            app: self.catalog.app().await,
            existing: &existing,
            wanted: candidates.iter().map(|(item, _)| item.name.clone()).collect(),
            claimed: HashSet::new(),
            numbers: HashMap::new(),
            writes: Vec::new(),
        };
        let items = plan.items(candidates).await?;
        let mut hasher = Sha256::new();
        for SkillWrite { row: SkillRow { revision, .. }, .. } in &plan.writes {
            hasher.update(format!("{} {} {}\n", revision.name, revision.number, digest(revision)));
        }
        let planned = hex::encode(hasher.finalize());
        if options.plan.as_ref().is_some_and(|previewed| *previewed != planned) {
            return Err(ActionError::Stale);
        }
        if !options.preview && !plan.writes.is_empty() {
            self.catalog.store.write_skills(self.space_id, plan.writes, limits::SKILLS).await?;
        }
        Ok(ImportReport { items, plan: planned })
    }
}

fn prepare(candidate: Candidate, preview: bool) -> (ImportItem, Option<Incoming>) {
    let incoming = candidate.skill.clone().map(|skill| Incoming { content: Content::of(&skill), skill });
    let needs = candidate.skill.as_ref().filter(|_| preview).map(Skill::needs).unwrap_or_default();
    (ImportItem { needs, ..candidate.into() }, incoming)
}

impl<'a> Plan<'a> {
    async fn items(
        &mut self,
        candidates: Vec<(ImportItem, Option<Incoming>)>,
    ) -> Result<Vec<ImportItem>, ActionError> {
        let (twins, mut items) = self.earlier_imports(&candidates);
        for ((item, incoming), mut twins) in candidates.into_iter().zip(twins) {
            if !self.options.sync {
                let is_same = |row: &SkillRow| {
                    incoming
                        .as_ref()
                        .is_some_and(|new| digest(&new.content.revision) == digest(&row.revision))
                };
                twins.sort_by_key(|(row, _)| !is_same(row));
                twins.truncate(1);
            }
            let none = twins.is_empty().then_some(None);
            for twin in twins.into_iter().map(Some).chain(none) {
                items.extend(self.item(item.clone(), incoming.clone(), twin).await?);
            }
        }
        Ok(items)
    }

    async fn item(
        &mut self,
        mut item: ImportItem,
        incoming: Option<Incoming>,
        twin: Option<Twin<'a>>,
    ) -> Result<Option<ImportItem>, ActionError> {
        if let Some((row, _)) = &twin {
            item.name.clone_from(&row.revision.name);
        }
        if self.options.only.as_ref().is_some_and(|only| *only != item.name) {
            return Ok(None);
        }
        match (incoming, twin) {
            (_, None) if self.options.sync => {
                item.skip("It wasn't imported from this source, so a sync leaves it out.");
            }
            (Some(incoming), Some((row, origin))) if self.options.sync => {
                self.sync(&mut item, incoming, row, &origin).await?;
            }
            (Some(incoming), twin) => self.add(&mut item, incoming, twin.map(|(row, _)| row)).await?,
            (None, _) => {}
        }
        Ok(Some(item))
    }

    /// Each candidate's twins; and, in a sync, an item for each skill that the source no longer has.
    fn earlier_imports(
        &mut self,
        candidates: &[(ImportItem, Option<Incoming>)],
    ) -> (Vec<Vec<Twin<'a>>>, Vec<ImportItem>) {
        let from_here = |row| {
            Some((
                row,
                Origin::of(row).filter(|origin| Some(&origin.source) == self.options.source.as_ref())?,
            ))
        };
        let mut left: Vec<_> = self.existing.values().filter_map(from_here).collect();
        left.sort_by_key(|(row, _)| &row.revision.name);
        let mut twins = vec![Vec::new(); candidates.len()];
        // A skill may move or be renamed upstream, but not both at once.
        for (by_path, by_name) in [(true, true), (false, true), (true, false)] {
            let key =
                |path: &str, name: &str| (by_path.then(|| path.to_owned()), by_name.then(|| name.to_owned()));
            let free = candidates.iter().enumerate().rev().filter(|(at, _)| twins[*at].is_empty());
            let free: HashMap<_, _> = free.map(|(at, (item, _))| (key(&item.path, &item.name), at)).collect();
            left.retain(|twin| {
                let at = free.get(&key(&twin.1.path, &twin.1.name));
                at.map(|at| twins[*at].push(twin.clone())).is_none()
            });
        }
        self.claimed.extend(twins.iter().flatten().map(|(row, _)| row.revision.name.clone()));
        left.retain(|(row, _)| {
            self.options.sync && self.options.only.as_ref().is_none_or(|only| *only == row.revision.name)
        });
        let gone = |(row, origin): (&SkillRow, Origin)| {
            let mut item = ImportItem::from(Candidate {
                path: origin.path,
                name: row.revision.name.clone(),
                skill: None,
                problems: Vec::new(),
            });
            item.skip("The source no longer has it. It stays in the space.");
            item
        };
        (twins, left.into_iter().map(gone).collect())
    }

    async fn sync(
        &mut self,
        item: &mut ImportItem,
        incoming: Incoming,
        row: &SkillRow,
        origin: &Origin,
    ) -> Result<(), ActionError> {
        let (ours, theirs) = (digest(&row.revision), digest(&incoming.content.revision));
        let replaces = self.options.on_conflict == OnConflict::Replace;
        if ours == theirs || theirs == origin.digest && !replaces {
            item.outcome = ImportOutcome::Unchanged;
            // So that the next change upstream isn't taken for a clash with a local edit.
            if ours == theirs && theirs != origin.digest {
                self.write(item, incoming, Some(row));
            }
            return Ok(());
        }
        self.show_diff(item, row, &incoming).await?;
        if ours == origin.digest || replaces {
            item.outcome = ImportOutcome::Changed;
            self.write(item, incoming, Some(row));
        } else {
            item.skip("It has changed both here and in the source. Replace it to drop the edit made here.");
        }
        Ok(())
    }

    async fn add(
        &mut self,
        item: &mut ImportItem,
        incoming: Incoming,
        twin: Option<&SkillRow>,
    ) -> Result<(), ActionError> {
        let is_repeat = twin.is_none() && !self.claimed.insert(item.name.clone());
        let holder = twin.or(self.existing.get(&item.name)).filter(|_| !is_repeat);
        let conflict = match holder {
            Some(row) if digest(&row.revision) == digest(&incoming.content.revision) => {
                item.outcome = ImportOutcome::Unchanged;
                // The text is the same, but from now on it follows this source.
                if twin.is_none()
                    && self.options.source.is_some()
                    && self.options.on_conflict == OnConflict::Replace
                {
                    self.write(item, incoming, Some(row));
                }
                return Ok(());
            }
            Some(row) if self.options.on_conflict == OnConflict::Replace => {
                item.outcome = ImportOutcome::Changed;
                self.show_diff(item, row, &incoming).await?;
                self.write(item, incoming, Some(row));
                return Ok(());
            }
            Some(_) => Some("This space has a different skill with this name."),
            None if self.app.holds(&item.name) => Some("The app has a skill with this name."),
            None => is_repeat.then_some("An earlier skill in the source has this name."),
        };
        match conflict {
            Some(conflict) if self.options.on_conflict != OnConflict::Rename => item.skip(conflict),
            _ => {
                if let Some(conflict) = conflict {
                    item.reason = Some(format!("It was {}. {conflict}", item.name));
                    item.name = self.free_name(&incoming.skill.name);
                }
                item.outcome = ImportOutcome::Added;
                self.write(item, incoming, None);
            }
        }
        Ok(())
    }

    fn free_name(&mut self, name: &SkillName) -> String {
        let number = self.numbers.entry(name.to_string()).or_insert(1);
        loop {
            *number += 1;
            let stem = name[..name.len().min(63 - number.to_string().len())].trim_end_matches('-');
            let name = format!("{stem}-{number}");
            if !self.existing.contains_key(&name)
                && !self.app.holds(&name)
                && self.wanted.insert(name.clone())
            {
                return name;
            }
        }
    }

    async fn show_diff(
        &self,
        item: &mut ImportItem,
        row: &SkillRow,
        incoming: &Incoming,
    ) -> Result<(), ActionError> {
        if self.options.preview {
            let old = self.editor.catalog.whole(row).await?;
            let mut new = incoming.skill.clone();
            new.name = old.name.clone();
            item.diff = Some(unblocked(move || diff(Some(&old), Some(&new))).await);
        }
        Ok(())
    }

    fn write(
        &mut self,
        item: &ImportItem,
        Incoming { skill, mut content }: Incoming,
        replaced: Option<&SkillRow>,
    ) {
        let origin = self.options.source.clone().map(|source| Origin {
            source,
            path: item.path.clone(),
            name: skill.name.to_string(),
            digest: digest(&content.revision),
            user: self.editor.author.to_owned(),
        });
        content.revision.name.clone_from(&item.name);
        content.revision.enabled = replaced.is_none_or(|row| row.revision.enabled);
        let mut write = self.editor.next(replaced, Action::Import, content).write;
        write.row.origin =
            origin.map(|origin| serde_json::to_string(&origin).expect("an origin is plain data"));
        self.writes.push(write);
    }
}

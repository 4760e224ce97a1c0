use std::collections::BTreeMap;
use std::sync::Arc;

use knowhow_catalog::{Entry, OPENED_AT_ONCE, Snapshot};
use knowhow_skill::SkillName;

use crate::skills::no_such_skill;
use crate::{Caller, Code, Package, PackageInfo, Page, PageRequest, Result, Role, WayIn};

type Listed = (SkillName, Arc<Entry>);

/// The skills that a space's agents have at one moment, for someone who may read them all.
pub struct Library {
    pub(super) skills: Snapshot,
}

impl Caller {
    /// The library of `space`, or else of the caller's own. For the space's members.
    pub async fn library(&self, space: Option<&str>) -> Result<Library> {
        let space = self.space_or_own(space, Role::Member).await?;
        // The built-in skills are written for our sandbox, and other agents have their own.
        Ok(Library { skills: self.snapshot_without_built_in(&space, None).await? })
    }
}

impl Library {
    /// The skill that other agents know by `name`.
    pub async fn package(&self, name: &str) -> Result<Package> {
        let missing = || no_such_skill(name);
        let name = name.parse().ok().filter(SkillName::is_conventional).ok_or_else(missing)?;
        let mut found = self.skills.find(&name).await?;
        if found.is_none()
            && let Some(entry) = self.renamed().get(&name)
        {
            found = self.skills.find(&entry.name).await?;
        }
        Ok(Package::new(name, found.ok_or_else(missing)?).await)
    }

    /// The skills by name, with a digest of each file.
    pub async fn packages(&self, page: &PageRequest) -> Result<Page<PackageInfo>> {
        let entries: Page<Listed> =
            page.page(self.entries(page.after(), page.rows(), |_| true), |(name, _)| name.to_string());
        let mut items = Vec::new();
        for some in entries.items.chunks(OPENED_AT_ONCE) {
            for package in self.open(some).await? {
                // Left out, it would be removed by the next pull.
                let named = |error: crate::Error| crate::Error {
                    message: format!("Skill {}: {error}", package.name()),
                    ..error
                };
                items.push(package.info().await.map_err(named)?);
            }
        }
        Ok(Page { items, next: entries.next })
    }

    /// By the name of their packages, the first `most` that come after `after` and that `keep` says yes to.
    pub fn entries(
        &self,
        after: &str,
        most: usize,
        keep: fn(&Entry) -> bool,
    ) -> Vec<(SkillName, Arc<Entry>)> {
        let plain =
            self.skills.entries_after(after).filter(|entry| entry.name.is_conventional() && keep(entry));
        let mut kept = self.renamed();
        kept.retain(|name, entry| **name > *after && keep(entry));
        kept.extend(plain.take(most).map(|entry| (entry.name.clone(), entry)));
        kept.into_iter().take(most).map(|(name, entry)| (name, Arc::clone(entry))).collect()
    }

    /// What `describe` says of each of `entries` that `way` can carry. One with a file that can't be read is logged.
    pub async fn describe<T, F: Future<Output = Result<T>>>(
        &self,
        entries: Vec<(SkillName, Arc<Entry>)>,
        way: WayIn,
        describe: impl Fn(Package) -> F,
    ) -> Result<Vec<T>> {
        let mut described = Vec::new();
        for some in entries.chunks(OPENED_AT_ONCE) {
            let mut packages = self.open(some).await?;
            packages.retain(|package| package.left_out_of(way).is_none());
            for package in packages {
                let name = package.name().clone();
                match describe(package).await {
                    Ok(description) => described.push(description),
                    Err(error) if error.code == Code::ValidationError => {
                        tracing::warn!("the skill {name} is left out: {error}");
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(described)
    }

    /// Without those that have gone since they were listed.
    async fn open(&self, listed: &[Listed]) -> Result<Vec<Package>> {
        let (names, entries): (Vec<_>, Vec<_>) = listed.iter().cloned().unzip();
        let mut packages = Vec::new();
        for (name, found) in names.into_iter().zip(self.skills.open(&entries).await?) {
            if let Some(found) = found {
                packages.push(Package::new(name, found).await);
            }
        }
        Ok(packages)
    }

    /// Other agents drop a skill whose name isn't conventional, as a folder's may be. It gets the nearest free one.
    fn renamed(&self) -> BTreeMap<SkillName, &Arc<Entry>> {
        let mut renamed = BTreeMap::new();
        for entry in self.skills.oddly_named() {
            let nearest = SkillName::derive(&entry.name);
            let numbered = (2..).map(|number| SkillName::derive(&format!("{nearest:.56}-{number}")));
            let is_free = |name: &SkillName| self.skills.entry(name).is_none() && !renamed.contains_key(name);
            let free = std::iter::once(nearest.clone()).chain(numbered).find(is_free);
            renamed.extend(free.map(|name| (name, entry)));
        }
        renamed
    }
}

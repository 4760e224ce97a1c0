use std::collections::BTreeMap;
use std::sync::Arc;

use knowhow_catalog::{Entry, Snapshot};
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
        Ok(Library { skills: self.snapshot(&space, None).await? })
    }
}

impl Library {
    /// The skill that other agents know by `name`.
    pub async fn package(&self, name: &str) -> Result<Package> {
        let missing = || no_such_skill(name);
        let name = name.parse().ok().filter(SkillName::is_conventional).ok_or_else(missing)?;
        let mut found = self.skills.find(&name).await?;
        if found.is_none()
            && let Some(entry) = self.by_package_name().get(&name)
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
        for listed in entries.items {
            if let Some(package) = self.open(listed).await? {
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
        let kept = self.by_package_name().into_iter().filter(|(name, entry)| **name > *after && keep(entry));
        kept.take(most).map(|(name, entry)| (name, Arc::clone(entry))).collect()
    }

    /// What `describe` says of each of `entries` that `way` can carry. One with a file that can't be read is logged.
    pub async fn describe<T, F: Future<Output = Result<T>>>(
        &self,
        entries: Vec<(SkillName, Arc<Entry>)>,
        way: WayIn,
        describe: impl Fn(Package) -> F,
    ) -> Result<Vec<T>> {
        let mut described = Vec::new();
        for (name, entry) in entries {
            let package = self.open((name.clone(), entry)).await?;
            let Some(package) = package.filter(|package| package.left_out_of(way).is_none()) else {
                continue;
            };
            match describe(package).await {
                Ok(description) => described.push(description),
                Err(error) if error.code == Code::ValidationError => {
                    tracing::warn!("the skill {name} is left out: {error}");
                }
                Err(error) => return Err(error),
            }
        }
        Ok(described)
    }

    /// `None` if it has gone since it was listed.
    async fn open(&self, (name, entry): Listed) -> Result<Option<Package>> {
        let Some(found) = self.skills.find(&entry.name).await? else { return Ok(None) };
        Ok(Some(Package::new(name, found).await))
    }

    /// Other agents drop a skill whose name isn't conventional, as a folder's may be. It gets the nearest free one.
    fn by_package_name(&self) -> BTreeMap<SkillName, &Arc<Entry>> {
        let (plain, odd): (Vec<_>, Vec<_>) =
            self.skills.entries().into_iter().partition(|entry| entry.name.is_conventional());
        let mut named: BTreeMap<_, _> = plain.into_iter().map(|entry| (entry.name.clone(), entry)).collect();
        for entry in odd {
            let nearest = SkillName::derive(&entry.name);
            let numbered = (2..).map(|number| SkillName::derive(&format!("{nearest:.56}-{number}")));
            let free =
                std::iter::once(nearest.clone()).chain(numbered).find(|name| !named.contains_key(name));
            named.extend(free.map(|name| (name, entry)));
        }
        named
    }
}

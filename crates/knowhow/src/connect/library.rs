use std::collections::BTreeMap;
use std::sync::Arc;

use knowhow_catalog::{Entry, Snapshot};
use knowhow_skill::SkillName;

use crate::error::quoted;
use crate::{Caller, Code, Error, Package, PackageInfo, Page, PageRequest, Result, Role};

/// The skills that a space's agents have at one moment, for someone who may read them all.
pub struct Library {
    pub(super) skills: Snapshot,
}

impl Caller {
    /// The library of `space`, or else of the caller's own. For the space's members.
    pub async fn library(&self, space: Option<&str>) -> Result<Library> {
        let space = self.space_or_own(space, Role::Member).await?;
        let skills =
            self.app.catalog.in_space(space.id, self.app.store.version_of_skills(space.id).await?).await?;
        Ok(Library { skills })
    }
}

impl Library {
    /// The skill that other agents know by `name`.
    pub async fn package(&self, name: &str) -> Result<Package> {
        let missing = || Error::new(Code::SkillNotFound, format!("No skill {} here.", quoted(name)));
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
        let names: Page<SkillName> =
            page.page(self.names_after(page.after(), page.rows()), ToString::to_string);
        let mut items = Vec::new();
        for name in &names.items {
            items.push(self.package(name).await?.info().await?);
        }
        Ok(Page { items, next: names.next })
    }

    /// The first `most` of the packages' names that come after `after`.
    pub fn names_after(&self, after: &str, most: usize) -> Vec<SkillName> {
        self.by_package_name().into_keys().skip_while(|name| **name <= *after).take(most).collect()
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

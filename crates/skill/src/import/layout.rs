use std::collections::{HashMap, HashSet};
use std::io::Read;

use super::{ancestors, file_name, names_its_folder, parent};
use crate::archive::{self, Entry, Kind};
use crate::path::{SKILL_MD, is_ignored, is_skill_md};
use crate::rules::FileBudget;
use crate::{ArchiveError, Rule, limits};

/// Which folders of an archive are skills. All limits are checked here, before any content is kept.
pub(super) struct Layout {
    /// The path of each skill's `SKILL.md`, by its folder.
    pub(super) skill_mds: HashMap<String, String>,
    wrapper: String,
    /// Links outside any skill that could have been a skill's folder.
    pub(super) stray_links: Vec<String>,
}

impl Layout {
    pub(super) fn of(bytes: &[u8]) -> Result<Self, ArchiveError> {
        let (mut entries, mut paths) = (Vec::new(), HashSet::new());
        let mut holders = HashSet::from([String::new()]);
        let (mut self_named, mut skill_md_count) = (HashSet::new(), 0);
        archive::walk(bytes, &mut |entry, content| {
            let refuse = |rule| ArchiveError::Entry { entry: entry.path.clone(), rule };
            if let Some(git) =
                [&*entry.path].into_iter().chain(ancestors(&entry.path)).find(|p| file_name(p) == ".git")
            {
                holders.insert(parent(git).to_owned());
            }
            if entry.kind == Kind::Folder || entry.path.split('/').any(is_ignored) {
                return Ok(());
            }
            if !paths.insert(entry.path.clone()) {
                return Err(refuse(Rule::PathTwice(entry.path.clone())));
            }
            // The exact count comes below, as one inside a skill doesn't count. This refuses a flood early.
            skill_md_count += usize::from(is_skill_md(file_name(&entry.path)));
            if skill_md_count > 2 * limits::SKILLS {
                return Err(ArchiveError::TooManySkills);
            }
            if let Some((folder, _)) = entry.path.split_once('/').filter(|(_, name)| is_skill_md(name)) {
                let mut skill_md = Vec::new();
                content.take(limits::SKILL_MD_BYTES as u64).read_to_end(&mut skill_md)?;
                self_named.extend(names_its_folder(&skill_md, folder).then(|| folder.to_owned()));
            }
            entries.push(entry);
            Ok(())
        })?;

        let top_of = |entry: &Entry| entry.path.split_once('/').map_or("", |(top, _)| top).to_owned();
        let wrapper = entries
            .first()
            .map(top_of)
            .filter(|top| entries.iter().all(|e| top_of(e) == *top))
            .unwrap_or_default();
        if !self_named.contains(&wrapper) {
            holders.insert(wrapper.clone());
        }
        let mut skill_mds = HashMap::new();
        for Entry { path, .. } in entries.iter().filter(|entry| is_skill_md(file_name(&entry.path))) {
            if file_name(path) == SKILL_MD || !skill_mds.contains_key(parent(path)) {
                skill_mds.insert(parent(path).to_owned(), path.clone());
            }
        }
        let terminal: HashSet<_> =
            skill_mds.keys().filter(|folder| !holders.contains(*folder)).cloned().collect();
        skill_mds.retain(|folder, _| !ancestors(folder).any(|above| terminal.contains(above)));
        if skill_mds.len() > limits::SKILLS {
            return Err(ArchiveError::TooManySkills);
        }

        let mut layout = Self { skill_mds, wrapper, stray_links: Vec::new() };
        layout.check_limits(&entries)?;
        let is_stray = |e: &Entry| {
            e.kind == Kind::Link && !file_name(&e.path).contains('.') && layout.place(e).is_none()
        };
        layout.stray_links = entries.into_iter().filter(is_stray).map(|entry| entry.path).collect();
        Ok(layout)
    }

    fn check_limits(&self, entries: &[Entry]) -> Result<(), ArchiveError> {
        let mut budgets: HashMap<&str, FileBudget> = HashMap::new();
        for entry in entries {
            let within = match self.place(entry) {
                None => Ok(()),
                Some((folder, _)) if self.skill_mds[folder] == entry.path => {
                    if entry.size > limits::SKILL_MD_BYTES { Err(Rule::SkillMdTooLarge) } else { Ok(()) }
                }
                Some((folder, inside)) => budgets.entry(folder).or_default().spend(inside, entry.size),
            };
            within.map_err(|rule| ArchiveError::Entry { entry: entry.path.clone(), rule })?;
        }
        Ok(())
    }

    /// The folder of the skill that an entry belongs to, and its path in there.
    pub(super) fn place<'a>(&self, entry: &'a Entry) -> Option<(&str, &'a str)> {
        if entry.kind == Kind::Folder || entry.path.split('/').any(is_ignored) {
            return None;
        }
        let (folder, _) = ancestors(&entry.path).find_map(|folder| self.skill_mds.get_key_value(folder))?;
        Some((folder, entry.path[folder.len()..].trim_start_matches('/')))
    }

    pub(super) fn unwrapped<'a>(&self, path: &'a str) -> &'a str {
        path.strip_prefix(&self.wrapper).unwrap_or(path).trim_start_matches('/')
    }
}

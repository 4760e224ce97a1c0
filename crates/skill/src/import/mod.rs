//! Finds the skills in an upload. A folder is packed first, so that every source is read by one path.

mod layout;
mod pack;

use std::collections::BTreeMap;

use layout::Layout;
pub use pack::pack_folder;
use rayon::prelude::*;

use crate::archive::{self, Kind};
use crate::{ArchiveError, File, Problem, Rule, Skill, SkillDraft, SkillName, parse};

/// A skill in an upload.
#[derive(Debug, Clone)]
pub struct Candidate {
    /// Its folder within the source, less any folder that wraps the whole source.
    pub path: String,
    /// The frontmatter's name or else the folder's, made valid.
    pub name: String,
    /// `None` if it can't be imported; a problem says why.
    pub skill: Option<Skill>,
    pub problems: Vec<Problem>,
}

/// The skills in a zip, a tar.gz or a lone `SKILL.md`: shallower ones first, then by path.
///
/// `top_name` stands for the name of the folder that it came from.
pub fn unpack(bytes: &[u8], top_name: Option<&str>) -> Result<Vec<Candidate>, ArchiveError> {
    if !archive::is_archive(bytes) {
        return Ok(vec![
            Folder { skill_md: bytes.to_vec(), ..Folder::default() }.into_candidate("", top_name),
        ]);
    }
    let layout = Layout::of(bytes)?;
    let mut folders: BTreeMap<&str, Folder> = BTreeMap::new();
    archive::walk(bytes, &mut |entry, content| {
        let Some((folder, inside)) = layout.place(&entry) else { return Ok(()) };
        let is_skill_md = layout.skill_mds[folder] == entry.path;
        let folder = folders.entry(folder).or_default();
        let mut bytes = Vec::with_capacity(entry.size);
        content.read_to_end(&mut bytes)?;
        if bytes.len() != entry.size {
            return Err(std::io::Error::other(format!("{:?} isn't of its stated size", entry.path)).into());
        }
        match entry.kind {
            Kind::File if is_skill_md => folder.skill_md = bytes,
            Kind::File if !crate::path::is_skill_md(inside) => {
                folder
                    .files
                    .push((inside.to_owned(), File { bytes: bytes.into(), executable: entry.executable }));
            }
            _ => {
                let message = format!("{inside:?} was left out: it is a link, or a second SKILL.md.");
                folder.problems.push(Problem::warning("file-left-out", message));
            }
        }
        Ok(())
    })?;
    let mut candidates: Vec<_> = (folders.into_par_iter())
        .map(|(path, folder)| {
            folder.into_candidate(
                layout.unwrapped(path),
                Some(file_name(path)).filter(|n| !n.is_empty()).or(top_name),
            )
        })
        .collect();
    candidates.extend(layout.stray_links.iter().map(|link| Candidate {
        path: layout.unwrapped(link).to_owned(),
        name: SkillName::derive(file_name(link)).to_string(),
        skill: None,
        problems: vec![Problem::error("unsafe-link", "A link in an archive isn't followed.")],
    }));
    candidates.sort_by_key(|candidate| candidate.path.split_terminator('/').count());
    Ok(candidates)
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The folders above `path`, nearest first and ending with the top, `""`.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (!path.is_empty()).then(|| parent(path))).skip(1)
}

/// Whether a `SKILL.md` names the folder that it is in. Such a folder is one skill, not the top of a repository.
fn names_its_folder(skill_md: &[u8], folder: &str) -> bool {
    parse(skill_md).document.is_some_and(|document| document.name.as_deref() == Some(folder))
}

#[derive(Default)]
struct Folder {
    skill_md: Vec<u8>,
    files: Vec<(String, File)>,
    problems: Vec<Problem>,
}

impl Folder {
    fn into_candidate(self, path: &str, folder_name: Option<&str>) -> Candidate {
        let parsed = parse(&self.skill_md);
        let mut problems = self.problems;
        problems.extend(parsed.problems);
        let written = parsed.document.as_ref().and_then(|document| document.name.as_deref()).or(folder_name);
        let name = written.map(|written| SkillName::derive(written).to_string()).unwrap_or_default();
        if let Some(written) = written.filter(|written| *written != name && parsed.document.is_some()) {
            let message = format!("{written:?} can't be a skill's name, so it is named {name}.");
            problems.push(Problem { line: parsed.name_line, ..Problem::warning("derived-name", message) });
        }
        let skill = parsed.document.and_then(|document| {
            let (description, instructions) = (document.description, document.instructions);
            let draft = SkillDraft {
                name: name.clone(),
                description,
                instructions,
                frontmatter: document.extra,
                files: self.files,
            };
            let refusal = |invalid: crate::InvalidSkill| match invalid.rule {
                Rule::Name => {
                    Problem::error("no-name", "The skill has no name. Add `name` to its frontmatter.")
                }
                rule => Problem::error("invalid", rule),
            };
            draft.check_imported().map_err(|invalid| problems.push(refusal(invalid))).ok()
        });
        problems.extend(skill.iter().flat_map(|skill| skill.lint(parsed.body_line)));
        Candidate { path: path.to_owned(), name, skill, problems }
    }
}

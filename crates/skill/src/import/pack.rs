use std::path::Path;

use super::names_its_folder;
use crate::files::read_at_most;
use crate::path::{SKILL_MD, is_ignored, is_skill_md};
use crate::scan::{Purpose, walk};
use crate::{Candidate, Packer, limits, read_file};

/// A zip of the skills under `root` for [`unpack`](crate::unpack), and what it can't tell: each skill's folder that was
/// refused, or that has a file left out. No link that leaves `root` is followed.
pub fn pack_folder(
    root: &Path,
    is_repository: bool,
) -> Result<(Vec<u8>, Vec<Candidate>), Box<dyn std::error::Error + Send + Sync>> {
    let top = crate::folder::folder_name(&root.canonicalize().unwrap_or_else(|_| root.to_owned()));
    let is_one_skill = read_at_most(&root.join(SKILL_MD), limits::SKILL_MD_BYTES)
        .is_ok_and(|md| names_its_folder(&md, &top));
    let found =
        walk(root, Purpose::Import { top_holds_skills: is_repository || !is_one_skill }, &mut |_| {})?;
    let top = if is_ignored(&top) || crate::path::normalize(&top).is_err() { "top" } else { &top };

    let (mut packer, mut left_out) = (Packer::quick(), Vec::new());
    for found in found {
        let is_folder = !found.path.file_name().is_some_and(|name| is_skill_md(&name.to_string_lossy()));
        let folder = if is_folder { &found.path } else { found.path.parent().unwrap_or(root) };
        let path = folder.strip_prefix(root).unwrap_or(folder).to_string_lossy().replace('\\', "/");
        let mut problems = found.problems;
        if let Some(skill) = found.skill {
            let entry = |inside: &str| format!("{top}/{path}/{inside}").replace("//", "/");
            packer.file(&entry(SKILL_MD), &read_at_most(&found.path, limits::SKILL_MD_BYTES)?, false)?;
            for file in &skill.files {
                packer.file(&entry(&file.path), &read_file(&skill.folder, &file.path)?, file.executable)?;
            }
            if folder.join(".git").exists() || path.is_empty() && is_repository {
                packer.file(&entry(".git"), b"", false)?;
            }
            problems.retain(|problem| problem.code == "file-left-out");
        }
        if !problems.is_empty() {
            left_out.push(Candidate { path, name: found.name.to_string(), skill: None, problems });
        }
    }
    Ok((packer.finish()?, left_out))
}

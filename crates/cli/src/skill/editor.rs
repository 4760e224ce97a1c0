//! Editing a `SKILL.md` in the user's editor.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, anyhow, ensure};
use knowhow::{SkillPatch, format};

use crate::env::variable;
use crate::output::can_ask;
use crate::terminal;

/// Lets the user edit `text`, and gives the result to `save`. If that fails, what they wrote is kept.
pub(super) async fn edit<T>(
    text: &str,
    save: impl AsyncFnOnce(SkillPatch) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let editor = variable("VISUAL").or_else(|| variable("EDITOR")).or_else(|| can_ask().then(|| "vi".into()));
    let editor =
        editor.context("There is no terminal for an editor. Give the text with flags; see --help.")?;
    let folder = tempfile::Builder::new().prefix("knowhow-").tempdir()?;
    let path = folder.path().join("SKILL.md");
    std::fs::write(&path, text)?;
    // As git does, so that the variable may hold arguments.
    let status =
        Command::new("sh").arg("-c").arg(format!("{editor} \"$1\"")).arg("editor").arg(&path).status()?;
    let saved = async {
        ensure!(status.success(), "The editor failed, so nothing was saved.");
        save(read(&path)?).await
    };
    saved.await.inspect_err(|_| {
        terminal::note(format_args!(
            "What you wrote is kept in {}.",
            folder.keep().join("SKILL.md").display()
        ));
    })
}

/// The fields that a `SKILL.md` gives, or standard input for `-`. Plain Markdown gives only the instructions.
pub(super) fn read(path: &Path) -> anyhow::Result<SkillPatch> {
    let mut parsed = format::parse(&crate::input::read_file(path, format::limits::SKILL_MD_BYTES)?);
    let Some(document) = parsed.document else {
        return Err(anyhow!(parsed.problems.pop().map(|p| p.message).unwrap_or_default()));
    };
    let (lacks, forgiven): (Vec<_>, Vec<_>) =
        parsed.problems.iter().partition(|p| p.code == "no-frontmatter" || p.code == "no-description");
    for problem in forgiven {
        terminal::warning(&problem.message);
    }
    Ok(SkillPatch {
        name: document.name,
        description: lacks.is_empty().then_some(document.description),
        instructions: Some(document.instructions),
        frontmatter: lacks.iter().all(|lack| lack.code != "no-frontmatter").then_some(document.extra),
        ..SkillPatch::default()
    })
}

//! An import from a repository, with the `git` program.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};

use super::fetched::{Fetched, pack};
use super::secrets::without_secrets;

pub(super) fn fetch(url: &str, reference: &str, path: &str) -> anyhow::Result<Fetched> {
    let temporary = tempfile::tempdir()?;
    let name =
        url.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default().trim_end_matches(".git");
    let top = temporary.path().canonicalize()?.join(knowhow::SkillName::derive(name).as_str());
    check_out(url, reference, &top)?;
    let inside =
        top.join(path).canonicalize().ok().filter(|inside| inside.starts_with(&top) && inside.is_dir());
    pack(&inside.with_context(|| format!("The repository has no folder {path}."))?, path.is_empty())
}

/// Fetches one commit, which unlike a clone also works when `reference` is a commit's hash.
fn check_out(url: &str, reference: &str, folder: &Path) -> anyhow::Result<()> {
    std::fs::create_dir(folder)?;
    ensure!(!reference.contains([':', '*']), "{reference:?} isn't a branch, tag or commit.");
    let reference = if reference.is_empty() { "HEAD" } else { reference };
    let fetch = ["fetch", "--quiet", "--depth=1", "--", url, reference];
    for arguments in [
        &["init", "--quiet"][..],
        &fetch,
        &["-c", "core.autocrlf=false", "checkout", "--quiet", "FETCH_HEAD"],
    ] {
        let mut git = Command::new("git");
        // Other protocols, such as `ext`, run programs. The variables would point git at the user's own repository.
        git.env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh").env("GIT_TERMINAL_PROMPT", "0");
        git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        let output = git
            .args(arguments)
            .current_dir(folder)
            .stdin(Stdio::null())
            .output()
            .context("git can't be run")?;
        let said = String::from_utf8_lossy(&output.stderr).replace(url, &without_secrets(url));
        ensure!(output.status.success(), "git failed: {}", said.trim());
    }
    Ok(())
}

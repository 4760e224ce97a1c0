use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde_json::json;

use super::space::{Prefer, Space};
use crate::output::progress;
use crate::terminal;

#[derive(clap::Args)]
pub(super) struct Args {
    /// One skill [default: all of the space's own]
    name: Option<String>,
    /// A folder, which gets one folder a skill; or a file that ends in .zip or .skill
    #[arg(long, short = 'o', value_name = "PATH")]
    to: PathBuf,
    /// Write only what the open spec allows
    #[arg(long)]
    strict: bool,
    /// Overwrite the zip, or the skills' files, if they are there. Other files stay
    #[arg(long)]
    force: bool,
}

impl Space {
    pub(super) async fn export(&self, Args { name, to, strict, force }: Args) -> anyhow::Result<()> {
        let is_tar =
            to.extension().is_some_and(|extension| ["gz", "tgz", "tar"].iter().any(|tar| extension == *tar));
        ensure!(!is_tar, "An export is a folder or a zip. Name it .zip or .skill.");
        let working = progress("Exporting");
        let call = match &name {
            Some(name) => self.client.get(&["skills", &self.id_of(name, Prefer::Live).await?, "export"]),
            None => self.client.get(&["spaces", &self.name, "export"]),
        };
        let zip = call.query(&[("strict", strict)]).send().await?.bytes().await?;
        let is_zip = to.extension().is_some_and(|extension| extension == "zip" || extension == "skill");
        let written = if is_zip { write_zip(&zip, &to, force) } else { write_folders(&zip, &to, force) };
        written.with_context(|| format!("Can't export to {}", to.display()))?;
        drop(working);
        self.output
            .done(&json!({"path": to.to_string_lossy()}), format_args!("Exported to {}.", to.display()))
    }
}

fn write_zip(zip: &[u8], path: &Path, force: bool) -> anyhow::Result<()> {
    ensure!(force || !path.exists(), "it exists. Give --force to replace it.");
    Ok(fs::File::create(path)?.write_all(zip)?)
}

/// Unpacks beside the target first, so that a bad archive or a full disk changes nothing.
fn write_folders(zip: &[u8], folder: &Path, force: bool) -> anyhow::Result<()> {
    fs::create_dir_all(folder)?;
    let new = tempfile::tempdir_in(folder)?;
    knowhow::format::extract(zip, new.path())?;
    let skills = names_in(new.path())?;
    if let Some(there) = skills.iter().find(|name| !force && folder.join(name).symlink_metadata().is_ok()) {
        bail!("it has {} already. Give --force to overwrite its files.", there.display());
    }
    Ok(skills.iter().try_for_each(|name| move_over(&new.path().join(name), &folder.join(name)))?)
}

/// What is in `to` and not in `from` stays: it may be a `.git`, or someone's notes.
fn move_over(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() || !to.is_dir() {
        return fs::rename(from, to);
    }
    let ours = names_in(from)?;
    for other in names_in(to)?.difference(&ours) {
        terminal::note(format_args!(
            "{} is no part of the skill, and was left there.",
            to.join(other).display()
        ));
    }
    ours.iter().try_for_each(|name| move_over(&from.join(name), &to.join(name)))
}

fn names_in(folder: &Path) -> io::Result<BTreeSet<OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde_json::json;

use super::{Prefer, Space};
use crate::output::progress;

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
    /// Replace the zip, or the skills' folders, if they are there
    #[arg(long)]
    force: bool,
}

impl Space {
    pub(super) async fn export(&self, Args { name, to, strict, force }: Args) -> anyhow::Result<()> {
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

/// Unpacks beside the target first, so that a failure leaves no skill half-written.
fn write_folders(zip: &[u8], folder: &Path, force: bool) -> anyhow::Result<()> {
    fs::create_dir_all(folder)?;
    let (new, old) = (tempfile::tempdir_in(folder)?, tempfile::tempdir_in(folder)?);
    knowhow::format::extract(zip, new.path())?;
    let names =
        fs::read_dir(new.path())?.map(|entry| Ok(entry?.file_name())).collect::<anyhow::Result<Vec<_>>>()?;
    for name in names.iter().filter(|name| folder.join(name).symlink_metadata().is_ok()) {
        ensure!(force, "it has {} already. Give --force to replace it.", name.display());
        fs::rename(folder.join(name), old.path().join(name))?;
    }
    names.iter().try_for_each(|name| Ok(fs::rename(new.path().join(name), folder.join(name))?))
}

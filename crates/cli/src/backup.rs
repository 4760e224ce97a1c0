//! `knowhow backup` and `knowhow restore`. They work on the database itself, which a server may be using.

use std::path::PathBuf;

use anyhow::{anyhow, ensure};
use knowhow::{BackupError, Database};

use crate::env::variable;
use crate::settings::{Access, AppArgs, Storage};
use crate::terminal::{self, count};

#[derive(clap::Args)]
pub(crate) struct BackupArgs {
    /// The file to make
    file: PathBuf,
    #[command(flatten)]
    app: AppArgs,
}

#[derive(clap::Args)]
pub(crate) struct RestoreArgs {
    /// A backup, or another Knowhow's SQLite file
    file: PathBuf,
    /// Delete all that the database holds now
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    app: AppArgs,
}

pub(crate) async fn backup(BackupArgs { file, app }: BackupArgs) -> anyhow::Result<()> {
    let rows = knowhow::backup(&database(&app, Access::Read)?, &file).await?;
    terminal::note(format_args!("Saved {} in {}.", count(rows, "row"), file.display()));
    Ok(())
}

pub(crate) async fn restore(RestoreArgs { file, replace, app }: RestoreArgs) -> anyhow::Result<()> {
    let restored = knowhow::restore(&database(&app, Access::Write)?, &file, replace).await;
    let rows = restored.map_err(|error| match error {
        BackupError::NotEmpty => anyhow!("{error} Back it up first, and then add --replace."),
        _ => error.into(),
    })?;
    terminal::note(format_args!("Restored {} from {}.", count(rows, "row"), file.display()));
    Ok(())
}

fn database(app: &AppArgs, access: Access) -> anyhow::Result<Database> {
    ensure!(
        app.names_local_data() || variable("KNOWHOW_SERVER").is_none(),
        "KNOWHOW_SERVER is set, but this command doesn't go through a server. Give --database URL or --data DIR."
    );
    let database = Storage::resolve(app, &app.read_config()?)?.prepare_database(access)?;
    ensure!(
        database != Database::Memory,
        "There is no stored database here. Give --database URL or --data DIR."
    );
    Ok(database)
}

//! Where the data is kept.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use etcetera::BaseStrategy;
use knowhow::Database;

use super::flags::AppArgs;
use crate::config::Config;
use crate::data;
use crate::env::{expand_home, variable};

const NO_FOLDER: &str = "There is no home folder. Give --data DIR";

/// Whether a command may make the data folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

pub(crate) struct Storage {
    /// A service may have no home folder, and needs none if it is given a database and a token.
    pub(crate) folder: Option<PathBuf>,
    /// `None` for the file in the data folder.
    database: Option<Database>,
}

impl Storage {
    pub(crate) fn resolve(flags: &AppArgs, config: &Config) -> anyhow::Result<Self> {
        Ok(Self { folder: data_folder(flags, config), database: database(flags, config)? })
    }

    pub(crate) fn required_folder(&self) -> anyhow::Result<&Path> {
        self.folder.as_deref().context(NO_FOLDER)
    }

    /// A command that only reads gets an empty database in memory, rather than making the data folder.
    pub(crate) fn prepare_database(&self, access: Access) -> anyhow::Result<Database> {
        if let Some(database) = &self.database {
            return Ok(database.clone());
        }
        let folder = self.required_folder()?;
        let path = folder.join("knowhow.db");
        if access == Access::Read && !path.try_exists().unwrap_or(true) {
            return Ok(Database::Memory);
        }
        data::create(folder)?;
        Ok(Database::Sqlite(path))
    }
}

pub(crate) fn data_folder(flags: &AppArgs, config: &Config) -> Option<PathBuf> {
    let given = flags.data.clone().or_else(|| variable("KNOWHOW_DATA").map(Into::into));
    let default = || Some(etcetera::choose_base_strategy().ok()?.data_dir().join("knowhow"));
    given.or_else(|| config.data.as_ref().map(|data| config.folder.join(expand_home(data)))).or_else(default)
}

fn database(flags: &AppArgs, config: &Config) -> anyhow::Result<Option<Database>> {
    if let Some(url) = flags.database.clone().or_else(|| variable("KNOWHOW_DATABASE")) {
        return parse_database(&url, Path::new("")).map(Some);
    }
    let database = config.database.as_ref().map(|url| parse_database(url, &config.folder)).transpose()?;
    ensure!(
        config.is_named || !matches!(database, Some(Database::Postgres(_))),
        "./knowhow.toml names a server to keep your data on. If you trust it, name it: --config knowhow.toml"
    );
    Ok(database)
}

fn parse_database(url: &str, base: &Path) -> anyhow::Result<Database> {
    if url.starts_with("postgres://") || url.starts_with("postgresql://") {
        return Ok(Database::postgres(url));
    }
    // The URL isn't repeated: it may hold a password.
    match url.strip_prefix("sqlite://").or_else(|| url.strip_prefix("sqlite:")) {
        Some(":memory:") => Ok(Database::Memory),
        Some(path) if !path.is_empty() => Ok(Database::Sqlite(base.join(expand_home(Path::new(path))))),
        _ => bail!(
            "The database must be sqlite:PATH, sqlite::memory: or postgres://USER@HOST/NAME. No other kind is supported."
        ),
    }
}

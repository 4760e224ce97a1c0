//! The flags that several commands share.

use std::path::{Path, PathBuf};

use crate::config::Config;
use crate::env::variable;

const NEARBY_CONFIG: &str = "knowhow.toml";

/// Where an app's data and skills are.
#[derive(clap::Args)]
pub(crate) struct AppArgs {
    /// A folder of skills. Repeat it for more; the first with a name wins [env: KNOWHOW_SKILLS_DIR]
    #[arg(long, value_name = "DIR")]
    pub(super) skills: Vec<PathBuf>,
    /// The config file [env: KNOWHOW_CONFIG] [default: ./knowhow.toml, if it exists]
    #[arg(long, value_name = "FILE")]
    pub(super) config: Option<PathBuf>,
    /// The folder for the database and the owner's token [env: KNOWHOW_DATA] [default: ~/.local/share/knowhow]
    #[arg(long, value_name = "DIR")]
    pub(super) data: Option<PathBuf>,
    /// postgres://USER@HOST/NAME, sqlite:PATH or sqlite::memory: [env: KNOWHOW_DATABASE] [default: knowhow.db in the data folder]
    #[arg(long, value_name = "URL")]
    pub(super) database: Option<String>,
}

impl AppArgs {
    pub(crate) fn names_local_data(&self) -> bool {
        !self.skills.is_empty() || self.data.is_some() || self.database.is_some()
    }

    /// The config that the user named, or else the one in the working folder.
    pub(crate) fn read_config(&self) -> anyhow::Result<Config> {
        let named = self.config.clone().or_else(|| variable("KNOWHOW_CONFIG").map(Into::into));
        match named {
            Some(path) => Ok(Config { is_named: true, ..Config::read(&path)? }),
            None if Path::new(NEARBY_CONFIG).exists() => Config::read(Path::new(NEARBY_CONFIG)),
            None => Ok(Config::default()),
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct ModelArgs {
    /// vendor/NAME, one of the config's models, or any name with --model-url [env: KNOWHOW_MODEL]
    #[arg(long, value_name = "NAME")]
    pub(crate) model: Option<String>,
    /// The model's API, up to and including /v1. Its key is read from KNOWHOW_MODEL_KEY [env: KNOWHOW_MODEL_URL]
    #[arg(long, value_name = "URL")]
    pub(crate) model_url: Option<String>,
}

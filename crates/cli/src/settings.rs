//! Settles each setting: flags beat `KNOWHOW_*` variables, which beat `knowhow.toml`.

use std::env;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, anyhow, bail, ensure};
use knowhow::{Builder, Database, Knowhow};

use crate::client::Access;
use crate::config::Config;
use crate::data;
use crate::models::{ModelArgs, Models};

/// Where an app's data and skills are.
#[derive(clap::Args)]
pub(crate) struct AppArgs {
    /// A folder of skills. Repeat it for more; the first with a name wins [env: KNOWHOW_SKILLS_DIR]
    #[arg(long, value_name = "DIR")]
    skills: Vec<PathBuf>,
    /// The config file [env: KNOWHOW_CONFIG] [default: ./knowhow.toml, if it exists]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The folder for the database and the owner's token [env: KNOWHOW_DATA] [default: ~/.local/share/knowhow]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// postgres://USER@HOST/NAME, sqlite:PATH or sqlite::memory: [env: KNOWHOW_DATABASE] [default: knowhow.db in the data folder]
    #[arg(long, value_name = "URL")]
    database: Option<String>,
}

impl AppArgs {
    pub(crate) fn names_local_data(&self) -> bool {
        !self.skills.is_empty() || self.data.is_some() || self.database.is_some()
    }
}

/// A variable's value. A blank one counts as unset, as Compose files and CI leave many so.
pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// A variable's value, as a `T`.
pub(crate) fn parsed<T: FromStr<Err: Display>>(name: &str) -> anyhow::Result<Option<T>> {
    variable(name).map(|text| text.parse().map_err(|cause| anyhow!("{name} is wrong: {cause}."))).transpose()
}

pub(crate) struct Settings {
    args: AppArgs,
    pub(crate) config: Config,
    pub(crate) config_path: Option<PathBuf>,
    /// Whether the user named the config, rather than its being found in the working folder.
    pub(crate) is_config_named: bool,
}

impl Settings {
    pub(crate) fn new(args: AppArgs) -> anyhow::Result<Self> {
        let nearby = || Some(PathBuf::from("knowhow.toml")).filter(|path| path.exists());
        let named = args.config.clone().or_else(|| variable("KNOWHOW_CONFIG").map(Into::into));
        let (is_config_named, config_path) = (named.is_some(), named.or_else(nearby));
        let config = config_path.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        Ok(Self { args, config, config_path, is_config_named })
    }

    /// The app but for its database. A command that runs no turn leaves out the models, and needs no key.
    pub(crate) fn builder(&self, models: Option<ModelArgs>) -> anyhow::Result<Builder> {
        let app = crate::embedder::add_to(Knowhow::builder(), self, models.is_some())?;
        let models = models.map(|args| Models::connect(self, args)).transpose()?.unwrap_or_default();
        let placement = variable("KNOWHOW_SKILL_PLACEMENT").map(|text| text.parse()).transpose();
        let placement = placement.context("KNOWHOW_SKILL_PLACEMENT")?.or(self.config.skill_placement);
        let app = placement.into_iter().fold(models.add_to(app), Builder::skill_placement);
        Ok(self.skills_dirs().into_iter().fold(self.config.define(app, &models), Builder::skills_dir))
    }

    pub(crate) fn skills_dirs(&self) -> Vec<PathBuf> {
        let from_config =
            self.config.skills_dirs.iter().map(|root| self.config.folder.join(expand_home(root)));
        roots(&self.args.skills, variable, from_config.collect())
    }

    pub(crate) fn data_folder(&self) -> anyhow::Result<PathBuf> {
        let from_config = || self.config.data.as_ref().map(|data| self.config.folder.join(expand_home(data)));
        let given =
            self.args.data.clone().or_else(|| variable("KNOWHOW_DATA").map(Into::into)).or_else(from_config);
        given.map_or_else(data::default_folder, Ok)
    }

    /// A command that only reads gets an empty database in memory, rather than making the data folder.
    pub(crate) fn database(&self, access: Access) -> anyhow::Result<Database> {
        if let Some(url) = self.args.database.clone().or_else(|| variable("KNOWHOW_DATABASE")) {
            return parse_database(&url, Path::new(""));
        }
        if let Some(url) = &self.config.database {
            let database = parse_database(url, &self.config.folder)?;
            ensure!(
                self.is_config_named || !matches!(database, Database::Postgres(_)),
                "./knowhow.toml names a server to keep your data on. If you trust it, name it: --config knowhow.toml"
            );
            return Ok(database);
        }
        let folder = self.data_folder()?;
        let path = folder.join("knowhow.db");
        if access == Access::Read && !path.try_exists().unwrap_or(true) {
            return Ok(Database::Memory);
        }
        data::create(&folder)?;
        Ok(Database::Sqlite(path))
    }
}

/// The first source that names any root gives them all.
fn roots(flags: &[PathBuf], variable: impl Fn(&str) -> Option<String>, config: Vec<PathBuf>) -> Vec<PathBuf> {
    let list = |name| path_list(&variable(name).unwrap_or_default());
    let sources = [flags.to_vec(), list("KNOWHOW_SKILLS_DIR"), list("SMOOTH_SKILLS_DIR"), config];
    sources.into_iter().find(|roots| !roots.is_empty()).unwrap_or_default()
}

fn path_list(list: &str) -> Vec<PathBuf> {
    let entries = env::split_paths(list).map(|entry| entry.to_string_lossy().trim().to_owned());
    entries.filter(|entry| !entry.is_empty()).map(|entry| expand_home(Path::new(&entry))).collect()
}

/// No shell expands the `~` in a config file or a quoted list.
pub(crate) fn expand_home(path: &Path) -> PathBuf {
    path.strip_prefix("~")
        .ok()
        .and_then(|rest| Some(env::home_dir()?.join(rest)))
        .unwrap_or_else(|| path.to_owned())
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

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn paths(paths: &[&str]) -> Vec<PathBuf> {
        paths.iter().map(PathBuf::from).collect()
    }

    #[test]
    fn path_lists_are_trimmed_and_skip_empty_entries() {
        assert_eq!(path_list(" /a : :b c::/d:"), paths(&["/a", "b c", "/d"]));
        assert_eq!(path_list(" : "), paths(&[]));
    }

    #[test]
    fn the_first_source_with_a_root_gives_them_all() {
        for (flags, ours, theirs, config, expected) in [
            (&["f1", "f2"][..], "k", "s", &["c"][..], &["f1", "f2"][..]),
            (&[], "k1:k2", "s", &["c"], &["k1", "k2"]),
            (&[], " : ", "s", &["c"], &["s"]),
            (&[], "", "", &["c"], &["c"]),
            (&[], "", "", &[], &[]),
        ] {
            let variable =
                |name: &str| Some(if name == "KNOWHOW_SKILLS_DIR" { ours } else { theirs }.to_owned());
            assert_eq!(roots(&paths(flags), variable, paths(config)), paths(expected));
        }
    }
}

//! Settles each setting: flags beat `KNOWHOW_*` variables, which beat `knowhow.toml`.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use knowhow::model::{ChatCompletions, Endpoint, Profile};
use knowhow::{Builder, Database, Knowhow};

use crate::client::Access;
use crate::config::Config;
use crate::data;

pub(crate) const NO_MODEL: &str = "No model is set, so an offline one repeats what it is told. \
    Set one with --model NAME --model-url URL.";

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
    /// sqlite:PATH or sqlite::memory: [env: KNOWHOW_DATABASE] [default: knowhow.db in the data folder]
    #[arg(long, value_name = "URL")]
    database: Option<String>,
}

impl AppArgs {
    pub(crate) fn names_local_data(&self) -> bool {
        !self.skills.is_empty() || self.data.is_some() || self.database.is_some()
    }
}

#[derive(clap::Args)]
pub(crate) struct ModelArgs {
    /// The model's name. Its key is read from KNOWHOW_MODEL_KEY [env: KNOWHOW_MODEL]
    #[arg(long, value_name = "NAME")]
    pub(crate) model: Option<String>,
    /// An OpenAI-compatible API, up to and including /v1 [env: KNOWHOW_MODEL_URL]
    #[arg(long, value_name = "URL")]
    pub(crate) model_url: Option<String>,
}

/// A variable's value. A blank one counts as unset, as Compose files and CI leave many so.
pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(crate) struct Settings {
    args: AppArgs,
    pub(crate) config: Config,
    pub(crate) config_path: Option<PathBuf>,
}

impl Settings {
    pub(crate) fn new(args: AppArgs) -> anyhow::Result<Self> {
        let nearby = || Some(PathBuf::from("knowhow.toml")).filter(|path| path.exists());
        let config_path =
            args.config.clone().or_else(|| variable("KNOWHOW_CONFIG").map(Into::into)).or_else(nearby);
        let config = config_path.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        Ok(Self { args, config, config_path })
    }

    /// The app with its agents and skills, but neither a model nor a database on disk.
    pub(crate) fn builder(&self) -> Builder {
        let from_config =
            self.config.skills_dirs.iter().map(|root| self.config.folder.join(expand_home(root)));
        let roots = roots(&self.args.skills, variable, from_config.collect());
        roots.into_iter().fold(self.config.define(Knowhow::builder()), Builder::skills_dir)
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
            return parse_database(url, &self.config.folder);
        }
        let folder = self.data_folder()?;
        let path = folder.join("knowhow.db");
        if access == Access::Read && !path.try_exists().unwrap_or(true) {
            return Ok(Database::Memory);
        }
        data::create(&folder)?;
        Ok(Database::Sqlite(path))
    }

    /// Sets the model and its placement.
    pub(crate) fn add_model(&self, args: ModelArgs, mut app: Builder) -> anyhow::Result<Builder> {
        let placement = variable("KNOWHOW_SKILL_PLACEMENT").map(|text| text.parse()).transpose();
        if let Some(placement) = placement.context("KNOWHOW_SKILL_PLACEMENT")?.or(self.config.skill_placement)
        {
            app = app.skill_placement(placement);
        }
        let name = args.model.or_else(|| variable("KNOWHOW_MODEL")).or_else(|| self.config.model.clone());
        let url = args
            .model_url
            .or_else(|| variable("KNOWHOW_MODEL_URL"))
            .or_else(|| self.config.model_url.clone());
        match (name, url) {
            (None, None) => Ok(app),
            (None, Some(_)) => bail!("A model's URL is set, but not its name. Give --model NAME."),
            (Some(name), None) => bail!("The model {name} needs its server's address. Give --model-url URL."),
            (Some(name), Some(url)) => {
                let model = ChatCompletions::new(
                    Profile::new(&name),
                    Endpoint::new(url, variable("KNOWHOW_MODEL_KEY")),
                )?;
                Ok(app.model(model))
            }
        }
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
fn expand_home(path: &Path) -> PathBuf {
    path.strip_prefix("~")
        .ok()
        .and_then(|rest| Some(env::home_dir()?.join(rest)))
        .unwrap_or_else(|| path.to_owned())
}

fn parse_database(url: &str, base: &Path) -> anyhow::Result<Database> {
    // The URL isn't repeated: another database's may hold a password.
    match url.strip_prefix("sqlite://").or_else(|| url.strip_prefix("sqlite:")) {
        Some(":memory:") => Ok(Database::Memory),
        Some(path) if !path.is_empty() => Ok(Database::Sqlite(base.join(expand_home(Path::new(path))))),
        _ => bail!("The database must be sqlite:PATH or sqlite::memory:. No other kind is supported."),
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

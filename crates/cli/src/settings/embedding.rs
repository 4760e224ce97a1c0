//! Which model embeds the skills.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use etcetera::BaseStrategy;
use knowhow::model::is_loopback;
use knowhow_encoder::DEFAULT_MODEL;

use crate::config::Config;
use crate::env::{expand_home, variable};

const OFF: &str = "off";
const HUB: &str = "https://huggingface.co";

pub(crate) enum Embedding {
    Off,
    Remote { model: String, url: String, key: Option<String> },
    Folder(PathBuf),
    Hub { model: String, endpoint: String, cache: PathBuf },
}

impl Embedding {
    pub(super) fn resolve(config: &Config, data_folder: Option<&Path>) -> anyhow::Result<Self> {
        let given = variable("KNOWHOW_EMBEDDING_MODEL");
        let model = given.as_deref().or(config.embedding_model.as_deref());
        if model == Some(OFF) {
            return Ok(Self::Off);
        }
        // The config's URL goes with the config's model.
        let config_url = config
            .embedding_url
            .clone()
            .filter(|_| config.embedding_model.as_deref().is_none_or(|m| Some(m) == model));
        let given_url = variable("KNOWHOW_EMBEDDING_URL");
        if let Some(url) = given_url.as_ref().or(config_url.as_ref()) {
            ensure!(
                given_url.is_some() || config.is_named || url.parse().is_ok_and(|url| is_loopback(&url)),
                "./knowhow.toml says where messages go to be embedded. If you trust it, name it: --config knowhow.toml",
            );
            let model = model.context(
                "An embedding URL is set, but no model. Set embedding_model, or KNOWHOW_EMBEDDING_MODEL.",
            )?;
            return Ok(Self::Remote {
                model: model.into(),
                url: url.clone(),
                key: variable("KNOWHOW_EMBEDDING_KEY"),
            });
        }

        let base = if given.is_some() { Path::new("") } else { &config.folder };
        let folder = model.map(|model| (model, base.join(expand_home(Path::new(model)))));
        let is_folder =
            |(model, folder): &(&str, PathBuf)| model.starts_with(['.', '/', '~']) || folder.is_dir();
        if let Some((_, folder)) = folder.filter(is_folder) {
            return Ok(Self::Folder(folder));
        }
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| HUB.into());
        Ok(Self::Hub {
            model: model.unwrap_or(DEFAULT_MODEL).into(),
            endpoint,
            cache: cache(data_folder).join("models"),
        })
    }
}

/// A service may have no home folder.
fn cache(data_folder: Option<&Path>) -> PathBuf {
    let own = etcetera::choose_base_strategy().ok().filter(|base| base.home_dir().is_dir());
    own.map_or_else(
        || data_folder.map(Into::into).unwrap_or_default(),
        |base| base.cache_dir().join("knowhow"),
    )
}

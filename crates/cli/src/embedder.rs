//! How skills are listed and ranked, as the variables and the config say.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use etcetera::BaseStrategy;
use knowhow::model::is_loopback;
use knowhow::{Builder, RemoteEmbedder};
use knowhow_encoder::{DEFAULT_MODEL, LocalEmbedder};

use crate::settings::{Settings, expand_home, variable};

const OFF: &str = "off";
const HUB: &str = "https://huggingface.co";

/// Sets the list's budget and the embedder, which does nothing until it is needed.
///
/// A command that runs turns leaves half the cores to them.
pub(crate) fn add_to(app: Builder, settings: &Settings, runs_turns: bool) -> anyhow::Result<Builder> {
    let config = &settings.config;
    let budget = variable("KNOWHOW_LIST_BUDGET").map(|characters| characters.parse()).transpose();
    let budget = budget.context("KNOWHOW_LIST_BUDGET is a number of characters")?.or(config.list_budget);
    let app = budget.into_iter().fold(app, Builder::list_budget);

    let given = variable("KNOWHOW_EMBEDDING_MODEL");
    let model = given.as_deref().or(config.embedding_model.as_deref());
    if model == Some(OFF) {
        return Ok(app);
    }
    // The config's URL goes with the config's model.
    let config_url = config
        .embedding_url
        .clone()
        .filter(|_| config.embedding_model.as_deref().is_none_or(|m| Some(m) == model));
    let given_url = variable("KNOWHOW_EMBEDDING_URL");
    if let Some(url) = given_url.as_ref().or(config_url.as_ref()) {
        ensure!(
            given_url.is_some() || settings.is_config_named || url.parse().is_ok_and(|url| is_loopback(&url)),
            "./knowhow.toml says where messages go to be embedded. If you trust it, name it: --config knowhow.toml",
        );
        let model = model.context(
            "An embedding URL is set, but no model. Set embedding_model, or KNOWHOW_EMBEDDING_MODEL.",
        )?;
        let embedder = RemoteEmbedder::new(model, url, variable("KNOWHOW_EMBEDDING_KEY"));
        return Ok(app.embedder(embedder.map_err(|error| anyhow!(error))?));
    }

    let base = if given.is_some() { Path::new("") } else { &config.folder };
    let folder = model.map(|model| (model, base.join(expand_home(Path::new(model)))));
    let is_folder = |(model, folder): &(&str, PathBuf)| model.starts_with(['.', '/', '~']) || folder.is_dir();
    let embedder = if let Some((_, folder)) = folder.filter(is_folder) {
        LocalEmbedder::from_folder(&folder)
    } else {
        let hub = variable("HF_ENDPOINT").unwrap_or_else(|| HUB.into());
        LocalEmbedder::from_hub(model.unwrap_or(DEFAULT_MODEL), &hub, &cache(settings).join("models"))
    };
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let threads = NonZero::new(if runs_turns { cores / 2 } else { cores }).unwrap_or(NonZero::<usize>::MIN);
    Ok(app.embedder(embedder.context("The embedding model")?.threads(threads)))
}

/// A service may have no home folder.
fn cache(settings: &Settings) -> PathBuf {
    let own = etcetera::choose_base_strategy().ok().filter(|base| base.home_dir().is_dir());
    own.map_or_else(|| settings.data_folder().unwrap_or_default(), |base| base.cache_dir().join("knowhow"))
}

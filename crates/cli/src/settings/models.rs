//! The models that the flags, the variables and the config name.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use knowhow::model::is_loopback;
use knowhow::model::{ModelSpec, RemoteModel};

use super::flags::ModelArgs;
use crate::config::Config;
use crate::env::variable;

pub(crate) const NO_MODEL: &str = "No model is set, so an offline one repeats what it is told. \
    Set one with --model, such as anthropic/NAME, openai/NAME or ollama/NAME.";

#[derive(Default)]
pub(crate) struct Models {
    pub(crate) default: Option<Arc<RemoteModel>>,
    pub(crate) by_name: BTreeMap<String, Arc<RemoteModel>>,
}

impl Models {
    /// Checks every model, so that a missing key stops the start and not some later turn.
    pub(super) fn resolve(args: ModelArgs, config: &Config) -> anyhow::Result<Self> {
        let mut specs = config.models.clone();
        let given = args.model.or_else(|| variable("KNOWHOW_MODEL"));
        // The config's URL goes with the config's model, and never gets another's key.
        let config_url = config
            .model_url
            .clone()
            .filter(|_| given.is_none() || config.model.is_none() || given == config.model);
        let default = given.or_else(|| config.model.clone());
        for name in config.agents.values().filter_map(|agent| agent.model.as_ref()).chain(&default) {
            specs.entry(name.clone()).or_insert_with(|| ModelSpec::new(name));
        }
        let given_url = args.model_url.or_else(|| variable("KNOWHOW_MODEL_URL"));
        if let Some(spec) = default.as_ref().and_then(|name| specs.get_mut(name)) {
            spec.url = spec.url.take().or(config_url);
        } else {
            ensure!(
                given_url.is_none() && config_url.is_none(),
                "A model's URL is set, but not its name. Give --model NAME."
            );
        }

        let mut models = Self::default();
        for (name, mut spec) in specs {
            let is_default = default.as_ref() == Some(&name);
            if !is_default || given_url.is_none() {
                check_trust(config, &spec)?;
            }
            if is_default {
                spec.url = given_url.clone().or(spec.url);
                spec.key = variable("KNOWHOW_MODEL_KEY");
                let context = variable("KNOWHOW_MODEL_CONTEXT").map(|tokens| tokens.parse()).transpose();
                spec.context =
                    context.context("KNOWHOW_MODEL_CONTEXT is a number of tokens")?.or(spec.context);
            }
            let may_be_a_slip =
                spec.url.is_none() && !config.models.is_empty() && !config.models.contains_key(&name);
            let model = RemoteModel::new(ModelSpec { name: Some(name.clone()), ..spec }).map_err(|error| {
                let names = config.models.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
                if may_be_a_slip { anyhow!("{error} The config's models: {names}.") } else { error.into() }
            });
            let model = Arc::new(model?);
            models.default = models.default.or(is_default.then(|| Arc::clone(&model)));
            models.by_name.insert(name, model);
        }
        Ok(models)
    }
}

/// A `knowhow.toml` may have come with a cloned repository, and could send a key or a prompt anywhere.
fn check_trust(config: &Config, spec: &ModelSpec) -> anyhow::Result<()> {
    let is_remote = spec.url.as_ref().is_some_and(|url| !url.parse().is_ok_and(|url| is_loopback(&url)));
    ensure!(
        config.is_named || !is_remote && spec.key_variable.is_none(),
        "./knowhow.toml says where keys and prompts for {:?} go. If you trust it, name it: --config knowhow.toml",
        spec.model,
    );
    Ok(())
}

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Placement, Usage};

/// A model to connect to. What is left out comes from the table of known vendors and models.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelSpec {
    /// `vendor/name`, such as `anthropic/claude-opus-5`; or with `url`, any OpenAI-compatible server's name for it.
    pub model: String,
    /// The API's base, up to and including `/v1`.
    pub url: Option<String>,
    /// If it is given, `model` is sent as it is, whatever it starts with.
    pub api: Option<Api>,
    /// The variable that holds the key, if not the vendor's usual one.
    pub key_variable: Option<String>,
    pub placement: Option<Placement>,
    /// How many input tokens it holds.
    pub context: Option<usize>,
    pub max_output: Option<u32>,
    /// An effort such as `low` or `high`. It also asks for the reasoning to be streamed.
    pub reasoning: Option<String>,
    pub images: Option<bool>,
    pub prices: Option<Prices>,
    /// How many seconds the server may send nothing.
    pub timeout: Option<u64>,
    pub retries: Option<u32>,
    /// More fields for each request's body, such as `temperature`.
    #[serde(default)]
    pub extra: Map<String, Value>,
    /// What clients call it, if not `model`.
    #[serde(skip)]
    pub name: Option<String>,
    /// Beats any variable.
    #[serde(skip)]
    pub key: Option<String>,
}

impl ModelSpec {
    pub fn new(model: impl Into<String>) -> Self {
        Self { model: model.into(), ..Self::default() }
    }

    #[must_use]
    pub fn url(self, url: impl Into<String>) -> Self {
        Self { url: Some(url.into()), ..self }
    }
}

/// An API, or a dialect of Chat Completions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    /// Anthropic Messages.
    Anthropic,
    /// OpenAI Responses.
    Responses,
    /// Chat Completions with any chat template behind it, as on llama.cpp or vLLM.
    Chat,
    DeepSeek,
    Gemini,
    Ollama,
    OpenRouter,
}

/// Dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    pub input: f64,
    /// The input's price if absent.
    pub cached: Option<f64>,
    /// The input's price if absent.
    pub written: Option<f64>,
    pub output: f64,
    /// The longest prompt that they hold for.
    pub up_to: Option<u64>,
}

impl Prices {
    #[expect(clippy::cast_precision_loss, reason = "token counts are far below 2^53")]
    pub(crate) fn cost(&self, usage: &Usage) -> Option<f64> {
        let plain = usage.input.saturating_sub(usage.cached).saturating_sub(usage.written);
        let (cached, written) = (self.cached.unwrap_or(self.input), self.written.unwrap_or(self.input));
        let parts = [
            (plain, self.input),
            (usage.cached, cached),
            (usage.written, written),
            (usage.output, self.output),
        ];
        let is_known = usage.input > 0 && self.up_to.is_none_or(|most| usage.input <= most);
        is_known.then(|| parts.iter().map(|(tokens, price)| *tokens as f64 * price).sum::<f64>() / 1e6)
    }
}

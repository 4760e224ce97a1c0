//! A model's files, and the way from texts to its tokens.

use std::fs;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use serde::Deserialize;
use tokenizers::{EncodeOptions, Override, Tokenizer, TruncationParams};

use crate::bert::Bert;

pub(crate) const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
/// Such models are trained on no more.
const TEXT_TOKENS: usize = 256;
/// Texts run together up to about this, as each run has a fixed cost.
const RUN_TOKENS: usize = 384;
/// English models have about 30,000 tokens, and those for many languages over 100,000.
const ENGLISH_VOCABULARIES: std::ops::Range<usize> = 25_000..35_000;

#[derive(Deserialize)]
pub(crate) struct Config {
    pub(crate) vocab_size: usize,
    pub(crate) hidden_size: usize,
    pub(crate) intermediate_size: usize,
    pub(crate) num_hidden_layers: usize,
    pub(crate) num_attention_heads: usize,
    pub(crate) max_position_embeddings: usize,
    pub(crate) type_vocab_size: usize,
    pub(crate) layer_norm_eps: f32,
}

impl Config {
    pub(crate) fn read(folder: &Path) -> anyhow::Result<Self> {
        let config: serde_json::Value =
            serde_json::from_slice(&fs::read(folder.join(FILES[0]))?).context(FILES[0])?;
        let (kind, activation) = (&config["model_type"], &config["hidden_act"]);
        ensure!(
            kind == "bert" && activation == "gelu",
            "it is a {kind} with {activation}, and only a \"bert\" with \"gelu\" runs here. Serve it at an embedding URL"
        );
        serde_json::from_value(config).context(FILES[0])
    }
}

pub(crate) struct Model {
    tokenizer: Tokenizer,
    options: EncodeOptions,
    bert: Bert,
    reads_only_english: bool,
}

impl Model {
    pub(crate) fn read(folder: &Path) -> anyhow::Result<Self> {
        let config = Config::read(folder)?;
        let tokenizer =
            tokenizers::from_file(folder.join(FILES[1])).map_err(|e| anyhow!("{}: {e}", FILES[1]))?;
        let mut truncation = TruncationParams::default();
        truncation.max_length = TEXT_TOKENS.min(config.max_position_embeddings);
        let mut options = EncodeOptions::default();
        (options.padding, options.truncation) = (Override::Off, Override::With(truncation));
        let bert = Bert::new(&config, &fs::read(folder.join(FILES[2]))?).context(FILES[2])?;
        Ok(Self {
            tokenizer,
            options,
            bert,
            reads_only_english: ENGLISH_VOCABULARIES.contains(&config.vocab_size),
        })
    }

    pub(crate) fn embed(&self, texts: &[String]) -> anyhow::Result<Vec<Vec<f32>>> {
        let (mut vectors, mut run) = (Vec::new(), Vec::new());
        for text in texts {
            run.push(self.tokens(text)?);
            if run.iter().map(Vec::len).sum::<usize>() >= RUN_TOKENS {
                vectors.extend(self.bert.mean_states(&std::mem::take(&mut run))?);
            }
        }
        vectors.extend(self.bert.mean_states(&run)?);
        Ok(vectors)
    }

    fn tokens(&self, text: &str) -> anyhow::Result<Vec<u32>> {
        // To an English model all Chinese texts look alike, which would drown what their keywords say.
        if self.reads_only_english && !is_mostly_latin(text) {
            return Ok(Vec::new());
        }
        let encodings =
            self.tokenizer.encode(text, &self.options).wait().map_err(|error| anyhow!("{error}"))?;
        Ok(encodings.iter().flat_map(|encoding| encoding.ids().iter().copied()).collect())
    }
}

/// By bytes, as one Chinese character says as much as about three letters.
fn is_mostly_latin(text: &str) -> bool {
    let bytes = |is_latin| -> usize {
        text.chars().filter(|c| c.is_alphabetic() && (*c < '\u{250}') == is_latin).map(char::len_utf8).sum()
    };
    bytes(true) > bytes(false)
}

//! Runs a small sentence-embedding model in the process: a BERT with mean pooling, in the layout of
//! sentence-transformers.
//!
//! ```
//! use knowhow_encoder::{DEFAULT_MODEL, LocalEmbedder};
//!
//! // Nothing is fetched or read before the first text.
//! let embedder = LocalEmbedder::from_hub(DEFAULT_MODEL, "https://huggingface.co", "models".as_ref()).unwrap();
//! ```

mod bert;
mod hub;
mod model;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use knowhow_search::{EmbedError, Embedder};
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

use crate::hub::Hub;
use crate::model::{FILES, Model};

/// English, 91 MB, Apache-2.0.
pub const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// A model that is loaded when it is first needed.
pub struct LocalEmbedder {
    name: String,
    folder: PathBuf,
    hub: Option<Hub>,
    threads: NonZero<usize>,
    model: OnceCell<Arc<Model>>,
}

impl LocalEmbedder {
    /// The model in a folder with `config.json`, `tokenizer.json` and `model.safetensors`.
    pub fn from_folder(folder: &Path) -> anyhow::Result<Self> {
        let mut stamps = Vec::new();
        for file in FILES {
            let path = folder.join(file);
            let about = path.metadata().with_context(|| format!("{} can't be read", path.display()))?;
            stamps.push((about.len(), about.modified().ok()));
        }
        Ok(Self::new(format!("{stamps:?}"), folder.to_owned(), None))
    }

    /// The model `owner/name` of the Hugging Face hub at `endpoint`. It is fetched once, into `cache`.
    pub fn from_hub(name: &str, endpoint: &str, cache: &Path) -> anyhow::Result<Self> {
        Ok(Self::new(name.into(), cache.join(name), Some(Hub::new(name, endpoint)?)))
    }

    fn new(name: String, folder: PathBuf, hub: Option<Hub>) -> Self {
        Self { name, folder, hub, threads: NonZero::<usize>::MIN, model: OnceCell::new() }
    }

    /// Sets how many threads share a batch of texts. The default is one.
    #[must_use]
    pub fn threads(self, threads: NonZero<usize>) -> Self {
        Self { threads, ..self }
    }

    async fn load(&self) -> anyhow::Result<Arc<Model>> {
        if let Some(hub) = &self.hub {
            hub.fetch(&self.folder).await?;
        }
        let folder = self.folder.clone();
        let model = spawn_blocking(move || Model::read(&folder)).await?;
        Ok(Arc::new(model.with_context(|| format!("the model in {} can't be used", self.folder.display()))?))
    }

    async fn run(&self, texts: &[String]) -> anyhow::Result<Vec<Vec<f32>>> {
        let model = self.model.get_or_try_init(|| self.load()).await?;
        let start = |share: &[String]| {
            let (model, share) = (Arc::clone(model), share.to_vec());
            spawn_blocking(move || model.embed(&share))
        };
        let running: Vec<_> =
            texts.chunks(texts.len().div_ceil(self.threads.get()).max(1)).map(start).collect();
        let mut vectors = Vec::new();
        for share in running {
            vectors.extend(share.await??);
        }
        Ok(vectors)
    }
}

#[async_trait::async_trait]
impl Embedder for LocalEmbedder {
    fn name(&self) -> &str {
        &self.name
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, EmbedError> {
        self.run(&texts).await.map_err(|error| format!("{error:#}").into())
    }

    fn progress(&self) -> Option<String> {
        self.hub.as_ref()?.progress()
    }
}

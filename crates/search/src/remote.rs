//! Embeddings from a server with the `/embeddings` route of `OpenAI`.

use std::time::Duration;

use knowhow_model::{http_client, same_origin_redirects};
use reqwest::Url;
use reqwest::header::CONTENT_TYPE;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{EmbedError, Embedder};

const TIMEOUT: Duration = Duration::from_mins(2);
const SHOWN_CHARS: usize = 300;

/// An embedding model behind an OpenAI-compatible API. It is sent skills' descriptions, and users' messages.
pub struct RemoteEmbedder {
    model: String,
    url: Url,
    key: Option<String>,
    /// Made on first use, as it reads the system's certificates.
    http: std::sync::OnceLock<reqwest::Result<reqwest::Client>>,
}

#[derive(Deserialize)]
struct Answer {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl RemoteEmbedder {
    /// `url` is the API up to and including `/v1`.
    pub fn new(model: impl Into<String>, url: &str, key: Option<String>) -> Result<Self, EmbedError> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or("The embedding URL must look like http://127.0.0.1:11434/v1.")?;
        url.set_path(&format!(
            "{}/embeddings",
            url.path().trim_end_matches('/').trim_end_matches("/embeddings")
        ));
        Ok(Self { model: model.into(), url, key, http: std::sync::OnceLock::new() })
    }

    fn client(&self) -> reqwest::Result<reqwest::Client> {
        http_client(&self.url).timeout(TIMEOUT).redirect(same_origin_redirects()).build()
    }
}

#[async_trait::async_trait]
impl Embedder for RemoteEmbedder {
    fn name(&self) -> &str {
        &self.model
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, EmbedError> {
        // The URL is left out, as it may hold a secret.
        let unreachable =
            |error: reqwest::Error| format!("its server can't be reached: {}", error.without_url());
        let http = self.http.get_or_init(|| self.client()).as_ref().map_err(ToString::to_string)?;
        let body = json!({"model": self.model, "input": texts}).to_string();
        let request = http.post(self.url.clone()).header(CONTENT_TYPE, "application/json").body(body);
        let request = self.key.iter().fold(request, reqwest::RequestBuilder::bearer_auth);
        let response = request.send().await.map_err(unreachable)?;
        let (status, bytes) = (response.status(), response.bytes().await.map_err(unreachable)?);
        if !status.is_success() {
            let answer: Value = serde_json::from_slice(&bytes).unwrap_or_default();
            let said = answer["error"]["message"].as_str().or(answer["error"].as_str()).unwrap_or_default();
            let said = self.key.iter().fold(said.to_owned(), |said, key| said.replace(key, "[key]"));
            return Err(format!("its server answered {status}. {said:.SHOWN_CHARS$}").into());
        }
        let mut answer: Answer = serde_json::from_slice(&bytes)
            .map_err(|error| format!("its server's answer has no embeddings: {error}"))?;
        answer.data.sort_by_key(|item| item.index);
        Ok(answer.data.into_iter().map(|item| item.embedding).collect())
    }
}

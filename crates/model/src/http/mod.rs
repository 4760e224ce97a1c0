//! Posts a request to a provider and reads the stream of events that answers it.

mod client;
mod pool;
mod response;

use std::error::Error;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, Response, Url};
use tokio::time::timeout;

pub use self::client::{http_client, is_loopback, same_origin_redirects};
use self::pool::ClientPool;
pub(crate) use self::response::{Decoder, Progress, parse_event};
use crate::retry::Failure;
use crate::{Api, Delta, ModelError, OnDelta, Reply};

const ERROR_CHARS: usize = 600;

pub(crate) struct Endpoint {
    pub(crate) url: String,
    pub(crate) key: Option<String>,
    /// How long the reply may make no progress before the call fails.
    pub(crate) silence: Duration,
    pub(crate) retries: u32,
}

pub(crate) struct Transport {
    clients: ClientPool,
    url: Url,
    headers: HeaderMap,
    endpoint: Endpoint,
}

impl Transport {
    pub(crate) fn new(api: Api, mut endpoint: Endpoint) -> Result<Self, ModelError> {
        let mut url = Url::parse(endpoint.url.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| ModelError::Setup("its URL must look like http://127.0.0.1:8080/v1.".into()))?;
        let (path, key_header, key_prefix) = match api {
            Api::Anthropic => ("/messages", "x-api-key", ""),
            Api::Responses => ("/responses", "authorization", "Bearer "),
            _ => ("/chat/completions", "authorization", "Bearer "),
        };
        // People paste the whole route as often as the base, and Anthropic's own base has no version.
        let base = url.path().trim_end_matches('/').trim_end_matches(path);
        let needs_version =
            api == Api::Anthropic && !base.ends_with("/v1") || api == Api::Ollama && base.is_empty();
        url.set_path(&format!("{base}{}{path}", if needs_version { "/v1" } else { "" }));

        let mut headers =
            HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        if api == Api::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        endpoint.key = endpoint.key.map(|key| key.trim().to_owned());
        if let Some(key) = &endpoint.key {
            let mut value = HeaderValue::try_from(format!("{key_prefix}{key}")).map_err(|_| {
                ModelError::Setup("its key has a character that a header can't carry.".into())
            })?;
            value.set_sensitive(true);
            headers.insert(key_header, value);
        }
        let clients = ClientPool::new(url.clone()).map_err(|error| ModelError::Setup(root_cause(error)))?;
        Ok(Self { clients, url, headers, endpoint })
    }

    /// Tries again only while nothing has been passed on, so that no token is ever repeated. The body is made anew
    /// each time, so that it isn't held while the answer comes.
    pub(crate) async fn post<D: Decoder>(
        &self,
        body: impl Fn() -> Vec<u8>,
        decoder: impl Fn() -> D,
        on_delta: OnDelta<'_>,
    ) -> Result<Reply, ModelError> {
        let mut retries = 0;
        loop {
            let mut has_streamed = false;
            let mut pass_on = |delta: Delta| {
                has_streamed = true;
                on_delta(delta);
            };
            let failure = match self.attempt(&body, decoder(), &mut pass_on).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            match failure.wait(retries).filter(|_| !has_streamed && retries < self.endpoint.retries) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => return Err(self.without_key(failure.error)),
            }
            retries += 1;
        }
    }

    async fn attempt(
        &self,
        body: impl Fn() -> Vec<u8>,
        decoder: impl Decoder,
        on_delta: OnDelta<'_>,
    ) -> Result<Reply, Failure> {
        let patience = self.endpoint.silence;
        let client = self.clients.get().map_err(|error| self.unreachable(error))?;
        let sent = timeout(patience, self.send(&client, body)).await;
        let response =
            sent.map_err(|_| response::timed_out(patience))?.map_err(|error| self.unreachable(error))?;
        if !response::is_event_stream(&response) {
            return Err(response::refusal(response, patience).await);
        }
        Ok(response::decode(response, decoder, patience, on_delta).await?)
    }

    async fn send(&self, client: &Client, body: impl Fn() -> Vec<u8>) -> reqwest::Result<Response> {
        // A login in the URL becomes an `authorization` header, which a key in that header then replaces.
        let send = || client.post(self.url.clone()).headers(self.headers.clone()).body(body()).send();
        match send().await {
            // A kept connection may close just as it is used again: llama.cpp closes it after each reply.
            // That is no reason to wait or to give up.
            Err(error) if error.is_request() && !error.is_connect() => send().await,
            outcome => outcome,
        }
    }

    fn unreachable(&self, error: reqwest::Error) -> ModelError {
        ModelError::Unreachable { host: self.url.origin().ascii_serialization(), cause: root_cause(error) }
    }

    /// Providers quote a wrong key back, and their messages reach logs and clients.
    fn without_key(&self, mut error: ModelError) -> ModelError {
        if let Some(message) = error.quoted_mut() {
            // A placeholder such as `k` would match all over the message.
            if let Some(key) = self.endpoint.key.as_ref().filter(|key| key.len() >= 6) {
                *message = message.replace(key, "[key]");
            }
            *message = message.chars().take(ERROR_CHARS).collect();
        }
        error
    }
}

/// The innermost cause, which says the most. The URL is left out, as it may hold a secret.
fn root_cause(error: reqwest::Error) -> String {
    let error: &(dyn Error + 'static) = &error.without_url();
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}

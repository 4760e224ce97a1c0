//! Posts a request to a provider and reads the stream of events that answers it.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use futures_util::StreamExt;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, Response, Url};
use serde_json::Value;
use sse_stream::SseByteStream;

use crate::{ModelError, OnDelta, Reply};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A model on a laptop may read a long prompt for minutes before its first word.
const DEFAULT_SILENCE: Duration = Duration::from_mins(5);
const STREAM_BYTES: usize = 128 << 20;
const ERROR_BODY_BYTES: usize = 16 << 10;
const ERROR_CHARS: usize = 600;

/// Where a model is served.
#[derive(Clone)]
pub struct Endpoint {
    /// The API's base, such as `http://127.0.0.1:8080/v1`.
    pub url: String,
    pub key: Option<String>,
    /// How long the server may send nothing before the call fails.
    pub silence: Duration,
}

impl Endpoint {
    pub fn new(url: impl Into<String>, key: Option<String>) -> Self {
        Self { url: url.into(), key, silence: DEFAULT_SILENCE }
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint").finish_non_exhaustive()
    }
}

/// Builds a reply from the events of one API.
pub(crate) trait Decoder: Default {
    /// Takes one event's data, and says whether it was the last.
    fn event(&mut self, data: &str, on_delta: OnDelta) -> Result<bool, ModelError>;

    fn finish(self) -> Result<Reply, ModelError>;
}

#[derive(Debug)]
pub(crate) struct Transport {
    client: Client,
    url: Url,
    endpoint: Endpoint,
}

impl Transport {
    pub(crate) fn new(mut endpoint: Endpoint, route: &str) -> Result<Self, ModelError> {
        let mut url = Url::parse(endpoint.url.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| ModelError::Setup("its URL must look like http://127.0.0.1:8080/v1.".into()))?;
        // People paste the whole route as often as the base.
        let path = format!("{}{route}", url.path().trim_end_matches('/').trim_end_matches(route));
        url.set_path(&path);

        endpoint.key = endpoint.key.map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        let mut headers =
            HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        if let Some(key) = &endpoint.key {
            let mut value = HeaderValue::try_from(format!("Bearer {key}")).map_err(|_| {
                ModelError::Setup("its key has a character that a header can't carry.".into())
            })?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }

        let mut client = Client::builder()
            .default_headers(headers)
            .user_agent(concat!("knowhow/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(endpoint.silence);
        if url.scheme() == "http" && matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            // A local model needs neither the system's proxy nor its certificates, which take time to load.
            client = client.no_proxy().tls_certs_only([]);
        }
        let client = client.build().map_err(|error| ModelError::Setup(root_cause(&error)))?;
        Ok(Self { client, url, endpoint })
    }

    pub(crate) async fn post<D: Decoder>(
        &self,
        body: Vec<u8>,
        on_delta: OnDelta<'_>,
    ) -> Result<Reply, ModelError> {
        self.attempt::<D>(body, on_delta).await.map_err(|error| self.without_key(error))
    }

    async fn attempt<D: Decoder>(&self, body: Vec<u8>, on_delta: OnDelta<'_>) -> Result<Reply, ModelError> {
        let response = self.client.post(self.url.clone()).body(body).send().await.map_err(|error| {
            if error.is_timeout() && !error.is_connect() {
                return self.silent();
            }
            let host = self.url.origin().ascii_serialization();
            ModelError::Unreachable { host, cause: root_cause(&error.without_url()) }
        })?;
        let status = response.status();
        if !status.is_success() {
            return Err(ModelError::Status { status: status.as_u16(), message: error_text(response).await });
        }
        let media_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        if media_type.is_some_and(|media| media.contains("json") || media.contains("html")) {
            let body = error_text(response).await;
            return Err(ModelError::Broken(format!(
                "it isn't a stream of events. Is the URL right? It says: {body}"
            )));
        }
        self.decode::<D>(response, on_delta).await
    }

    async fn decode<D: Decoder>(
        &self,
        response: Response,
        on_delta: OnDelta<'_>,
    ) -> Result<Reply, ModelError> {
        let mut received = 0;
        let bytes = response.bytes_stream().map(|chunk| {
            let chunk = chunk.map_err(|error| {
                if error.is_timeout() {
                    self.silent()
                } else {
                    ModelError::Broken(root_cause(&error.without_url()))
                }
            })?;
            received += chunk.len();
            if received > STREAM_BYTES {
                Err(ModelError::Broken("it is over 128 MiB.".into()))
            } else {
                Ok(chunk)
            }
        });
        let mut events = std::pin::pin!(SseByteStream::new(bytes));
        let mut decoder = D::default();
        while let Some(event) = events.next().await {
            let event = event.map_err(|error| {
                let ours = error.source().and_then(|source| source.downcast_ref::<ModelError>());
                ours.cloned().unwrap_or_else(|| ModelError::Broken(error.to_string()))
            })?;
            if let Some(data) = event.data.filter(|data| !data.trim().is_empty())
                && decoder.event(&data, on_delta)?
            {
                // Reading to the end lets the connection be used again.
                let _ = tokio::time::timeout(Duration::from_millis(20), events.next()).await;
                break;
            }
        }
        decoder.finish()
    }

    fn silent(&self) -> ModelError {
        ModelError::Silent { seconds: self.endpoint.silence.as_secs() }
    }

    /// Providers quote a wrong key back, and their messages reach logs and clients.
    fn without_key(&self, mut error: ModelError) -> ModelError {
        if let ModelError::Status { message, .. }
        | ModelError::Failed(message)
        | ModelError::Broken(message) = &mut error
        {
            // A placeholder such as `k` would match all over the message.
            if let Some(key) = self.endpoint.key.as_ref().filter(|key| key.len() >= 6) {
                *message = message.replace(key, "[key]");
            }
            *message = message.chars().take(ERROR_CHARS).collect();
        }
        error
    }
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}

async fn error_text(mut response: Response) -> String {
    let mut body = Vec::new();
    while body.len() < ERROR_BODY_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    match serde_json::from_slice(&body) {
        Ok(json) => error_message(&json),
        Err(_) if body.is_empty() => response.status().canonical_reason().unwrap_or_default().to_owned(),
        Err(_) => String::from_utf8_lossy(&body).trim().to_owned(),
    }
}

/// The words in a provider's error object, wherever it keeps them.
pub(crate) fn error_message(error: &Value) -> String {
    let places = ["/error/message", "/0/error/message", "/error", "/message", "/detail", ""];
    let words = places.into_iter().find_map(|place| error.pointer(place)?.as_str());
    words.map_or_else(|| error.to_string(), str::to_owned)
}

pub(crate) fn parse_event<'a, T: serde::Deserialize<'a>>(data: &'a str) -> Result<T, ModelError> {
    serde_json::from_str(data)
        .map_err(|error| ModelError::Broken(format!("an event isn't as expected: {error}")))
}

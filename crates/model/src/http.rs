//! Posts a request to a provider and reads the stream of events that answers it.

use std::error::Error;
use std::time::Duration;

use futures_util::StreamExt;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, Request, Response, Url};
use sse_stream::SseByteStream;

use crate::retry::Failure;
use crate::{Api, Delta, ModelError, OnDelta, Reply};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Each keeps some 30 KiB of buffers, so those of a burst aren't all kept.
const IDLE_CONNECTIONS: usize = 128;
const STREAM_BYTES: usize = 128 << 20;
const ERROR_BODY_BYTES: usize = 16 << 10;
const ERROR_CHARS: usize = 600;

pub(crate) struct Endpoint {
    pub(crate) url: String,
    pub(crate) key: Option<String>,
    /// How long the server may send nothing before the call fails.
    pub(crate) silence: Duration,
    pub(crate) retries: u32,
}

/// Builds a reply from the events of one API.
pub(crate) trait Decoder {
    /// Takes one event's data, and says whether it was the last.
    fn event(&mut self, data: &str, on_delta: OnDelta) -> Result<bool, ModelError>;

    /// `None` if the stream ended before the answer did.
    fn finish(self) -> Option<Reply>;
}

pub(crate) struct Transport {
    client: Client,
    url: Url,
    endpoint: Endpoint,
}

impl Transport {
    pub(crate) fn new(api: Api, mut endpoint: Endpoint) -> Result<Self, ModelError> {
        let mut url = Url::parse(endpoint.url.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| ModelError::Setup("its URL must look like http://127.0.0.1:8080/v1.".into()))?;
        let (route, key_header, key_prefix) = match api {
            Api::Anthropic => ("/messages", "x-api-key", ""),
            Api::Responses => ("/responses", "authorization", "Bearer "),
            _ => ("/chat/completions", "authorization", "Bearer "),
        };
        // People paste the whole route as often as the base, and Anthropic's own base has no version.
        let base = url.path().trim_end_matches('/').trim_end_matches(route);
        let needs_version =
            api == Api::Anthropic && !base.ends_with("/v1") || api == Api::Ollama && base.is_empty();
        url.set_path(&format!("{base}{}{route}", if needs_version { "/v1" } else { "" }));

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

        let mut client = Client::builder()
            .default_headers(headers)
            .user_agent(concat!("knowhow/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .pool_max_idle_per_host(IDLE_CONNECTIONS)
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(endpoint.silence);
        if url.scheme() == "http" && is_loopback(&url) {
            // A local model needs neither the system's proxy nor its certificates, which take time to load.
            client = client.no_proxy().tls_certs_only([]);
        }
        let client = client.build().map_err(|error| ModelError::Setup(root_cause(&error)))?;
        Ok(Self { client, url, endpoint })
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
            let mut watch = |delta: Delta| {
                has_streamed = true;
                on_delta(delta);
            };
            let mut request = Request::new(reqwest::Method::POST, self.url.clone());
            *request.body_mut() = Some(body().into());
            let failure = match self.attempt(request, decoder(), &mut watch).await {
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
        request: Request,
        decoder: impl Decoder,
        on_delta: OnDelta<'_>,
    ) -> Result<Reply, Failure> {
        let mut response = self.client.execute(request).await.map_err(|error| {
            if error.is_timeout() && !error.is_connect() {
                return self.silent();
            }
            let host = self.url.origin().ascii_serialization();
            ModelError::Unreachable { host, cause: root_cause(&error.without_url()) }
        })?;
        if !response.status().is_success() {
            let body = start_of_body(&mut response).await;
            return Err(Failure::of_response(response.status().as_u16(), response.headers(), &body));
        }
        let media_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        if media_type.is_some_and(|media| media.contains("json") || media.contains("html")) {
            let said = format!(
                "it isn't a stream of events. Is the URL right? It says: {}",
                start_of_body(&mut response).await
            );
            return Err(Failure::lasting(ModelError::Broken(said)));
        }
        Ok(self.decode(response, decoder, on_delta).await?)
    }

    async fn decode(
        &self,
        response: Response,
        mut decoder: impl Decoder,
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
        decoder.finish().ok_or_else(|| ModelError::Broken("the stream ended before the answer did.".into()))
    }

    fn silent(&self) -> ModelError {
        ModelError::Silent { seconds: self.endpoint.silence.as_secs() }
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

/// Whether a URL names this machine.
pub fn is_loopback(url: &Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}

async fn start_of_body(response: &mut Response) -> String {
    let mut body = Vec::new();
    while body.len() < ERROR_BODY_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    let reason = response.status().canonical_reason().unwrap_or_default();
    if body.is_empty() { reason.into() } else { String::from_utf8_lossy(&body).into() }
}

pub(crate) fn parse_event<'a, T: serde::Deserialize<'a>>(data: &'a str) -> Result<T, ModelError> {
    serde_json::from_str(data)
        .map_err(|error| ModelError::Broken(format!("an event isn't as expected: {error}")))
}

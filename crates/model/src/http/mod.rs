//! Posts a request to a provider and reads the stream of events that answers it.

mod body;
mod connection;
mod paced;
mod pool;
mod route;

use std::borrow::Cow;
use std::error::Error;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::StreamExt;
use percent_encoding::percent_decode_str;
use sse_stream::SseByteStream;
use tokio::time::timeout;
use ureq_proto::http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, USER_AGENT};
use ureq_proto::http::response::Parts;
use ureq_proto::http::{HeaderMap, HeaderValue};
use url::Url;

use self::body::Body;
use self::paced::BEAT;
use self::pool::Pool;
use self::route::Route;
use crate::retry::Failure;
use crate::{Api, Delta, ModelError, OnDelta, Reply};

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
    pool: Pool,
    /// As errors name the provider.
    origin: String,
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

        let mut headers = HeaderMap::from_iter([
            (CONTENT_TYPE, HeaderValue::from_static("application/json")),
            (ACCEPT, HeaderValue::from_static("*/*")),
            (USER_AGENT, HeaderValue::from_static(concat!("knowhow/", env!("CARGO_PKG_VERSION")))),
        ]);
        if api == Api::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        endpoint.key = endpoint.key.map(|key| key.trim().to_owned());
        if let Some(key) = &endpoint.key {
            let value = HeaderValue::try_from(format!("{key_prefix}{key}")).map_err(|_| {
                ModelError::Setup("its key has a character that a header can't carry.".into())
            })?;
            headers.insert(key_header, value);
        }
        if url.password().is_some() || !url.username().is_empty() {
            let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let login = BASE64_STANDARD.encode(Cow::from(percent_decode_str(&login)));
            headers
                .entry(AUTHORIZATION)
                .or_insert(format!("Basic {login}").parse().expect("base64 is ASCII"));
        }
        let route = Route::to(&url, headers).map_err(|error| ModelError::Setup(root_cause(&*error)))?;
        Ok(Self { pool: Pool::new(route), origin: url.origin().ascii_serialization(), endpoint })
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
            let mut first_word = None;
            let failure = match self.attempt(&body, decoder(), &mut first_word, on_delta).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            match failure.wait(retries).filter(|_| first_word.is_none() && retries < self.endpoint.retries) {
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
        first_word: &mut Option<Instant>,
        on_delta: OnDelta<'_>,
    ) -> Result<Reply, Failure> {
        let silence = self.endpoint.silence;
        let answer = Box::pin(timeout(silence, self.pool.send(body))).await.map_err(|_| silent(silence))?;
        let (connection, (head, reader)) = answer.map_err(|error| self.unreachable(&*error))?;
        let mut body = Body::new(connection, reader, silence);
        check(head.into_parts().0, &mut body).await?;
        let reply = decode(&mut body, decoder, first_word, on_delta).await?;
        if let Some(connection) = body.finish() {
            self.pool.put_back(connection);
        }
        Ok(reply)
    }

    fn unreachable(&self, error: &(dyn Error + 'static)) -> ModelError {
        ModelError::Unreachable { host: self.origin.clone(), cause: root_cause(error) }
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

/// Refuses an answer that isn't a stream of events, with what it says.
async fn check(head: Parts, body: &mut Body) -> Result<(), Failure> {
    let media_type = head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    if head.status.is_success()
        && !media_type.is_some_and(|media| media.contains("json") || media.contains("html"))
    {
        return Ok(());
    }
    let mut start = Vec::new();
    while start.len() < ERROR_BODY_BYTES
        && let Some(Ok(more)) = body.next().await
    {
        start.extend(more.into_inner());
    }
    let said = String::from_utf8_lossy(&start);
    let said = if said.is_empty() { head.status.canonical_reason().unwrap_or_default() } else { &said };
    Err(if head.status.is_success() {
        Failure::lasting(ModelError::Broken(format!(
            "it isn't a stream of events. Is the URL right? It says: {said}"
        )))
    } else {
        Failure::of_response(head.status.as_u16(), &head.headers, said)
    })
}

async fn decode(
    body: &mut Body,
    mut decoder: impl Decoder,
    first_word: &mut Option<Instant>,
    on_delta: OnDelta<'_>,
) -> Result<Reply, ModelError> {
    let (pace, mut is_paced) = (body.connection.pace.clone(), false);
    let mut events = SseByteStream::new(body);
    while let Some(event) = events.next().await {
        let event = event.map_err(|error| {
            let ours = error.source().and_then(|source| source.downcast_ref::<ModelError>());
            ours.cloned().unwrap_or_else(|| ModelError::Broken(error.to_string()))
        })?;
        let mut pass_on = |delta: Delta| {
            first_word.get_or_insert_with(Instant::now);
            on_delta(delta);
        };
        if let Some(data) = event.data.filter(|data| !data.trim().is_empty())
            && decoder.event(&data, &mut pass_on)?
        {
            // Reading to the end lets the connection be used again.
            pace.switch(false);
            let _ = timeout(BEAT, events.next()).await;
            break;
        }
        // So neither the first word waits, nor any of a reply that is over within a beat.
        if !is_paced && first_word.is_some_and(|came| came.elapsed() > BEAT) {
            is_paced = true;
            pace.switch(true);
        }
    }
    decoder.finish().ok_or_else(|| ModelError::Broken("the stream ended before the answer did.".into()))
}

fn silent(silence: Duration) -> ModelError {
    ModelError::Silent { seconds: silence.as_secs() }
}

/// Whether a URL names this machine.
pub fn is_loopback(url: &Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}

pub(crate) fn parse_event<'a, T: serde::Deserialize<'a>>(data: &'a str) -> Result<T, ModelError> {
    serde_json::from_str(data)
        .map_err(|error| ModelError::Broken(format!("an event isn't as expected: {error}")))
}

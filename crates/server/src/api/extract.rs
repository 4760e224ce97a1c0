//! The parts of a request. Each refuses in the API's own form.

use axum::body::Body;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, IF_MATCH};
use axum::http::request::Parts;
use futures_util::StreamExt;
use knowhow::{Caller, Code, Error};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::openapi::{Describe, Schemas, add_parameters};
use crate::error::Refusal;
use crate::input::wrong_field;

pub(crate) type As = axum::Extension<Caller>;

impl Describe for As {}

impl Describe for axum::http::HeaderMap {}

pub(crate) struct Path<T>(pub(crate) T);

impl<T> Describe for Path<T> {}

impl<T: DeserializeOwned + Send, S: Sync + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        Ok(Self(path.map_err(|_| Error::new(Code::NotFound, "Nothing has this id: it is ill-formed."))?.0))
    }
}

pub(crate) struct Query<T>(pub(crate) T);

impl<T: JsonSchema> Describe for Query<T> {
    fn describe(operation: &mut Value, schemas: &mut Schemas) {
        add_parameters(operation, schemas.query::<T>());
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        Ok(Self(axum::extract::Query::try_from_uri(&parts.uri).map_err(|error| wrong_field(&error))?.0))
    }
}

/// The revision that the caller last read, from `If-Match`.
pub(crate) struct Seen(pub(crate) Option<usize>);

impl Describe for Seen {
    fn describe(operation: &mut Value, _: &mut Schemas) {
        let description = "The skill's `ETag`. If it has changed since, the answer is 412.";
        add_parameters(
            operation,
            [
                json!({"name": "If-Match", "in": "header", "description": description, "schema": {"type": "string"}}),
            ],
        );
    }
}

impl<S: Sync> FromRequestParts<S> for Seen {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        let tag =
            parts.headers.get(IF_MATCH).filter(|tag| *tag != "*").map(|tag| tag.to_str().unwrap_or_default());
        // No revision is 0, so a tag that was never ours is stale.
        Ok(Self(tag.map(|tag| tag.trim_start_matches("W/").trim_matches('"').parse().unwrap_or(0))))
    }
}

/// A JSON body of at most `MIB` MiB.
pub(crate) struct Sent<T, const MIB: usize = 16>(pub(crate) T);

impl<T: JsonSchema, const MIB: usize> Describe for Sent<T, MIB> {
    fn describe(operation: &mut Value, schemas: &mut Schemas) {
        operation["requestBody"] =
            json!({"required": true, "content": {"application/json": {"schema": schemas.request::<T>()}}});
    }
}

impl<T: DeserializeOwned, S: Sync, const MIB: usize> FromRequest<S> for Sent<T, MIB> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self, Refusal> {
        // A form on another site can't send this type, which guards hosts that sign in by cookie.
        let media_type =
            request.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        if !media_type.to_ascii_lowercase().starts_with("application/json") {
            return Err(Refusal::malformed(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "Send `Content-Type: application/json`.",
            ));
        }
        let bytes = Upload(request.into_body()).read(MIB).await?;
        let not_json =
            |error| Refusal::malformed(StatusCode::BAD_REQUEST, format!("The body isn't JSON: {error}."));
        let Value::Object(fields) = serde_json::from_slice(&bytes).map_err(not_json)? else {
            return Err(Error::invalid("The body is a JSON object.").into());
        };
        Ok(Self(serde_path_to_error::deserialize(fields).map_err(|error| wrong_field(&error))?))
    }
}

/// A body that hasn't been read yet.
pub(crate) struct Upload(Body);

impl Describe for Upload {
    fn describe(operation: &mut Value, _: &mut Schemas) {
        let content = json!({"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}});
        operation["requestBody"] =
            json!({"required": true, "description": "A zip, a tar.gz or a SKILL.md", "content": content});
    }
}

impl<S: Sync> FromRequest<S> for Upload {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self, Refusal> {
        if request
            .headers()
            .get(CONTENT_TYPE)
            .is_some_and(|media_type| media_type.as_bytes().starts_with(b"multipart/"))
        {
            let advice = "Send the file itself as the body, not as a form: curl --data-binary @FILE";
            return Err(Refusal::malformed(StatusCode::UNSUPPORTED_MEDIA_TYPE, advice));
        }
        Ok(Self(request.into_body()))
    }
}

impl Upload {
    pub(crate) async fn read(self, most_mib: usize) -> Result<Vec<u8>, Refusal> {
        let check = |size: u64| {
            let too_large = || {
                Refusal::malformed(
                    StatusCode::PAYLOAD_TOO_LARGE,
                    format!("This body holds at most {most_mib} MiB."),
                )
            };
            if size > (most_mib as u64) << 20 { Err(too_large()) } else { Ok(()) }
        };
        check(axum::body::HttpBody::size_hint(&self.0).lower())?;
        let (mut bytes, mut chunks) = (Vec::new(), self.0.into_data_stream());
        while let Some(chunk) = chunks.next().await {
            bytes.extend_from_slice(
                &chunk.map_err(|_| Refusal::malformed(StatusCode::BAD_REQUEST, "The body broke off."))?,
            );
            check(bytes.len() as u64)?;
        }
        Ok(bytes)
    }
}

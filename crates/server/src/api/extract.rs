//! The parts of a request. Each refuses in the API's own form.

use std::convert::Infallible;
use std::marker::PhantomData;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, IF_MATCH};
use axum::http::request::Parts;
use knowhow::format::limits;
use knowhow::{Caller, Code, Error, ImportOptions, ImportReport, Importer, Permission};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::openapi::{Describe, Schemas, add_parameters};
use crate::body::UnreadBody;
use crate::error::Refusal;
use crate::input::wrong_field;
use crate::json;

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

/// A JSON body of at most `MIB` MiB and `VALUES` values, which hasn't been read yet.
pub(crate) struct JsonBody<T, const MIB: usize = 16, const VALUES: usize = { json::VALUES }> {
    body: UnreadBody,
    is_json: bool,
    holds: PhantomData<fn() -> T>,
}

impl<T: JsonSchema, const MIB: usize, const VALUES: usize> Describe for JsonBody<T, MIB, VALUES> {
    fn describe(operation: &mut Value, schemas: &mut Schemas) {
        operation["requestBody"] =
            json!({"required": true, "content": {"application/json": {"schema": schemas.request::<T>()}}});
    }
}

impl<T, S: Sync, const MIB: usize, const VALUES: usize> FromRequest<S> for JsonBody<T, MIB, VALUES> {
    type Rejection = Infallible;

    async fn from_request(request: Request, _: &S) -> Result<Self, Infallible> {
        let media_type =
            request.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let is_json = media_type.to_ascii_lowercase().starts_with("application/json");
        Ok(Self { body: UnreadBody::of(request), is_json, holds: PhantomData })
    }
}

impl<T: DeserializeOwned, const MIB: usize, const VALUES: usize> JsonBody<T, MIB, VALUES> {
    /// Reads it only if the caller has `permission`.
    pub(crate) async fn read(self, permission: Permission<'_>) -> Result<T, Refusal> {
        let body = self.body.permitted(permission).await?;
        // A form on another site can't send this type, which guards hosts that sign in by cookie.
        if !self.is_json {
            let advice = "Send `Content-Type: application/json`.";
            return Err(Refusal::malformed(StatusCode::UNSUPPORTED_MEDIA_TYPE, advice));
        }
        let parsed = json::parse(&body.read(MIB).await?, VALUES);
        let Value::Object(fields) = parsed.map_err(|error| Refusal::unparsed(&error))? else {
            return Err(Error::invalid("The body is a JSON object.").into());
        };
        Ok(json::into_typed(fields)?)
    }
}

/// An archive that hasn't been read yet.
pub(crate) struct Upload(UnreadBody);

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
        Ok(Self(UnreadBody::of(request)))
    }
}

impl Upload {
    /// Reading it takes an importer, which only a manager can get.
    pub(crate) async fn import(
        self,
        importer: Importer<'_>,
        options: &ImportOptions,
    ) -> Result<ImportReport, Refusal> {
        Ok(importer.import(self.0.read(limits::ARCHIVE_BYTES >> 20).await?, options).await?)
    }
}

/// A file of any kind that hasn't been read yet.
pub(crate) struct FileBody(pub(crate) UnreadBody);

impl Describe for FileBody {
    fn describe(operation: &mut Value, schemas: &mut Schemas) {
        Upload::describe(operation, schemas);
        operation["requestBody"]["description"] = "The file, of at most 100 MB".into();
    }
}

impl<S: Sync> FromRequest<S> for FileBody {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Result<Self, Refusal> {
        Ok(Self(Upload::from_request(request, state).await?.0))
    }
}

//! The kinds of answer.

use std::fs::File;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE, ETAG};
use axum::response::{IntoResponse, NoContent, Response};
use knowhow::SkillDetail;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use tokio_util::io::ReaderStream;

use super::openapi::{Describe, Schemas};

impl<T: JsonSchema> Describe for Json<T> {
    fn describe(operation: &mut Value, schemas: &mut Schemas) {
        operation["responses"]["200"] = schemas.json_response::<T>("Done");
    }
}

impl Describe for NoContent {
    fn describe(operation: &mut Value, _: &mut Schemas) {
        operation["responses"]["204"] = json!({"description": "Done"});
    }
}

pub(super) struct Made<T>(pub(super) T);

impl<T: JsonSchema> Describe for Made<T> {
    fn describe(operation: &mut Value, schemas: &mut Schemas) {
        operation["responses"]["201"] = schemas.json_response::<T>("Made");
    }
}

impl<T: Serialize> IntoResponse for Made<T> {
    fn into_response(self) -> Response {
        (StatusCode::CREATED, Json(self.0)).into_response()
    }
}

/// A skill, with its revision as the `ETag`.
pub(super) struct Tagged(pub(super) SkillDetail);

impl Describe for Tagged {
    fn describe(operation: &mut Value, schemas: &mut Schemas) {
        Json::<SkillDetail>::describe(operation, schemas);
        let tag = json!({"description": "A space's skill's revision, for `If-Match`", "schema": {"type": "string"}});
        operation["responses"]["200"]["headers"]["ETag"] = tag;
    }
}

impl IntoResponse for Tagged {
    fn into_response(self) -> Response {
        (self.0.summary.revision.map(|revision| [(ETAG, format!("\"{revision}\""))]), Json(self.0))
            .into_response()
    }
}

/// Bytes that a browser saves and never shows, whatever they are: a skill's file may be a page with a script.
pub(crate) struct Download<const IS_ZIP: bool>(pub(crate) Bytes);

impl<const IS_ZIP: bool> Download<IS_ZIP> {
    const MEDIA_TYPE: &str = if IS_ZIP { "application/zip" } else { "application/octet-stream" };
}

impl<const IS_ZIP: bool> Describe for Download<IS_ZIP> {
    fn describe(operation: &mut Value, _: &mut Schemas) {
        operation["responses"]["200"] =
            json!({"description": "The bytes", "content": {Self::MEDIA_TYPE: {}}});
    }
}

impl<const IS_ZIP: bool> IntoResponse for Download<IS_ZIP> {
    fn into_response(self) -> Response {
        let disposition = if IS_ZIP { "attachment; filename=\"skills.zip\"" } else { "attachment" };
        ([(CONTENT_TYPE, Self::MEDIA_TYPE), (CONTENT_DISPOSITION, disposition)], self.0).into_response()
    }
}

/// A [`Download`] that is streamed from a file.
pub(super) struct ZipFile(pub(super) File);

impl Describe for ZipFile {
    fn describe(operation: &mut Value, schemas: &mut Schemas) {
        Download::<true>::describe(operation, schemas);
    }
}

impl IntoResponse for ZipFile {
    fn into_response(self) -> Response {
        let length = self.0.metadata().ok().map(|metadata| [(CONTENT_LENGTH, metadata.len())]);
        let chunks = ReaderStream::with_capacity(tokio::fs::File::from_std(self.0), 256 << 10);
        (length, Download::<true>(Bytes::new())).into_response().map(|_| Body::from_stream(chunks))
    }
}

//! The images and files of a conversation.

use axum::Extension;
use axum::body::Bytes;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use knowhow::Uuid;
use knowhow::model::{Blob, File, Image, Part};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Answer;
use super::extract::{As, Path};
use super::openapi::{Api, Describe, Schemas};

#[rustfmt::skip]
pub(super) fn add_to(api: &mut Api) {
    api.add("conversation.attachment", "GET /conversations/{id}/attachments/{digest}", "The bytes of an image or a file", read);
}

/// An image or a file, without its bytes.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Attachment {
    /// The SHA-256 of its bytes, in hex.
    pub digest: String,
    /// As its tool gave it.
    pub media_type: String,
    /// In bytes.
    pub size: usize,
    /// Only a file has one.
    pub name: Option<String>,
}

impl Attachment {
    pub(super) fn of(part: &Part) -> Option<Self> {
        let Blob { digest, media_type, size, .. } = part.blobs().next()?.clone();
        let name = if let Part::File(file) = part { Some(file.name.clone()) } else { None };
        Some(Self { digest, media_type, size, name })
    }
}

struct Served(File);

impl Describe for Served {
    fn describe(operation: &mut Value, _: &mut Schemas) {
        operation["responses"]["200"] = json!({"description": "The bytes", "content": {"*/*": {}}});
    }
}

impl IntoResponse for Served {
    /// A browser may show a picture. Anything else is only saved, as it may be a page with a script.
    fn into_response(self) -> Response {
        let File { name, blob } = self.0;
        let (media_type, disposition) = if Image::MEDIA_TYPES.contains(&&*blob.media_type) {
            (blob.media_type, "inline".to_owned())
        } else {
            let name = utf8_percent_encode(&name, NON_ALPHANUMERIC);
            ("application/octet-stream".to_owned(), format!("attachment; filename*=UTF-8''{name}"))
        };
        let headers = [(CONTENT_TYPE, media_type), (CONTENT_DISPOSITION, disposition)];
        (headers, Bytes::from_owner(blob.bytes.unwrap_or_default())).into_response()
    }
}

async fn read(Extension(me): As, Path((id, digest)): Path<(Uuid, String)>) -> Answer<Served> {
    Ok(Served(me.attachment(id, &digest).await?))
}

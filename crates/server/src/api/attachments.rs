//! The images and files of a conversation.

use axum::Extension;
use axum::body::Body;
use axum::http::header::{
    CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS,
};
use axum::response::{IntoResponse, Response};
use knowhow::model::{File, Image};
use knowhow::{Attachment, FileStream, Uuid, safe_name};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Answer;
use super::extract::{As, FileBody, Path, Query};
use super::openapi::{Api, Describe, Schemas};
use super::respond::Made;

#[rustfmt::skip]
pub(super) fn add_to(api: &mut Api) {
    api.add("conversation.upload", "POST /conversations/{id}/attachments", "Upload a file for a turn's `files`", upload);
    api.add("conversation.attachment", "GET /conversations/{id}/attachments/{digest}", "The bytes of an image or a file", read);
    api.add("conversation.file", "GET /conversations/{id}/files/{*path}", "The bytes of a file in its workspace", read_path);
}

#[derive(Deserialize, JsonSchema)]
struct Uploaded {
    /// The file's name. The default is `file`.
    #[serde(default)]
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct SavedAs {
    /// The name to save it under, as files with the same bytes have one digest.
    name: Option<String>,
}

struct Served(FileStream);

impl Describe for Served {
    fn describe(operation: &mut Value, _: &mut Schemas) {
        operation["responses"]["200"] = json!({"description": "The bytes", "content": {"*/*": {}}});
    }
}

impl IntoResponse for Served {
    /// A browser may show a picture. Anything else is only saved, as it may be a page with a script.
    fn into_response(self) -> Response {
        let FileStream { file: File { name, blob }, chunks } = self.0;
        let (media_type, disposition) = if Image::MEDIA_TYPES.contains(&&*blob.media_type) {
            (&*blob.media_type, "inline")
        } else {
            ("application/octet-stream", "attachment")
        };
        let name = utf8_percent_encode(&name, NON_ALPHANUMERIC);
        let headers = [
            (CONTENT_TYPE, media_type.to_owned()),
            (CONTENT_DISPOSITION, format!("{disposition}; filename*=UTF-8''{name}")),
            (CONTENT_LENGTH, blob.size.to_string()),
            (CONTENT_SECURITY_POLICY, "sandbox".into()),
            (X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
        ];
        (headers, Body::from_stream(chunks)).into_response()
    }
}

async fn upload(
    Extension(me): As,
    Path(id): Path<Uuid>,
    Query(Uploaded { name }): Query<Uploaded>,
    FileBody(body): FileBody,
) -> Answer<Made<Attachment>> {
    let size = body.size();
    Ok(Made(body.pipe(|source| me.upload(id, &name, size, source)).await?.into()))
}

async fn read(
    Extension(me): As,
    Path((id, digest)): Path<(Uuid, String)>,
    Query(SavedAs { name }): Query<SavedAs>,
) -> Answer<Served> {
    let mut stream = me.download(id, &digest).await?;
    stream.file.name = safe_name(&name.unwrap_or(stream.file.name));
    Ok(Served(stream))
}

async fn read_path(Extension(me): As, Path((id, path)): Path<(Uuid, String)>) -> Answer<Served> {
    Ok(Served(me.workspace_file(id, &path).await?))
}

//! The `send_file` directive, which carries a reply's files.

use knowhow::model::File;
use knowhow::{Answer, Caller};
use schemars::JsonSchema;
use serde::Serialize;

/// As base64, this many leave room for the rest in a frame of 16 MiB.
const INLINE_BYTES: usize = 10 << 20;

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Directive {
    SendFile { files: Vec<SentFile> },
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct SentFile {
    name: String,
    mime_type: String,
    /// A base64 `data:` URL. Past 10 MiB for one reply, it is the path of the file's REST route.
    url: String,
}

impl Directive {
    pub(super) async fn of(answer: &Answer, caller: &Caller) -> Self {
        let (conversation, mut room, mut files) = (answer.conversation_id, INLINE_BYTES, Vec::new());
        for File { name, blob } in &answer.files {
            let url = if blob.size <= room
                && let Ok(mut loaded) = caller.attachment(conversation, &blob.digest).await
            {
                room -= blob.size;
                loaded.blob.media_type.clone_from(&blob.media_type);
                loaded.blob.data_url()
            } else {
                format!("/api/conversations/{conversation}/attachments/{}", blob.digest)
            };
            files.push(SentFile { name: name.clone(), mime_type: blob.media_type.clone(), url });
        }
        Self::SendFile { files }
    }
}

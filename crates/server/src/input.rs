//! What a user sends for a turn, the same on the socket and on REST.

use std::io::Write;

use knowhow::model::{Blob, File, Image};
use knowhow::{Error, Input};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Starts a turn.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TurnRequest {
    /// At most 1 MiB. It is stored exactly as it is.
    #[serde(default)]
    pub message: String,
    /// A skill for this turn only. One that doesn't resolve refuses the turn; a blank one is none.
    pub skill: Option<String>,
    /// Who answers this turn, if not the usual agent.
    pub agent: Option<String>,
    /// One of the configured models.
    pub model: Option<String>,
    /// Whether the reply is sent as it comes. The default is true on the socket, and false on REST.
    pub stream: Option<bool>,
    /// Entries of `{url, detail?}`, with an https or base64 data URL. A malformed one is dropped.
    #[serde(default)]
    pub images: Value,
    /// Entries of `{name, url, mimeType?}` with a base64 data URL, or `{name, digest}` of an upload. A malformed one is
    /// dropped, and so is one with any other URL. With a file, the message may be empty.
    #[serde(default)]
    pub files: Value,
}

impl TurnRequest {
    pub(crate) fn into_input(self) -> Input {
        let image = |entry: &Value| {
            let detail = if entry["detail"].is_null() { None } else { Some(entry["detail"].as_str()?) };
            Image::new(entry["url"].as_str()?, detail)
        };
        let images = self.images.as_array().into_iter().flatten().filter_map(image).collect();
        let agent = self.agent.filter(|agent| !agent.trim().is_empty());
        let files = self.files.as_array().into_iter().flatten().filter_map(file).collect();
        Input { text: self.message, skill: self.skill, agent, model: self.model, images, files, label: None }
    }
}

fn file(entry: &Value) -> Option<File> {
    let name = entry["name"].as_str().filter(|name| !name.is_empty())?.to_owned();
    let mut blob = if let Some(digest) = entry["digest"].as_str() {
        Blob { digest: digest.into(), media_type: String::new(), size: 0, bytes: None }
    } else {
        match entry["url"].as_str()?.strip_prefix("data:")?.split_once(";base64,")? {
            (media_type, "") => Blob::new(media_type, []),
            (media_type, digits) => Blob::from_base64(media_type, digits)?,
        }
    };
    if let Some(media_type) = entry["mimeType"].as_str() {
        blob.media_type = media_type.into();
    }
    Some(File { name, blob })
}

/// Names the field that is wrong, and doesn't repeat a long value.
pub(crate) fn wrong_field(error: &impl std::fmt::Display) -> Error {
    Error::invalid(shortened(error))
}

/// The first 300 bytes. The rest is never formatted.
pub(crate) fn shortened(message: &impl std::fmt::Display) -> String {
    let mut start = std::io::Cursor::new([0; 300]);
    let _ = write!(start, "{message}");
    let (bytes, _) = start.get_ref().split_at(usize::try_from(start.position()).unwrap_or_default());
    bytes.utf8_chunks().map(|chunk| chunk.valid()).collect()
}

//! What a user's message or a tool's result is made of.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// One piece of a message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Text(String),
    Image(Image),
    File(File),
}

impl Part {
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn image(&self) -> Option<&Image> {
        if let Self::Image(image) = self { Some(image) } else { None }
    }

    /// A copy that doesn't keep its bytes in memory.
    #[must_use]
    pub fn unloaded(&self) -> Self {
        let mut part = self.clone();
        match &mut part {
            Self::Image(Image { source: ImageSource::Bytes { original, scaled }, .. }) => {
                scaled.iter_mut().chain([original]).for_each(|blob| blob.bytes = None);
            }
            Self::File(file) => file.blob.bytes = None,
            Self::Text(_) | Self::Image(_) => {}
        }
        part
    }

    /// The file that it is. An image with no name is named for its digest.
    pub fn as_file(&self) -> Option<File> {
        match self {
            Self::File(file) => Some(file.clone()),
            Self::Image(Image { source: ImageSource::Bytes { original, .. }, name, .. }) => {
                let extension = original.media_type.trim_start_matches("image/");
                let name =
                    name.clone().unwrap_or_else(|| format!("image-{:.8}.{extension}", original.digest));
                Some(File { name, blob: original.clone() })
            }
            Self::Text(_) | Self::Image(_) => None,
        }
    }

    /// The bytes that it refers to.
    pub fn blobs(&self) -> impl Iterator<Item = &Blob> {
        let (first, second) = match self {
            Self::Image(Image { source: ImageSource::Bytes { original, scaled }, .. }) => {
                (Some(original), scaled.as_ref())
            }
            Self::File(file) => (Some(&file.blob), None),
            Self::Text(_) | Self::Image(_) => (None, None),
        };
        first.into_iter().chain(second)
    }
}

/// Bytes that are known by their digest, so that a history can be read without them.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blob {
    /// The SHA-256 of the bytes, in hex.
    pub digest: String,
    pub media_type: String,
    pub size: usize,
    /// `None` until they are loaded. A model is always given the bytes of the images that it is sent.
    #[serde(skip)]
    pub bytes: Option<Arc<[u8]>>,
}

impl Blob {
    pub fn new(media_type: impl Into<String>, bytes: impl Into<Arc<[u8]>>) -> Self {
        let bytes = bytes.into();
        let digest = hex::encode(Sha256::digest(&bytes));
        Self { digest, media_type: media_type.into(), size: bytes.len(), bytes: Some(bytes) }
    }

    /// `None` unless `digits` is base64 of at least one byte.
    pub fn from_base64(media_type: &str, digits: &str) -> Option<Self> {
        let bytes = BASE64_STANDARD_NO_PAD.decode(digits.trim_end_matches('=')).ok()?;
        (!bytes.is_empty()).then(|| Self::new(media_type, bytes))
    }

    pub fn base64(&self) -> String {
        BASE64_STANDARD.encode(self.bytes.as_deref().unwrap_or_default())
    }

    pub fn data_url(&self) -> String {
        let mut url = format!("data:{};base64,", self.media_type);
        BASE64_STANDARD.encode_string(self.bytes.as_deref().unwrap_or_default(), &mut url);
        url
    }
}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {} bytes, {}", self.media_type, self.size, self.digest)
    }
}

/// A picture that a model can look at.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    #[serde(flatten)]
    pub source: ImageSource,
    /// `low`, `high` or `auto`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Its file's name, if it came as a file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// Where an image's pixels are.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ImageSource {
    /// The model's server fetches it.
    Link { url: String },
    Bytes {
        original: Blob,
        /// A smaller copy, which a model is sent in place of the original.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        scaled: Option<Blob>,
    },
}

impl Image {
    /// The formats that every provider takes.
    pub const MEDIA_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

    /// Takes an `https` URL or a base64 `data:` one of a PNG, JPEG, GIF or WebP, and a `detail` of `low`, `high` or `auto`.
    pub fn new(url: impl AsRef<str>, detail: Option<&str>) -> Option<Self> {
        let url = url.as_ref();
        let source = match url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")) {
            Some((media_type, digits)) => Self::from_blob(Blob::from_base64(media_type, digits)?)?.source,
            None if url::Url::parse(url).ok()?.scheme() == "https" => ImageSource::Link { url: url.into() },
            None => return None,
        };
        matches!(detail, None | Some("low" | "high" | "auto")).then(|| Self {
            source,
            detail: detail.map(str::to_owned),
            name: None,
        })
    }

    /// `None` unless its media type is that of a PNG, JPEG, GIF or WebP.
    pub fn from_blob(mut original: Blob) -> Option<Self> {
        if original.media_type == "image/jpg" {
            original.media_type = "image/jpeg".into();
        }
        Self::MEDIA_TYPES.contains(&&*original.media_type).then_some(Self {
            source: ImageSource::Bytes { original, scaled: None },
            detail: None,
            name: None,
        })
    }

    /// The bytes that a model is sent, unless the image is a link.
    pub fn sent(&self) -> Option<&Blob> {
        let ImageSource::Bytes { original, scaled } = &self.source else { return None };
        Some(scaled.as_ref().unwrap_or(original))
    }

    pub fn sent_mut(&mut self) -> Option<&mut Blob> {
        let ImageSource::Bytes { original, scaled } = &mut self.source else { return None };
        Some(scaled.as_mut().unwrap_or(original))
    }

    /// Its link, or a `data:` URL of the bytes that a model is sent.
    pub fn url(&self) -> Cow<'_, str> {
        match &self.source {
            ImageSource::Link { url } => url.into(),
            ImageSource::Bytes { original, scaled } => scaled.as_ref().unwrap_or(original).data_url().into(),
        }
    }
}

/// A file of any kind. People can download it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct File {
    pub name: String,
    #[serde(flatten)]
    pub blob: Blob,
}

impl File {
    /// Its media type is taken from its name, once it is attached or delivered.
    pub fn new(name: impl Into<String>, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self { name: name.into(), blob: Blob::new("application/octet-stream", bytes) }
    }

    pub fn is_pdf(&self) -> bool {
        self.blob.media_type == "application/pdf"
    }

    /// What a model is told of it.
    pub fn note(&self) -> String {
        format!("[A file of {} bytes, named {:?}.]", self.blob.size, self.name)
    }
}

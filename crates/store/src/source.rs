//! The typed form of a skill's id.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::sql::stored_as;

const APP: &str = "app:";

/// Names something that text was copied from. As text it is `app:NAME` or a UUID.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum SourceId {
    /// Something that the app has by this name.
    App(String),
    /// A skill in the database. Its purge also removes the copies.
    Stored(Uuid),
}

impl SourceId {
    /// Its UUID, if it is in the database.
    pub fn stored(&self) -> Option<Uuid> {
        if let Self::Stored(id) = self { Some(*id) } else { None }
    }
}

impl fmt::Display for SourceId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::App(name) => write!(f, "{APP}{name}"),
            Self::Stored(id) => id.fmt(f),
        }
    }
}

impl FromStr for SourceId {
    type Err = uuid::Error;

    fn from_str(text: &str) -> Result<Self, uuid::Error> {
        match text.strip_prefix(APP) {
            Some(name) => Ok(Self::App(name.to_owned())),
            None => text.parse().map(Self::Stored),
        }
    }
}

impl From<SourceId> for String {
    fn from(id: SourceId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for SourceId {
    type Error = uuid::Error;

    fn try_from(text: String) -> Result<Self, uuid::Error> {
        text.parse()
    }
}

// A host's tool could once give any text as a source, which counts as one of the app's names.
stored_as!(SourceId as Text, String::from, |text: String| Some(text.parse().unwrap_or(SourceId::App(text))));

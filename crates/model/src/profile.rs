use std::str::FromStr;

use schemars::JsonSchema;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

/// What a turn needs to know about its model.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Profile {
    pub name: String,
    /// Whose API it speaks and its name there, as traces show them.
    pub provider: &'static str,
    pub model: String,
    pub placement: Placement,
    /// How many input tokens it holds.
    pub context: usize,
    /// Its server cuts a prompt that is too long instead of refusing it, so none may be sent.
    pub drops_overflow: bool,
    /// If not, a note stands for each image, and their bytes aren't loaded.
    pub takes_images: bool,
    /// Whether a PDF in a user's message is sent as it is.
    pub takes_pdfs: bool,
}

impl Profile {
    /// The profile of a model that nothing is known about.
    pub fn new(name: impl Into<String>) -> Self {
        let name = name.into();
        Self {
            provider: "custom",
            model: name.clone(),
            name,
            placement: Placement::default(),
            context: crate::table::Known::of("").context,
            drops_overflow: false,
            takes_images: true,
            takes_pdfs: false,
        }
    }
}

/// Where instructions for one turn, such as a named skill, go in the prompt.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Placement {
    /// A system message next to the user's, so the cached history survives.
    AfterHistory,
    /// The end of the leading system text. It loses the cache, but no chat template refuses or drops it.
    #[default]
    First,
    /// A separate part at the start of the user's message. It keeps the cache with any template.
    User,
}

impl FromStr for Placement {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(text.into_deserializer())
    }
}

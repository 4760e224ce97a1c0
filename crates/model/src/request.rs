use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Controls, Part, Replay};

/// One call of a model, in the order that providers cache it.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Request {
    pub tools: Vec<ToolSpec>,
    /// The leading system text.
    pub system: String,
    /// How many bytes at the end of the system text are for this turn only.
    pub turn_system_bytes: usize,
    pub messages: Vec<Message>,
    /// No later request will repeat it, so it isn't worth caching.
    pub is_one_off: bool,
    #[serde(skip)]
    pub controls: Controls,
}

impl Request {
    /// The system text that later turns repeat.
    pub fn lasting_system(&self) -> &str {
        self.system.get(..self.system.len().saturating_sub(self.turn_system_bytes)).unwrap_or(&self.system)
    }

    pub(crate) fn turn_system(&self) -> Option<&str> {
        Some(self.system[self.lasting_system().len()..].trim_start()).filter(|text| !text.is_empty())
    }
}

/// A tool, as the model is told of it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema for the arguments.
    pub parameters: Value,
}

impl ToolSpec {
    /// The vendors insist on a schema that says it is of an object.
    pub(crate) fn object_schema(&self) -> Value {
        let mut schema = self.parameters.as_object().cloned().unwrap_or_default();
        schema.entry("type").or_insert("object".into());
        schema.entry("properties").or_insert(json!({}));
        schema.into()
    }
}

/// One message after the leading system text.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
pub enum Message {
    /// Instructions for this turn. The user's message follows.
    System {
        text: String,
    },
    User {
        /// Texts for this turn only, which come before the parts.
        preface: Vec<String>,
        parts: Vec<Part>,
    },
    Assistant {
        text: String,
        calls: Vec<ToolCall>,
        #[serde(skip)]
        replay: Replay,
    },
    Tool {
        call_id: String,
        parts: Vec<Part>,
        is_error: bool,
    },
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { preface: Vec::new(), parts: vec![Part::Text(text.into())] }
    }

    pub fn assistant(text: impl Into<String>) -> Self {
        Self::Assistant { text: text.into(), calls: Vec::new(), replay: Replay::default() }
    }

    pub fn tool(call_id: impl Into<String>, text: impl Into<String>, is_error: bool) -> Self {
        Self::Tool { call_id: call_id.into(), parts: vec![Part::Text(text.into())], is_error }
    }

    /// Its text, or the first of its parts that is text.
    pub fn text(&self) -> &str {
        match self {
            Self::System { text } | Self::Assistant { text, .. } => text,
            Self::User { parts, .. } | Self::Tool { parts, .. } => {
                parts.iter().find_map(Part::text).unwrap_or_default()
            }
        }
    }

    /// Only a user's message and a tool's result have any.
    pub fn parts(&self) -> &[Part] {
        match self {
            Self::User { parts, .. } | Self::Tool { parts, .. } => parts,
            Self::System { .. } | Self::Assistant { .. } => &[],
        }
    }

    pub fn parts_mut(&mut self) -> &mut [Part] {
        match self {
            Self::User { parts, .. } | Self::Tool { parts, .. } => parts,
            Self::System { .. } | Self::Assistant { .. } => &mut [],
        }
    }
}

/// A model's wish to run a tool.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, so not always JSON.
    pub arguments: String,
}

impl ToolCall {
    /// The arguments as a JSON object. Models write nothing at all for a tool that takes none.
    pub fn parse_arguments(&self) -> serde_json::Result<serde_json::Map<String, Value>> {
        if self.arguments.trim().is_empty() {
            Ok(serde_json::Map::new())
        } else {
            serde_json::from_str(&self.arguments)
        }
    }

    /// The arguments as the tool gets them, or as text if they aren't JSON.
    pub fn shown_arguments(&self) -> Value {
        self.parse_arguments().map_or_else(|_| self.arguments.as_str().into(), Into::into)
    }

    /// Servers check past calls too, so one that a model garbled would fail every later turn.
    pub(crate) fn safe_arguments(&self) -> &str {
        if !self.arguments.trim().is_empty() && self.parse_arguments().is_ok() {
            &self.arguments
        } else {
            "{}"
        }
    }

    pub(crate) fn safe_name(&self) -> Cow<'_, str> {
        if Self::is_safe(&self.name, 64) { Cow::Borrowed(&self.name) } else { "unknown_tool".into() }
    }

    /// Whether every provider accepts its id.
    pub fn has_safe_id(&self) -> bool {
        Self::is_safe(&self.id, 40)
    }

    fn is_safe(word: &str, longest: usize) -> bool {
        (1..=longest).contains(&word.len())
            && word.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_' || b == b'-')
    }

    /// An id that no other call has, and that every provider accepts.
    pub fn new_id() -> String {
        format!("call_{}", uuid::Uuid::new_v4().simple())
    }
}

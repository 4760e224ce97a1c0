//! What one request asks of its answer, and how each API is told.

use serde_json::{Value, json};

/// The default leaves all to the model and its configuration.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Controls {
    /// It can lower the configured limit, and never raise it.
    pub max_output: Option<u32>,
    pub must_call: Option<MustCall>,
    /// The answer may call no tool. The tools stay in the request, as the history refers to them.
    pub tools_off: bool,
    pub json: Option<JsonFormat>,
}

/// The answer is to be a tool call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MustCall {
    Any,
    Tool(String),
}

/// The answer's text is to be JSON.
#[derive(Debug, Clone, PartialEq)]
pub enum JsonFormat {
    Object,
    Schema { name: String, schema: Value, strict: bool },
}

impl Controls {
    pub(crate) fn limit(&self, configured: Option<u32>) -> Option<u32> {
        self.max_output.into_iter().chain(configured).min()
    }
}

impl MustCall {
    pub(crate) fn for_chat(&self) -> Value {
        match self {
            Self::Any => "required".into(),
            Self::Tool(name) => json!({"type": "function", "function": {"name": name}}),
        }
    }

    pub(crate) fn for_responses(&self) -> Value {
        match self {
            Self::Any => "required".into(),
            Self::Tool(name) => json!({"type": "function", "name": name}),
        }
    }

    pub(crate) fn for_anthropic(&self) -> Value {
        match self {
            Self::Any => json!({"type": "any"}),
            Self::Tool(name) => json!({"type": "tool", "name": name}),
        }
    }
}

impl JsonFormat {
    pub(crate) fn for_chat(&self) -> Value {
        match self {
            Self::Object => json!({"type": "json_object"}),
            Self::Schema { name, schema, strict } => {
                json!({"type": "json_schema", "json_schema": {"name": name, "schema": schema, "strict": strict}})
            }
        }
    }

    pub(crate) fn for_responses(&self) -> Value {
        match self {
            Self::Object => json!({"type": "json_object"}),
            Self::Schema { name, schema, strict } => {
                json!({"type": "json_schema", "name": name, "schema": schema, "strict": strict})
            }
        }
    }

    /// The API has no format without a schema.
    pub(crate) fn for_anthropic(&self) -> Option<Value> {
        let Self::Schema { schema, .. } = self else { return None };
        Some(json!({"type": "json_schema", "schema": schema}))
    }
}

//! A chat completion's request. What would change the answer's form and can't be honoured is refused.

use knowhow::model::{Controls, Image, JsonFormat, Message, MustCall, Part, Replay, ToolCall, ToolSpec};
use knowhow::{Completion, Error, Result};
use serde::Deserialize;
use serde_json::{Map, Value, json};

#[derive(Deserialize)]
pub(super) struct ChatRequest {
    pub(super) model: String,
    messages: Vec<WireMessage>,
    skill: Option<String>,
    pub(super) stream: Option<bool>,
    #[serde(default)]
    pub(super) stream_options: Value,
    tools: Option<Vec<WireTool>>,
    #[serde(default)]
    tool_choice: Value,
    pub(super) parallel_tool_calls: Option<bool>,
    response_format: Option<Format>,
    max_completion_tokens: Option<i64>,
    max_tokens: Option<i64>,
    // These are read only to be refused.
    n: Option<Value>,
    stop: Option<Value>,
    logprobs: Option<Value>,
    functions: Option<Value>,
    audio: Option<Value>,
}

#[derive(Deserialize)]
struct WireMessage {
    role: Role,
    #[serde(default)]
    content: Value,
    tool_calls: Option<Vec<WireCall>>,
    tool_call_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    System,
    Developer,
    User,
    Assistant,
    Tool,
}

#[derive(Deserialize)]
struct WireCall {
    id: String,
    function: Called,
}

#[derive(Deserialize)]
struct Called {
    name: String,
    arguments: String,
}

#[derive(Deserialize)]
struct WireTool {
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    description: Option<String>,
    parameters: Option<Map<String, Value>>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Format {
    Text,
    JsonObject,
    JsonSchema { json_schema: Schema },
}

#[derive(Deserialize)]
struct Schema {
    name: String,
    #[serde(rename = "schema")]
    shape: Value,
    strict: Option<bool>,
}

impl ChatRequest {
    pub(super) fn into_completion(self, space: Option<String>) -> Result<Completion> {
        let is_unset = |value: &Value| [json!(false), json!(1), json!(""), json!([])].contains(value);
        let is_set = |(_, value): &(_, Option<Value>)| value.as_ref().is_some_and(|value| !is_unset(value));
        let unsupported = [
            ("n", self.n),
            ("stop", self.stop),
            ("logprobs", self.logprobs),
            ("functions", self.functions),
            ("audio", self.audio),
        ];
        if let Some((key, _)) = unsupported.into_iter().find(is_set) {
            return Err(Error::invalid(format!("`{key}` isn't supported. Leave it out.")));
        }
        let message = |(at, message): (usize, WireMessage)| {
            message.read().map_err(|why| Error::invalid(format!("messages[{at}]: {why}")))
        };
        let messages = self.messages.into_iter().enumerate().map(message).collect::<Result<_>>()?;
        let mut tools: Vec<_> = self.tools.into_iter().flatten().map(|tool| tool.function.into()).collect();
        if self.tool_choice == "none" {
            tools.clear();
        }
        let controls = Controls {
            // Some clients write -1 for no limit.
            max_output: self
                .max_completion_tokens
                .or(self.max_tokens)
                .filter(|most| *most > 0)
                .and_then(|most| most.try_into().ok()),
            must_call: must_call(&self.tool_choice, &tools)?,
            tools_off: false,
            json: self.response_format.and_then(Format::json),
        };
        Ok(Completion { space, agent: self.model, skill: self.skill, messages, tools, controls })
    }
}

fn must_call(choice: &Value, tools: &[ToolSpec]) -> Result<Option<MustCall>> {
    if choice.is_null() || choice == "auto" || choice == "none" {
        return Ok(None);
    }
    let named = tools.iter().find(|tool| choice["function"]["name"] == tool.name);
    let call = named.map(|tool| MustCall::Tool(tool.name.clone()));
    let call = call.or((choice == "required" && !tools.is_empty()).then_some(MustCall::Any));
    call.map(Some)
        .ok_or_else(|| Error::invalid("`tool_choice` is auto, none, required or one of the `tools`."))
}

impl WireMessage {
    fn read(self) -> Result<Message, &'static str> {
        let parts = content(self.content)?;
        let text = || parts.iter().filter_map(Part::text).collect::<String>();
        let call = |WireCall { id, function: Called { name, arguments } }| ToolCall { id, name, arguments };
        match self.role {
            Role::User => Ok(Message::User { preface: Vec::new(), parts }),
            _ if parts.iter().any(|part| part.image().is_some()) => Err("Only a user's message has images."),
            Role::System | Role::Developer => Ok(Message::System { text: text() }),
            Role::Assistant => {
                let calls = self.tool_calls.into_iter().flatten().map(call).collect();
                Ok(Message::Assistant { text: text(), calls, replay: Replay::default() })
            }
            Role::Tool => {
                let call_id = self.tool_call_id.ok_or("A tool's message needs a `tool_call_id`.")?;
                Ok(Message::tool(call_id, text(), false))
            }
        }
    }
}

/// Texts that follow each other are joined, as some servers take only one text for a message.
fn content(content: Value) -> Result<Vec<Part>, &'static str> {
    let given = match content {
        Value::Null => Vec::new(),
        Value::String(text) => return Ok(vec![Part::Text(text)]),
        Value::Array(parts) => parts,
        _ => return Err("`content` is text or a list of parts."),
    };
    let mut parts = Vec::new();
    for part in &given {
        match part["type"].as_str() {
            Some(kind @ ("text" | "refusal")) => {
                let text = part[kind].as_str().ok_or("A part lacks its text.")?;
                match parts.last_mut() {
                    Some(Part::Text(before)) => before.extend(["\n\n", text]),
                    _ => parts.push(Part::Text(text.into())),
                }
            }
            Some("image_url") => {
                let image = &part["image_url"];
                let image = image["url"].as_str().and_then(|url| Image::new(url, image["detail"].as_str()));
                let wrong = "An image is an https URL, or a base64 data URL of a PNG, JPEG, GIF or WebP.";
                parts.push(Part::Image(image.ok_or(wrong)?));
            }
            _ => return Err("A part is `text` or `image_url`. Files and audio aren't supported."),
        }
    }
    if parts.is_empty() {
        parts.push(Part::Text(String::new()));
    }
    Ok(parts)
}

impl From<Function> for ToolSpec {
    fn from(Function { name, description, parameters }: Function) -> Self {
        let parameters = parameters.map_or_else(|| json!({"type": "object", "properties": {}}), Into::into);
        Self { name, description: description.unwrap_or_default(), parameters }
    }
}

impl Format {
    fn json(self) -> Option<JsonFormat> {
        match self {
            Self::Text => None,
            Self::JsonObject => Some(JsonFormat::Object),
            Self::JsonSchema { json_schema: Schema { name, shape: schema, strict } } => {
                Some(JsonFormat::Schema { name, schema, strict: strict.unwrap_or_default() })
            }
        }
    }
}

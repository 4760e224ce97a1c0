use serde::Deserialize;
use serde_json::{Map, Value};

use crate::http::{Decoder, Progress, parse_event};
use crate::{Api, Delta, ModelError, OnDelta, Reply, Stop, ToolCall, Usage};

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<WireUsage>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<WireDelta>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct WireDelta {
    content: Option<String>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    reasoning_details: Option<Vec<Map<String, Value>>>,
    tool_calls: Option<Vec<CallDelta>>,
}

impl WireDelta {
    /// Some gateways send empty deltas to keep a connection open.
    fn has_content(&self) -> bool {
        let functions = self.tool_calls.iter().flatten().filter_map(|call| call.function.as_ref());
        let mut texts = [&self.content, &self.refusal, &self.reasoning_content, &self.reasoning]
            .into_iter()
            .chain(functions.flat_map(|function| [&function.name, &function.arguments]))
            .flatten();
        texts.any(|text| !text.is_empty())
            || self.reasoning_details.as_ref().is_some_and(|all| !all.is_empty())
    }
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<u64>,
    id: Option<String>,
    function: Option<FunctionDelta>,
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct FunctionDelta {
    name: Option<String>,
    arguments: Option<String>,
}

#[derive(Deserialize)]
struct WireUsage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    prompt_tokens_details: Option<PromptDetails>,
    prompt_cache_hit_tokens: Option<u64>,
    cost: Option<Value>,
}

#[derive(Default, Deserialize)]
struct PromptDetails {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
}

pub(crate) struct Chunks {
    api: Api,
    reply: Reply,
    /// The stream's index for each of the reply's calls.
    indexes: Vec<Option<u64>>,
    /// Gemini's thought signature for each of them.
    extra_content: Vec<Value>,
    /// The reasoning, and the field that it came in.
    reasoning: (&'static str, String),
    reasoning_details: Vec<Map<String, Value>>,
    ended: bool,
}

impl Decoder for Chunks {
    fn event(&mut self, data: &str, on_delta: OnDelta) -> Result<Progress, ModelError> {
        if data.trim() == "[DONE]" {
            self.ended = true;
            return Ok(Progress::Done);
        }
        let chunk: Chunk = parse_event(data)?;
        if let Some(error) = chunk.error {
            return Err(ModelError::in_stream(&error));
        }
        if let Some(usage) = chunk.usage {
            let details = usage.prompt_tokens_details.unwrap_or_default();
            self.reply.usage = Usage {
                input: usage.prompt_tokens.unwrap_or_default(),
                cached: details.cached_tokens.or(usage.prompt_cache_hit_tokens).unwrap_or_default(),
                written: details.cache_write_tokens.unwrap_or_default(),
                output: usage.completion_tokens.unwrap_or_default(),
                cost_usd: usage.cost.and_then(|cost| cost.as_f64()).filter(|_| self.api == Api::OpenRouter),
            };
        }
        let Some(choice) = chunk.choices.and_then(|choices| choices.into_iter().next()) else {
            return Ok(Progress::Idle);
        };
        let progress = Progress::advanced_if(choice.delta.as_ref().is_some_and(WireDelta::has_content));
        if let Some(delta) = choice.delta {
            self.delta(delta, on_delta);
        }
        match choice.finish_reason.as_deref() {
            None | Some("") => return Ok(progress),
            Some("length") => self.reply.stop = Stop::CutOff,
            Some("content_filter") => self.reply.stop = Stop::Refused,
            Some(reason @ ("error" | "insufficient_system_resource")) => {
                return Err(ModelError::Busy(format!("it stopped with `{reason}`.")));
            }
            Some(_) => {}
        }
        self.ended = true;
        Ok(progress)
    }

    fn finish(mut self) -> Option<Reply> {
        let (replay, (field, reasoning)) = (&mut self.reply.replay, self.reasoning);
        if !self.reasoning_details.is_empty() {
            replay.for_turn["reasoning_details"] = self.reasoning_details.into();
        } else if !reasoning.is_empty() {
            // DeepSeek wants it in every later request. For the others it would only be paid for again.
            let kept = if self.api == Api::DeepSeek { &mut replay.lasting } else { &mut replay.for_turn };
            kept[field] = reasoning.into();
        }
        if self.extra_content.iter().any(|extra| !extra.is_null()) {
            replay.lasting["extra_content"] = self.extra_content.into();
        }
        self.ended.then_some(self.reply)
    }
}

impl Chunks {
    pub(crate) fn new(api: Api) -> Self {
        let (reply, reasoning) = Default::default();
        Self {
            api,
            reply,
            indexes: Vec::new(),
            extra_content: Vec::new(),
            reasoning,
            reasoning_details: Vec::new(),
            ended: false,
        }
    }

    fn delta(&mut self, delta: WireDelta, on_delta: OnDelta) {
        let some = |text: Option<String>| text.filter(|text| !text.is_empty());
        let reasoning = [("reasoning_content", delta.reasoning_content), ("reasoning", delta.reasoning)];
        if let Some((field, text)) =
            reasoning.into_iter().find_map(|(field, text)| Some((field, some(text)?)))
        {
            on_delta(Delta::Reasoning(&text));
            self.reasoning.0 = field;
            self.reasoning.1.push_str(&text);
        }
        delta.reasoning_details.into_iter().flatten().for_each(|detail| self.reasoning_detail(detail));
        let refusal = some(delta.refusal);
        if refusal.is_some() {
            self.reply.stop = Stop::Refused;
        }
        self.reply.say(&some(delta.content).or(refusal).unwrap_or_default(), on_delta);
        for call in delta.tool_calls.into_iter().flatten() {
            self.call_delta(call);
        }
    }

    /// OpenRouter streams a block of reasoning in pieces, and its signature holds only for the whole.
    fn reasoning_detail(&mut self, piece: Map<String, Value>) {
        let continues = |last: &&mut Map<String, Value>| {
            ["type", "index"].iter().all(|key| last.get(*key) == piece.get(*key))
                && !piece.contains_key("data")
        };
        let Some(block) = self.reasoning_details.last_mut().filter(continues) else {
            return self.reasoning_details.push(piece);
        };
        for (key, value) in piece.into_iter().filter(|(_, value)| !value.is_null() && value != "") {
            match (block.get_mut(&key), value) {
                (Some(Value::String(so_far)), Value::String(more)) if key == "text" || key == "summary" => {
                    so_far.push_str(&more);
                }
                (_, value) => drop(block.insert(key, value)),
            }
        }
    }

    fn call_delta(&mut self, delta: CallDelta) {
        let id = delta.id.unwrap_or_default();
        let function = delta.function.unwrap_or_default();
        let name = function.name.unwrap_or_default();
        // Some servers send no index, or 0 for every call. Then a new id, or a name without one, starts a call.
        let starts_unnumbered = delta.index.is_none() && id.is_empty() && !name.is_empty();
        let open = self.indexes.iter().rposition(|index| *index == delta.index || delta.index.is_none());
        let same = open.filter(|&at| {
            !starts_unnumbered && (name.is_empty() || id.is_empty() || self.reply.calls[at].id == id)
        });
        let at = same.unwrap_or_else(|| {
            self.indexes.push(delta.index);
            self.extra_content.push(Value::Null);
            self.reply.calls.push(ToolCall { id, ..ToolCall::default() });
            self.indexes.len() - 1
        });
        if let Some(extra) = delta.extra_content {
            self.extra_content[at] = extra;
        }
        let call = &mut self.reply.calls[at];
        if call.name.is_empty() {
            call.name = name;
        }
        call.arguments.push_str(&function.arguments.unwrap_or_default());
    }
}

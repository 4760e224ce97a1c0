//! A model behind any of the supported APIs.

use std::borrow::Cow;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::http::{Endpoint, Transport};
use crate::table::{Known, LATER_SYSTEM, NO_IMAGES, NO_REASONING, VENDORS};
use crate::{
    Api, Image, Message, Model, ModelError, ModelSpec, OnDelta, Part, Placement, Prices, Profile, Replay,
    Reply, Request, anthropic, chat_completions, responses,
};

/// A model on a laptop may read a long prompt for minutes before its first word.
const SILENCE_SECONDS: u64 = 300;
const RETRIES: u32 = 3;
/// Ollama's smallest default. Past its context it drops old messages without a word.
const OLLAMA_CONTEXT: usize = 4096;

/// A model on a server.
pub struct RemoteModel {
    profile: Profile,
    wire: Wire,
    prices: Option<Prices>,
    transport: Transport,
}

/// What an adapter needs to write a request.
pub(crate) struct Wire {
    pub(crate) api: Api,
    pub(crate) model: String,
    pub(crate) known: Known,
    pub(crate) max_output: Option<u32>,
    pub(crate) reasoning: Option<String>,
    pub(crate) takes_images: bool,
    pub(crate) extra: Map<String, Value>,
}

impl RemoteModel {
    /// Reads the key from the environment, unless `spec` has it.
    pub fn new(spec: ModelSpec) -> Result<Self, ModelError> {
        let prefixed = spec.model.split_once('/').filter(|_| spec.api.is_none());
        let vendor =
            prefixed.and_then(|(prefix, name)| Some((VENDORS.iter().find(|v| v.prefix == prefix)?, name)));
        let (vendor, model) = vendor.map_or((None, &*spec.model), |(vendor, name)| (Some(vendor), name));
        let api = spec.api.or(vendor.map(|vendor| vendor.api)).unwrap_or(Api::Chat);
        let refuse = |reason: String| ModelError::Setup(format!("{:?} {reason}", spec.model));
        let Some(url) =
            spec.url.clone().or(vendor.map(|vendor| vendor.url.into())).filter(|_| !model.is_empty())
        else {
            let forms: Vec<_> = VENDORS.iter().map(|vendor| format!("{}/NAME", vendor.prefix)).collect();
            return Err(refuse(format!(
                "needs its server's URL (--model-url), or to be one of {}.",
                forms.join(", ")
            )));
        };
        let variable = spec
            .key_variable
            .as_deref()
            .or(vendor.map(|vendor| vendor.key_variable))
            .filter(|name| !name.is_empty());
        let key =
            spec.key.clone().or_else(|| std::env::var(variable?).ok()).filter(|key| !key.trim().is_empty());
        if let Some(variable) =
            variable.filter(|_| key.is_none() && (spec.url.is_none() || spec.key_variable.is_some()))
        {
            return Err(refuse(format!("needs a key. Set {variable}.")));
        }

        // A local model may have any name, and its template decides what it honours.
        let known = Known::of(if api == Api::Ollama { "" } else { model });
        if spec.reasoning.is_some() && known.has(NO_REASONING) {
            return Err(refuse(
                "takes no `reasoning` effort. Leave it out, or give the vendor's own field in `extra`."
                    .into(),
            ));
        }
        let prices =
            spec.prices.iter().flat_map(|p| [Some(p.input), p.cached, p.written, Some(p.output)]).flatten();
        let has_zero = spec.timeout == Some(0) || spec.context == Some(0) || spec.max_output == Some(0);
        if has_zero || prices.into_iter().any(|price| !(0.0..f64::MAX).contains(&price)) {
            return Err(refuse(
                "needs a `timeout`, `context` and `max_output` above 0, and no negative price.".into(),
            ));
        }
        let is_direct = matches!(api, Api::Anthropic | Api::Responses);
        let honours_later_system = known.has(LATER_SYSTEM) && (is_direct || !model.contains("claude"));
        let takes_images = spec.images.unwrap_or(!known.has(NO_IMAGES));
        let profile = Profile {
            name: spec.name.unwrap_or_else(|| spec.model.clone()),
            provider: match api {
                Api::Anthropic => "anthropic",
                Api::Responses | Api::Chat => "openai",
                Api::DeepSeek => "deepseek",
                Api::Gemini => "gcp.gemini",
                Api::Ollama => "ollama",
                Api::OpenRouter => "openrouter",
            },
            model: model.to_owned(),
            placement: spec.placement.unwrap_or(if honours_later_system {
                Placement::AfterHistory
            } else {
                Placement::First
            }),
            context: spec.context.unwrap_or(if api == Api::Ollama { OLLAMA_CONTEXT } else { known.context }),
            drops_overflow: api == Api::Ollama,
            takes_images,
            takes_pdfs: takes_images && (is_direct || api == Api::OpenRouter),
        };
        let silence = Duration::from_secs(spec.timeout.unwrap_or(SILENCE_SECONDS));
        let transport =
            Transport::new(api, Endpoint { url, key, silence, retries: spec.retries.unwrap_or(RETRIES) })?;
        let wire = Wire {
            api,
            model: model.to_owned(),
            known,
            max_output: spec.max_output,
            reasoning: spec.reasoning,
            takes_images: profile.takes_images,
            extra: spec.extra,
        };
        Ok(Self { profile, wire, prices: spec.prices.or(known.prices().filter(|_| is_direct)), transport })
    }
}

#[async_trait::async_trait]
impl Model for RemoteModel {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    async fn complete(&self, request: &Request, on_delta: OnDelta<'_>) -> Result<Reply, ModelError> {
        let Self { wire, transport, .. } = self;
        let mut reply = match wire.api {
            Api::Anthropic => {
                transport
                    .post(|| anthropic::encode(wire, request), anthropic::Events::default, on_delta)
                    .await
            }
            Api::Responses => {
                transport
                    .post(|| responses::encode(wire, request), responses::Events::default, on_delta)
                    .await
            }
            api => {
                transport
                    .post(
                        || chat_completions::encode(wire, request),
                        || chat_completions::Chunks::new(api),
                        on_delta,
                    )
                    .await
            }
        }?;
        reply.replay.model.clone_from(&wire.model);
        reply.usage.cost_usd = reply.usage.cost_usd.or_else(|| self.prices?.cost(&reply.usage));
        Ok(reply)
    }
}

impl Wire {
    /// `body` with the configured extra fields, which win.
    pub(crate) fn finish(&self, body: &impl Serialize) -> Vec<u8> {
        if self.extra.is_empty() {
            return serde_json::to_vec(body).expect("a request is plain data");
        }
        let mut body = serde_json::json!(body);
        self.extra.iter().for_each(|(key, value)| body[key] = value.clone());
        body.to_string().into_bytes()
    }

    /// What a message has to give back, if it was this model that wrote it.
    pub(crate) fn replay<'a>(&self, replay: &'a Replay) -> Option<&'a Replay> {
        Some(replay).filter(|replay| replay.model == self.model)
    }

    /// All of a message's content, in order, as this model can take it.
    pub(crate) fn content<'a>(&self, message: &'a Message) -> Vec<Content<'a>> {
        let preface = match message {
            Message::System { text } | Message::Assistant { text, .. } => std::slice::from_ref(text),
            Message::User { preface, .. } => preface,
            Message::Tool { .. } => &[],
        };
        let is_users = matches!(message, Message::User { .. });
        let part = |part: &'a Part| match part {
            Part::Text(text) => Content::Text(text.into()),
            Part::Image(image) if self.takes_images => Content::Image(image),
            Part::Image(_) => Content::Text("[An image, which you can't see.]".into()),
            Part::File(file) if is_users && file.is_pdf() && file.blob.bytes.is_some() => Content::Pdf(file),
            Part::File(file) => Content::Text(file.note().into()),
        };
        preface
            .iter()
            .map(|text| Content::Text(text.into()))
            .chain(message.parts().iter().map(part))
            .collect()
    }
}

/// What every API can carry in a message.
pub(crate) enum Content<'a> {
    Text(Cow<'a, str>),
    Image(&'a Image),
    Pdf(&'a crate::File),
}

impl Content<'_> {
    pub(crate) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

//! Metrics, and spans in OpenTelemetry's conventions for generative AI. Neither holds any text of a message or a skill.

use std::sync::Arc;
use std::time::Instant;

use knowhow_model::{Model, ModelError, OnDelta, Profile, Reply, Request, Stop, Usage};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use tracing::field::Empty;
use tracing::{Instrument, Span, info_span};

use crate::{ChatError, TurnInfo};

/// The `tracing` target of every span that Knowhow makes.
pub const SPANS: &str = "knowhow::spans";

pub(crate) struct Metrics {
    turns: Family<[(&'static str, &'static str); 1], Histogram>,
    calls: Family<[(&'static str, String); 2], Histogram>,
    tokens: Family<[(&'static str, String); 2], Counter>,
}

impl Metrics {
    pub(crate) fn new(registry: &mut Registry) -> Arc<Self> {
        let seconds = || Histogram::new([0.01, 0.1, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0]);
        let metrics = Self {
            turns: Family::new_with_constructor(seconds),
            calls: Family::new_with_constructor(seconds),
            tokens: Family::default(),
        };
        registry.register("turn_duration_seconds", "Turns, by how they ended", metrics.turns.clone());
        registry.register("model_duration_seconds", "Model calls, by how they ended", metrics.calls.clone());
        registry.register("model_tokens", "Tokens, as providers report them", metrics.tokens.clone());
        Arc::new(metrics)
    }

    /// The same model, with each of its calls counted and traced.
    pub(crate) fn observe(self: &Arc<Self>, model: Arc<dyn Model>) -> Arc<dyn Model> {
        Arc::new(Observed { model, metrics: Arc::clone(self) })
    }
}

/// One turn. If it is dropped before it is given an end, it counts as cancelled.
pub(crate) struct Observation {
    pub(crate) span: Span,
    metrics: Arc<Metrics>,
    started: Instant,
    status: &'static str,
}

impl Observation {
    pub(crate) fn begin(metrics: &Arc<Metrics>, span: Span) -> Self {
        Self { span, metrics: Arc::clone(metrics), started: Instant::now(), status: "cancelled" }
    }

    pub(crate) fn end(mut self, ended: Result<Usage, &ChatError>) {
        self.status = if ended.is_ok() { "answered" } else { "failed" };
        match ended {
            Ok(usage) => record_usage(&self.span, usage),
            Err(error) => record_failure(&self.span, error),
        }
    }
}

impl Drop for Observation {
    fn drop(&mut self) {
        self.metrics
            .turns
            .get_or_create(&[("status", self.status)])
            .observe(self.started.elapsed().as_secs_f64());
    }
}

pub(crate) fn turn_span(info: &TurnInfo, profile: &Profile) -> Span {
    info_span!(
        target: SPANS,
        "invoke_agent",
        otel.name = format!("invoke_agent {}", info.agent.name),
        otel.status_code = Empty,
        "error.type" = Empty,
        gen_ai.operation.name = "invoke_agent",
        gen_ai.provider.name = profile.provider,
        gen_ai.request.model = profile.model,
        gen_ai.agent.name = info.agent.name,
        gen_ai.agent.id = %info.agent.id,
        gen_ai.conversation.id = (!info.conversation_id.is_nil()).then(|| info.conversation_id.to_string()),
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
    )
}

/// `name` is that of a tool which exists: what a model makes up may be any text.
pub(crate) fn tool_span(name: &str, call_id: &str) -> Span {
    info_span!(
        target: SPANS,
        "execute_tool",
        otel.name = format!("execute_tool {name}"),
        otel.status_code = Empty,
        "error.type" = Empty,
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = name,
        gen_ai.tool.call.id = call_id,
    )
}

pub(crate) fn record_error(span: &Span, kind: &'static str) {
    span.record("otel.status_code", "ERROR").record("error.type", kind);
}

/// As signed numbers, which exporters keep as numbers.
fn record_usage(span: &Span, usage: Usage) {
    if span.is_disabled() {
        return;
    }
    for (field, tokens) in [
        ("gen_ai.usage.input_tokens", usage.input),
        ("gen_ai.usage.output_tokens", usage.output),
        ("gen_ai.usage.cache_read.input_tokens", usage.cached),
        ("gen_ai.usage.cache_creation.input_tokens", usage.written),
    ] {
        span.record(field, i64::try_from(tokens).unwrap_or(i64::MAX));
    }
}

/// Never the error's own words, in which a provider may quote the prompt.
pub(crate) fn record_failure(span: &Span, error: &ChatError) {
    let kind = match error {
        ChatError::Model(_) | ChatError::EmptyReply => "model",
        ChatError::CutOff => "cut_off",
        ChatError::Refused => "refused",
        ChatError::TooManySteps => "tool_step_limit",
        ChatError::Store(_) | ChatError::Superseded => "database",
        ChatError::TurnInProgress => "turn_in_progress",
        _ => "_OTHER",
    };
    record_error(span, kind);
}

struct Observed {
    model: Arc<dyn Model>,
    metrics: Arc<Metrics>,
}

#[async_trait::async_trait]
impl Model for Observed {
    fn profile(&self) -> &Profile {
        self.model.profile()
    }

    async fn complete(&self, request: &Request, on_delta: OnDelta<'_>) -> Result<Reply, ModelError> {
        let (profile, started) = (self.profile(), Instant::now());
        let span = info_span!(
            target: SPANS,
            "chat",
            otel.name = format!("chat {}", profile.model),
            otel.kind = "client",
            otel.status_code = Empty,
            "error.type" = Empty,
            gen_ai.operation.name = "chat",
            gen_ai.provider.name = profile.provider,
            gen_ai.request.model = profile.model,
            gen_ai.usage.input_tokens = Empty,
            gen_ai.usage.output_tokens = Empty,
            gen_ai.usage.cache_read.input_tokens = Empty,
            gen_ai.usage.cache_creation.input_tokens = Empty,
        );
        let reply = self.model.complete(request, on_delta).instrument(span.clone()).await;
        let labels = |key, value: &str| [("model", profile.name.clone()), (key, value.to_owned())];
        let status = match reply.as_ref().map(|reply| reply.stop) {
            Ok(Stop::Finished) => "finished",
            Ok(Stop::CutOff) => "cut_off",
            Ok(Stop::Refused) => "refused",
            Err(ModelError::Unreachable { .. }) => "unreachable",
            Err(ModelError::Silent { .. }) => "timeout",
            Err(ModelError::ContextFull(_)) => "context_full",
            Err(_) => "failed",
        };
        self.metrics.calls.get_or_create(&labels("status", status)).observe(started.elapsed().as_secs_f64());
        if let Ok(Reply { usage, .. }) = reply {
            record_usage(&span, usage);
            let kinds = [
                ("input", usage.input),
                ("cached", usage.cached),
                ("written", usage.written),
                ("output", usage.output),
            ];
            for (kind, tokens) in kinds.into_iter().filter(|(_, tokens)| *tokens > 0) {
                self.metrics.tokens.get_or_create(&labels("kind", kind)).inc_by(tokens);
            }
        } else {
            record_error(&span, status);
        }
        reply
    }
}

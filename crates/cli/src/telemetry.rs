//! A server's log, and the export of its spans.

use std::collections::HashMap;
use std::io;
use std::time::Duration;

use anyhow::{Context, ensure};
use axum::Router;
use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use knowhow::SPANS;
use opentelemetry::context::FutureExt;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;
use serde::Deserialize;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::env::variable;

const TRACEPARENT: &str = "traceparent";
/// How long the last spans may take to be sent.
const FLUSH: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LogFormat {
    #[default]
    Text,
    Json,
}

impl std::str::FromStr for LogFormat {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        clap::ValueEnum::from_str(text, true).map_err(|_| "it is text or json")
    }
}

/// Sends the spans that are left when it is dropped.
pub(crate) struct Telemetry(Option<SdkTracerProvider>);

impl Telemetry {
    pub(crate) fn start(format: LogFormat) -> anyhow::Result<Self> {
        let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(io::stderr);
        let (lines, level) = match format {
            LogFormat::Text => (lines.boxed(), LevelFilter::WARN),
            LogFormat::Json => {
                (lines.json().flatten_event(true).with_span_list(false).boxed(), LevelFilter::INFO)
            }
        };
        let shown = variable("RUST_LOG").map(|filter| filter.parse()).transpose().context("RUST_LOG")?;
        let shown = shown
            .unwrap_or_else(|| Targets::new().with_default(LevelFilter::WARN).with_target("knowhow", level));
        // Its lines repeat an MCP server's URL, which may hold a key. A RUST_LOG that names it still shows them.
        let is_named = shown.iter().any(|(target, _)| target == "rmcp");
        let shown = if is_named { shown } else { shown.with_target("rmcp", LevelFilter::OFF) };

        let provider = tracer_provider()?;
        // Only our spans, and no log line: a library's may hold a URL or a message.
        let spans = provider.as_ref().map(|provider| {
            let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("knowhow"));
            let layer = layer.with_location(false).with_threads(false).with_tracked_inactivity(false);
            layer.with_target(false).with_filter(Targets::new().with_target(SPANS, LevelFilter::INFO))
        });
        let lines = lines.with_filter(shown.with_target(SPANS, LevelFilter::OFF));
        let layers: Vec<_> = [lines.boxed()].into_iter().chain(spans.map(Layer::boxed)).collect();
        tracing_subscriber::registry().with(layers).init();
        if format == LogFormat::Json {
            crate::terminal::log_remarks();
        }
        Ok(Self(provider))
    }

    /// Makes each request's spans a part of its caller's trace.
    pub(crate) fn join_traces(&self, router: Router) -> Router {
        let join = async |request: Request, next: Next| {
            let parent = request.headers().get(TRACEPARENT).and_then(|parent| parent.to_str().ok());
            let headers = HashMap::from([(TRACEPARENT.to_owned(), parent.unwrap_or_default().to_owned())]);
            next.run(request).with_context(TraceContextPropagator::new().extract(&headers)).await
        };
        if self.0.is_some() { router.layer(from_fn(join)) } else { router }
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        self.0.as_ref().map(|provider| provider.shutdown_with_timeout(FLUSH));
    }
}

/// Nothing is sent unless an endpoint is named. The library reads the other `OTEL_*` variables.
fn tracer_provider() -> anyhow::Result<Option<SdkTracerProvider>> {
    let setting = |name| {
        variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
            .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
    };
    let is_off = variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"))
        || variable("OTEL_TRACES_EXPORTER").is_some_and(|exporter| exporter == "none");
    let Some(endpoint) = setting("ENDPOINT").filter(|_| !is_off) else { return Ok(None) };
    ensure!(
        endpoint.starts_with("http://") || endpoint.starts_with("https://"),
        "OTEL_EXPORTER_OTLP_ENDPOINT must look like http://127.0.0.1:4318."
    );
    // A platform may set these for every program, so they don't stop the start.
    if setting("PROTOCOL").is_some_and(|protocol| protocol != "http/protobuf") {
        crate::terminal::warning("No spans are sent: OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf.");
        return Ok(None);
    }
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().build();
    let is_named = variable("OTEL_SERVICE_NAME").is_some()
        || variable("OTEL_RESOURCE_ATTRIBUTES")
            .is_some_and(|attributes| attributes.contains("service.name="));
    let resource =
        if is_named { Resource::builder() } else { Resource::builder().with_service_name("knowhow") };
    let provider = SdkTracerProvider::builder().with_resource(resource.build());
    Ok(Some(provider.with_batch_exporter(exporter.context("Spans can't be exported")?).build()))
}

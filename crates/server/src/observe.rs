//! Health checks, and each request's log line, metric and span. They name its route and never its URL,
//! which may hold a token or a share link's secret.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{MatchedPath, Request, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use knowhow::{Caller, Knowhow, SPANS};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use tracing::field::Empty;
use tracing::{Instrument, info_span};

use crate::Refusal;

const READY_TIMEOUT: Duration = Duration::from_secs(2);
const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
const METRICS_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(crate) struct Observer {
    registry: Registry,
    requests: Family<[(&'static str, String); 3], Histogram>,
}

/// Why a request failed on our side, for the log.
#[derive(Clone)]
pub(crate) struct Cause(pub(crate) String);

impl Observer {
    pub(crate) fn new() -> Arc<Self> {
        let requests: Family<_, _> =
            Family::new_with_constructor(|| Histogram::new([0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0]));
        let mut registry = Registry::with_prefix("knowhow");
        registry.register("http_duration_seconds", "Requests, until their answers begin", requests.clone());
        Arc::new(Self { registry, requests })
    }

    /// `/metrics`, which needs a caller.
    pub(crate) fn metrics(self: &Arc<Self>) -> Router {
        Router::new().route("/metrics", get(metrics)).with_state(Arc::clone(self))
    }

    /// `routes` as observed, and beside them the health checks, which would only fill the log.
    pub(crate) fn around(self: Arc<Self>, routes: Router, app: &Knowhow) -> Router {
        let health =
            Router::new().route("/healthz", get("ok")).route("/readyz", get(ready)).with_state(app.clone());
        routes.layer(from_fn_with_state(self, observe)).merge(health)
    }
}

/// It needs no token, so it doesn't say why.
async fn ready(State(app): State<Knowhow>) -> (StatusCode, &'static str) {
    match tokio::time::timeout(READY_TIMEOUT, app.check_ready()).await {
        Ok(Ok(())) => return (StatusCode::OK, "ok"),
        Ok(Err(error)) => tracing::warn!("not ready: {error}"),
        Err(_) => tracing::warn!("not ready: the database doesn't answer"),
    }
    (StatusCode::SERVICE_UNAVAILABLE, "not ready")
}

async fn metrics(
    State(observer): State<Arc<Observer>>,
    Extension(me): Extension<Caller>,
) -> Result<impl IntoResponse, Refusal> {
    let mut text = me.metrics()?;
    prometheus_client::encoding::text::encode(&mut text, &observer.registry)
        .expect("a string takes any text");
    Ok(([(CONTENT_TYPE, METRICS_TYPE)], text))
}

async fn observe(State(observer): State<Arc<Observer>>, request: Request, next: Next) -> Response {
    let method = METHODS.into_iter().find(|known| *known == request.method().as_str()).unwrap_or("_OTHER");
    let route = request.extensions().get().map_or("unmatched", MatchedPath::as_str).to_owned();
    let span = info_span!(
        target: SPANS,
        "request",
        otel.name = format!("{method} {route}"),
        otel.kind = "server",
        otel.status_code = Empty,
        http.request.method = method,
        http.route = route,
        http.response.status_code = Empty,
    );
    let started = Instant::now();
    let response = next.run(request).instrument(span.clone()).await;
    let (status, seconds) = (response.status().as_u16(), started.elapsed().as_secs_f64());
    span.record("http.response.status_code", i64::from(status));
    if response.status().is_server_error() {
        span.record("otel.status_code", "ERROR");
        let cause = response.extensions().get().map(|Cause(cause)| cause);
        tracing::warn!(method, route, status, seconds, cause, "a request failed");
    } else {
        tracing::info!(method, route, status, seconds, "a request was answered");
    }
    let labels = [("method", method.to_owned()), ("route", route), ("status", status.to_string())];
    observer.requests.get_or_create(&labels).observe(seconds);
    response
}

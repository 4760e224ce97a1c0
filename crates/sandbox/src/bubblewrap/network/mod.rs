//! The only way out of a sandbox: an HTTP server on a Unix socket, one for each command.
//!
//! It is a mirror of the package registries, and a proxy for the command's allowed domains.

mod address;
mod downloads;
mod host;
mod mirror;
mod proxy;

use std::convert::Infallible;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::ext::ReasonPhrase;
use hyper::service::service_fn;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use self::host::HostSettings;
use self::mirror::Mirror;
use self::proxy::{Proxy, Relay};
use crate::{Domain, Settings};

/// Where the launcher listens inside the sandbox. `packages.py` has it too.
pub(super) const ADDRESS: &str = "127.0.0.1:3128";
/// A command's further connections wait, so that it can't use up the server's file descriptors.
const MOST_CONNECTIONS: usize = 128;

/// A command's request for the shared packages, to be answered once they are installed.
pub(super) type PrepareRequest = oneshot::Sender<Result<(), String>>;
type Response = hyper::Response<UnsyncBoxBody<Bytes, io::Error>>;

/// An answer that says why a request wasn't served.
struct Refusal(StatusCode, String);

pub(super) struct Network {
    host: Arc<HostSettings>,
    mirror: Mirror,
    proxy: Proxy,
}

impl Network {
    pub(super) fn new(settings: &Settings, cache: &Path) -> Self {
        let host = Arc::new(HostSettings::read(&settings.host_variables));
        let proxy = Proxy::new(&host, settings.allow_private_addresses);
        Self { mirror: Mirror::new(host.clone(), cache.join("downloads")), proxy, host }
    }

    /// The certificates that the host trusts, as PEM.
    pub(super) fn certificates(&self) -> &str {
        &self.host.certificates
    }

    /// Serves one command. Dropping the future closes its connections.
    pub(super) async fn serve(
        self: &Arc<Self>,
        socket: &UnixListener,
        domains: Vec<Domain>,
        prepare: mpsc::Sender<PrepareRequest>,
    ) -> Infallible {
        let session = Arc::new(Session { network: self.clone(), domains, prepare });
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                accepted = socket.accept(), if connections.len() < MOST_CONNECTIONS => match accepted {
                    Ok((stream, _)) => drop(connections.spawn(session.clone().converse(stream))),
                    Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
                },
                Some(_) = connections.join_next() => {}
            }
        }
    }
}

/// What one command may ask for.
struct Session {
    network: Arc<Network>,
    domains: Vec<Domain>,
    prepare: mpsc::Sender<PrepareRequest>,
}

impl Session {
    async fn converse(self: Arc<Self>, stream: UnixStream) {
        let relays = Mutex::new(JoinSet::new());
        let service = service_fn(|request| async {
            let response = match self.answer(request).await {
                Ok((response, relay)) => {
                    let mut relays = relays.lock();
                    while relays.try_join_next().is_some() {}
                    relays.extend(relay);
                    response
                }
                Err(refusal) => refusal.into(),
            };
            Ok::<_, Infallible>(response)
        });
        let http = hyper::server::conn::http1::Builder::new();
        if http.serve_connection(TokioIo::new(stream), service).with_upgrades().await.is_ok() {
            relays.into_inner().join_all().await;
        }
    }

    async fn answer(&self, request: Request<Incoming>) -> Result<(Response, Option<Relay>), Refusal> {
        if request.uri().authority().is_some_and(|authority| authority != ADDRESS) {
            let (response, relay) = self.network.proxy.forward(request, &self.domains).await?;
            return Ok((response, Some(relay)));
        }
        if ![Method::GET, Method::HEAD].contains(request.method()) {
            let reason = "The sandbox can only download from the package registries";
            return Err(Refusal(StatusCode::METHOD_NOT_ALLOWED, reason.to_owned()));
        }
        if request.uri().path() != "/_prepare" {
            return Ok((self.network.mirror.get(request.uri().path()).await?, None));
        }
        let (reply, result) = oneshot::channel();
        let _ = self.prepare.send(reply).await;
        result.await.map_err(Refusal::failed)?.map_err(Refusal::failed)?;
        Ok((text(String::new()), None))
    }
}

impl Refusal {
    fn forbidden(reason: String) -> Self {
        Self(StatusCode::FORBIDDEN, reason)
    }

    fn failed(reason: impl std::fmt::Display) -> Self {
        Self(StatusCode::BAD_GATEWAY, reason.to_string())
    }
}

impl From<Refusal> for Response {
    fn from(Refusal(status, reason): Refusal) -> Self {
        let mut response = text(format!("{reason}\n"));
        *response.status_mut() = status;
        // Most clients show only the status line of a refused tunnel.
        if let Ok(phrase) = ReasonPhrase::try_from(reason) {
            response.extensions_mut().insert(phrase);
        }
        response
    }
}

fn text(text: String) -> Response {
    Response::new(Full::from(text).map_err(io::Error::other).boxed_unsync())
}

/// An error with its causes, which is where HTTP clients keep the useful part.
fn describe(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

//! Forwards a command's requests to its allowed domains.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Method, Request, StatusCode, Uri};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpStream, lookup_host};
use tower::ServiceExt;

use super::host::HostSettings;
use super::{Refusal, Response, address, describe, text};
use crate::Domain;

const CONNECT_TIME: Duration = Duration::from_secs(30);

/// The work that carries a response's bytes. It must run for as long as the command's connection is open.
pub(super) type Relay = BoxFuture<'static, ()>;

pub(super) struct Proxy {
    /// The host's own proxies.
    upstream: Matcher,
    allow_private_addresses: bool,
}

impl Proxy {
    pub(super) fn new(host: &HostSettings, allow_private_addresses: bool) -> Self {
        let upstream = Matcher::builder().http(&host.http_proxy).https(&host.https_proxy).no(&host.no_proxy);
        Self { upstream: upstream.build_lossy(), allow_private_addresses }
    }

    pub(super) async fn forward(
        &self,
        mut request: Request<Incoming>,
        domains: &[Domain],
    ) -> Result<(Response, Relay), Refusal> {
        let is_tunnel = request.method() == Method::CONNECT;
        if !is_tunnel && request.uri().scheme_str() != Some("http") {
            return Err(Refusal(
                StatusCode::BAD_REQUEST,
                "Use CONNECT for anything but plain HTTP".to_owned(),
            ));
        }
        let host = request.uri().host().unwrap_or_default().to_owned();
        let port = request.uri().port_u16().unwrap_or(if is_tunnel { 443 } else { 80 });
        let authority = if port == 80 && !is_tunnel { host.clone() } else { format!("{host}:{port}") };
        if !domains.iter().any(|domain| domain.allows(&host, port)) {
            return Err(Refusal::forbidden(format!("{authority} isn't among the sandbox's allowed domains")));
        }
        let scheme = if is_tunnel { "https" } else { "http" };
        let origin: Uri = format!("{scheme}://{authority}").parse().map_err(Refusal::failed)?;
        let upstream = self.upstream.intercept(&origin);
        let failed = |error: &dyn std::error::Error| {
            Refusal::failed(format!("{authority} couldn't be reached: {}", describe(error)))
        };

        // The connection goes to the very addresses that were checked, as a second look-up could give others.
        let addresses = match lookup_host((host.as_str(), port)).await {
            Ok(addresses) => addresses.collect(),
            // Behind a proxy, often only the proxy can look up names.
            Err(_) if upstream.is_some() => Vec::new(),
            Err(error) => return Err(failed(&error)),
        };
        if !self.permits(&addresses) {
            return Err(Refusal::forbidden(format!(
                "{host} leads to a private address, which the sandbox may not reach"
            )));
        }
        let stream =
            tokio::time::timeout(CONNECT_TIME, connect(&addresses, upstream.as_ref(), origin, is_tunnel));
        let mut stream = stream.await.map_err(|error| failed(&error))?.map_err(|error| failed(&error))?;

        if is_tunnel {
            let relay = async move {
                if let Ok(client) = hyper::upgrade::on(request).await {
                    let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut stream).await;
                }
            };
            return Ok((text(String::new()), relay.boxed()));
        }

        // Another name in this header could reach another site on the same server.
        request.headers_mut().insert(HOST, HeaderValue::try_from(&authority).map_err(Refusal::failed)?);
        request.headers_mut().remove("proxy-connection");
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        let target = if upstream.is_some() { format!("http://{authority}{path}") } else { path.to_owned() };
        *request.uri_mut() = target.parse().map_err(Refusal::failed)?;
        if let Some(credentials) = upstream.as_ref().and_then(Intercept::basic_auth) {
            // A proxy may answer this itself, by repeating the request with its credentials.
            if request.method() == Method::TRACE {
                return Err(Refusal::forbidden("The sandbox doesn't forward TRACE".to_owned()));
            }
            request.headers_mut().insert(PROXY_AUTHORIZATION, credentials.clone());
        }
        let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream))
            .await
            .map_err(|error| failed(&error))?;
        let mut relay = connection.map(drop).boxed();
        let mut response = std::pin::pin!(sender.send_request(request));
        let response = tokio::select! {
            response = &mut response => response,
            () = &mut relay => {
                relay = async {}.boxed();
                response.await
            }
        };
        let response = response.map_err(|error| failed(&error))?;
        Ok((response.map(|body| body.map_err(io::Error::other).boxed_unsync()), relay))
    }

    fn permits(&self, addresses: &[SocketAddr]) -> bool {
        let own = address::own();
        let mut addresses = addresses.iter().map(|address| address.ip().to_canonical());
        self.allow_private_addresses || addresses.all(|ip| address::is_public(ip) && !own.contains(&ip))
    }
}

async fn connect(
    addresses: &[SocketAddr],
    upstream: Option<&Intercept>,
    origin: Uri,
    is_tunnel: bool,
) -> io::Result<TcpStream> {
    let Some(upstream) = upstream else {
        let stream = TcpStream::connect(addresses).await?;
        stream.set_nodelay(true)?;
        return Ok(stream);
    };
    let stream = if is_tunnel {
        let mut tunnel = Tunnel::new(upstream.uri().clone(), HttpConnector::new());
        if let Some(credentials) = upstream.basic_auth() {
            tunnel = tunnel.with_auth(credentials.clone());
        }
        tunnel.oneshot(origin).await.map_err(io::Error::other)?
    } else {
        HttpConnector::new().oneshot(upstream.uri().clone()).await.map_err(io::Error::other)?
    };
    Ok(stream.into_inner())
}

//! The way to a provider: TCP, the system's proxy if it has one, and TLS.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tower::{ServiceExt, service_fn};
use ureq_proto::client::Call;
use ureq_proto::client::state::Prepare;
use ureq_proto::http::header::PROXY_AUTHORIZATION;
use ureq_proto::http::{HeaderMap, Request, Uri};
use url::{Position, Url};

use super::is_loopback;
use super::paced::{Pace, PacedSocket};

/// Keeps a gateway from forgetting a connection on which the model is still thinking.
const KEEPALIVE: Duration = Duration::from_secs(15);
/// After so many unanswered probes, the provider is gone.
const PROBES: u32 = 3;
/// The addresses of a host share it.
pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) type Failed = Box<dyn Error + Send + Sync>;

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

pub(super) struct Route {
    provider: Uri,
    proxy: Option<Intercept>,
    /// Only where it is needed, as the system's certificates take time to load.
    tls: Option<TlsConnector>,
    /// Lines that every request has. `ureq_proto` never sees them, as it would trace the key to a host's log.
    pub(super) headers: Vec<u8>,
}

impl Route {
    pub(super) fn to(url: &Url, mut headers: HeaderMap) -> Result<Self, Failed> {
        let provider = format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterQuery]);
        let provider: Uri = provider.parse()?;
        let proxy = (!is_loopback(url)).then(|| Matcher::from_system().intercept(&provider)).flatten();
        let proxy_uri = proxy.as_ref().map(Intercept::uri);
        if let Some(scheme) = proxy_uri.and_then(Uri::scheme_str).filter(|scheme| !scheme.starts_with("http"))
        {
            return Err(format!("the proxy for it is {scheme}, and only http and https proxies work.").into());
        }
        let tls = (is_secure(&provider) || proxy_uri.is_some_and(is_secure)).then(tls).transpose()?;
        // Without a tunnel, the proxy reads each request.
        if let Some(login) = proxy.as_ref().and_then(Intercept::basic_auth).filter(|_| !is_secure(&provider))
        {
            headers.insert(PROXY_AUTHORIZATION, login.clone());
        }
        let lines = headers
            .iter()
            .flat_map(|(name, value)| [name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"]);
        Ok(Self { headers: lines.flatten().copied().collect(), provider, proxy, tls })
    }

    /// A request that lacks only its body and [`headers`](Self::headers).
    pub(super) fn post(&self) -> Result<Call<Prepare>, Failed> {
        let mut call = Call::new(Request::post(self.provider.clone()).body(())?)?;
        call.absolute_form(self.proxy.is_some() && !is_secure(&self.provider));
        Ok(call)
    }

    pub(super) async fn open(&self, pace: Pace) -> Result<Box<dyn Stream>, Failed> {
        let first = self.proxy.as_ref().map_or(&self.provider, Intercept::uri);
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        tcp.set_keepalive(Some(KEEPALIVE));
        tcp.set_keepalive_interval(Some(KEEPALIVE));
        tcp.set_keepalive_retries(Some(PROBES));
        #[cfg(target_os = "linux")]
        tcp.set_tcp_user_timeout(Some(KEEPALIVE * PROBES));
        let socket = PacedSocket::new(tcp.oneshot(first.clone()).await?.into_inner(), pace);
        let stream = self.secured(first, Box::new(socket)).await?;
        let Some(proxy) = self.proxy.as_ref().filter(|_| is_secure(&self.provider)) else {
            return Ok(stream);
        };

        self.secured(&self.provider, tunnel(proxy, stream, &self.provider).await?).await
    }

    async fn secured(&self, uri: &Uri, stream: Box<dyn Stream>) -> Result<Box<dyn Stream>, Failed> {
        let Some(tls) = self.tls.as_ref().filter(|_| is_secure(uri)) else { return Ok(stream) };
        let name = ServerName::try_from(uri.host().unwrap_or_default().trim_matches(['[', ']']).to_owned())?;
        Ok(Box::new(tls.connect(name, stream).await?))
    }
}

/// Asks the proxy at the other end of `stream` to join it to the provider.
fn tunnel(
    proxy: &Intercept,
    stream: Box<dyn Stream>,
    provider: &Uri,
) -> BoxFuture<'static, Result<Box<dyn Stream>, Failed>> {
    let mut opened = Some(TokioIo::new(stream));
    let to_proxy = service_fn(move |_| std::future::ready(opened.take().ok_or("it is opened only once")));
    let tunnel = Tunnel::new(proxy.uri().clone(), to_proxy);
    let tunnel = proxy.basic_auth().into_iter().cloned().fold(tunnel, Tunnel::with_auth);
    tunnel.oneshot(provider.clone()).map(|joined| Ok(joined?.into_inner())).boxed()
}

fn is_secure(uri: &Uri) -> bool {
    uri.scheme_str() == Some("https")
}

fn tls() -> Result<TlsConnector, rustls::Error> {
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let builder =
        ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions()?;
    let mut config = builder.with_platform_verifier()?.with_no_client_auth();
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}

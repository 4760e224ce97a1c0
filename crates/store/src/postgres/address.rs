//! A `postgres://` URL, as what a connection is made from.

use std::error::Error;
use std::net::IpAddr;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

const SCHEMA: &str = "knowhow";
const POOL_SIZE: usize = 16;
/// How long a server may stay silent before its connection counts as lost.
const SILENCE: Duration = Duration::from_secs(10);

pub(super) struct Address {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
    /// Only letters, digits and underscores, so it can stand in SQL.
    pub(super) schema: String,
    pub(super) pool_size: usize,
}

impl Address {
    /// No error repeats the URL, which may hold a password.
    pub(super) fn parse(url: &str) -> Result<Self, Box<dyn Error>> {
        // A password may have a question mark.
        let host = url.find('@').unwrap_or_default();
        let (base, query) =
            url[host..].find('?').map_or((url, ""), |at| (&url[..host + at], &url[host + at + 1..]));
        let mut pairs: Vec<_> = query.split('&').filter(|pair| !pair.is_empty()).collect();
        let mut take = |key: &str| {
            let at =
                pairs.iter().position(|pair| pair.split_once('=').is_some_and(|(name, _)| name == key))?;
            Some(percent_decode_str(&pairs.remove(at)[key.len() + 1..]).decode_utf8_lossy().into_owned())
        };
        let (mode, roots, schema, pool_size) =
            (take("sslmode"), take("sslrootcert"), take("schema"), take("pool_size"));
        let mut config: Config = format!("{base}?{}", pairs.join("&")).parse()?;

        let schema = schema.unwrap_or_else(|| SCHEMA.into());
        if !(1..64).contains(&schema.len()) || !schema.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
        {
            return Err("`schema` is 1 to 63 letters, digits and underscores".into());
        }
        let pool_size = pool_size.map_or(Some(POOL_SIZE), |size| size.parse().ok());
        let pool_size =
            pool_size.filter(|size| (1..=1000).contains(size)).ok_or("`pool_size` is 1 to 1,000")?;

        let is_local = config.get_hosts().iter().all(is_local) && config.get_hostaddrs().is_empty();
        config.ssl_mode(match mode.as_deref() {
            None if is_local && roots.is_none() => SslMode::Disable,
            Some("disable") => SslMode::Disable,
            Some("prefer") => SslMode::Prefer,
            None | Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
            Some(_) => return Err("`sslmode` is disable, prefer, require, verify-ca or verify-full".into()),
        });
        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("knowhow");
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(SILENCE / 2);
        }
        if config.get_tcp_user_timeout().is_none() {
            config.tcp_user_timeout(SILENCE).keepalives_idle(SILENCE / 2).keepalives_interval(SILENCE / 5);
        }
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        let tls = tls(config.get_ssl_mode(), roots.as_deref().filter(|roots| *roots != "system"))?;
        Ok(Self { config, tls: MakeRustlsConnect::new(tls), schema, pool_size })
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

/// Whenever TLS is used, the certificate and its name are checked.
fn tls(mode: SslMode, roots_file: Option<&str>) -> Result<ClientConfig, Box<dyn Error>> {
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let builder =
        ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions()?;
    let mut roots = RootCertStore::empty();
    match roots_file {
        _ if mode == SslMode::Disable => {}
        None => return Ok(builder.with_platform_verifier()?.with_no_client_auth()),
        Some(path) => {
            let unreadable = |cause| format!("`sslrootcert` {path} can't be read: {cause}");
            roots.add_parsable_certificates(
                CertificateDer::pem_file_iter(path).map_err(unreadable)?.flatten(),
            );
            if roots.is_empty() {
                return Err(format!("`sslrootcert` {path} holds no certificate in PEM form").into());
            }
        }
    }
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_reached_without_tls_unless_the_url_says_so() {
        for (url, mode) in [
            ("postgres://localhost/d", SslMode::Disable),
            ("postgres://u:p@127.0.0.1:5/d?application_name=x", SslMode::Disable),
            ("postgres://localhost/d?sslmode=verify-full", SslMode::Require),
            ("postgres://u:why?@localhost/d?sslmode=require", SslMode::Require),
            ("postgres://db.example/d", SslMode::Require),
            ("postgres://localhost,db.example/d", SslMode::Require),
            ("postgres://localhost/d?hostaddr=192.0.2.1", SslMode::Require),
            ("postgres://db.example/d?schema=s&sslmode=disable", SslMode::Disable),
        ] {
            assert_eq!(Address::parse(url).unwrap().config.get_ssl_mode(), mode, "{url}");
        }
    }
}

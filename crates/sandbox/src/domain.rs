//! The names that a command may reach.

use std::fmt;
use std::str::FromStr;

use url::Host;

/// A host that a command may reach over HTTP and HTTPS. Make one with [`str::parse`].
///
/// `api.example.com` allows that name, and `*.example.com` every name below `example.com`. Both allow ports 80 and
/// 443. `example.com:8443` allows that port instead.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Domain {
    wildcard: bool,
    host: String,
    port: Option<u16>,
}

/// A text that isn't a [`Domain`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} isn't a domain: write it like api.example.com, *.example.com or example.com:8443")]
pub struct InvalidDomain(String);

impl Domain {
    /// Whether this allows a connection to `host` at `port`.
    pub fn allows(&self, host: &str, port: u16) -> bool {
        let Some(host) = normalize(host) else { return false };
        let name_fits = match host.strip_suffix(&self.host) {
            Some(rest) if self.wildcard => rest.ends_with('.'),
            Some(rest) => rest.is_empty(),
            None => false,
        };
        name_fits && self.port.map_or(matches!(port, 80 | 443), |allowed| allowed == port)
    }
}

/// Gives the one spelling of a name or an IPv4 address: ASCII, in lower case, with no dot at the end.
fn normalize(host: &str) -> Option<String> {
    let host = Host::parse(host.strip_suffix('.').unwrap_or(host)).ok()?.to_string();
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    host.split('.').all(is_label).then_some(host)
}

impl FromStr for Domain {
    type Err = InvalidDomain;

    fn from_str(text: &str) -> Result<Self, InvalidDomain> {
        let invalid = || InvalidDomain(text.to_owned());
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| invalid())?)),
            None => (text, None),
        };
        let below = host.strip_prefix("*.");
        let host = normalize(below.unwrap_or(host)).ok_or_else(invalid)?;
        // A wildcard such as `*.com` would allow anyone's server.
        if below.is_some() && !host.contains('.') {
            return Err(invalid());
        }
        Ok(Self { wildcard: below.is_some(), host, port })
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.wildcard { "*." } else { "" }, self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

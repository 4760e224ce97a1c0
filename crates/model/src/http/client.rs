//! The settings that all of Knowhow's HTTP clients share.

use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: usize = 5;

/// Starts a client for requests to `url`. It uses the system's proxy, unless `url` names this machine.
pub fn http_client(url: &Url) -> ClientBuilder {
    let client = Client::builder()
        .user_agent(concat!("knowhow/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT);
    if is_loopback(url) { client.no_proxy() } else { client }
}

/// Whether a URL names this machine.
pub fn is_loopback(url: &Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

/// The redirect policy for requests that hold secrets: only a 307 or 308 within the same origin is followed.
///
/// The default policy would pass the body and headers such as `x-api-key` to any host, and turn a POST into a GET.
pub fn same_origin_redirects() -> Policy {
    Policy::custom(|next| {
        let is_same_origin = next.previous().iter().all(|url| url.origin() == next.url().origin());
        let keeps_method = matches!(next.status().as_u16(), 307 | 308);
        if is_same_origin && keeps_method && next.previous().len() <= MAX_REDIRECTS {
            next.follow()
        } else {
            next.stop()
        }
    })
}

//! The HTTP clients of one provider.
//!
//! A client keeps one HTTP/2 connection to a host, and queues the requests that exceed the server's limit on streams.
//! A reply can take minutes, so calls that would have to queue get another client.

use std::sync::Arc;

use parking_lot::Mutex;
use reqwest::{Client, Url};

use super::{http_client, is_loopback, same_origin_redirects};

/// The lowest limit on streams that RFC 9113 recommends.
const CALLS_PER_CLIENT: usize = 100;

pub(super) struct ClientPool {
    url: Url,
    clients: Mutex<Vec<Arc<Client>>>,
}

impl ClientPool {
    pub(super) fn new(url: Url) -> reqwest::Result<Self> {
        Ok(Self { clients: Mutex::new(vec![build(&url)?]), url })
    }

    /// A client with room for one more call. The call counts until the client is dropped.
    pub(super) fn get(&self) -> reqwest::Result<Arc<Client>> {
        let mut clients = self.clients.lock();
        if let Some(client) = clients.iter().find(|client| Arc::strong_count(client) <= CALLS_PER_CLIENT) {
            return Ok(Arc::clone(client));
        }
        let client = build(&self.url)?;
        clients.push(Arc::clone(&client));
        Ok(client)
    }
}

fn build(url: &Url) -> reqwest::Result<Arc<Client>> {
    let builder = || http_client(url).redirect(same_origin_redirects());
    let without_roots = || builder().tls_certs_only([]).build();
    // The system's root certificates take time to load, and may be missing. Plain HTTP needs them only for a proxy.
    let client = match url.scheme() {
        "http" if is_loopback(url) => without_roots(),
        "http" => builder().build().or_else(|_| without_roots()),
        _ => builder().build(),
    };
    client.map(Arc::new)
}

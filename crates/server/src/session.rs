//! The web app's cookie, and who may use it.

use axum::extract::Request;
use axum::http::header::{COOKIE, HOST, ORIGIN};
use axum::http::{HeaderMap, Method};
use cookie::time::Duration;
use cookie::{Cookie, SameSite};

const LASTS: Duration = Duration::days(30);

/// The token in the cookie, unless another origin's page made the request.
pub(crate) fn token(request: &Request) -> Option<String> {
    let headers = request.headers();
    let is_followed_link =
        request.method() == Method::GET && header(headers, "sec-fetch-dest") == Some("document");
    held(headers).filter(|_| is_followed_link || is_own(request.method(), headers))
}

/// The token in the cookie, whoever made the request.
pub(crate) fn held(headers: &HeaderMap) -> Option<String> {
    cookie(headers, &name(headers))
}

/// Whether one of our own pages made the request. `SameSite` alone would trust every port and subdomain.
pub(crate) fn is_own(method: &Method, headers: &HeaderMap) -> bool {
    // Browsers send the first only over https and to loopback, and not for a socket.
    match (header(headers, "sec-fetch-site"), headers.get(ORIGIN)) {
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            let host = origin.to_str().ok().and_then(|origin| origin.split_once("://")).map(|(_, host)| host);
            host.is_some() && host == header(headers, HOST.as_str())
        }
        (None, None) => method.is_safe(),
    }
}

/// The `Set-Cookie` value that signs in with `token`, or without one signs out.
pub(crate) fn set(headers: &HeaderMap, path: &str, token: Option<&str>) -> String {
    let cookie = Cookie::build((name(headers), token.unwrap_or_default()))
        .path(path)
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(header(headers, ORIGIN.as_str()).is_some_and(|origin| origin.starts_with("https:")))
        .max_age(if token.is_some() { LASTS } else { Duration::ZERO });
    cookie.build().encoded().to_string()
}

pub(crate) fn cookie(headers: &HeaderMap, name: &str) -> Option<String> {
    let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let mut cookies = lines.flat_map(Cookie::split_parse_encoded).flatten();
    cookies.find(|cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
}

/// Browsers share a host's cookies among its ports, so two servers there need a name each.
fn name(headers: &HeaderMap) -> String {
    let port = header(headers, HOST.as_str()).and_then(|host| host.rsplit_once(':')?.1.parse::<u16>().ok());
    port.map_or_else(|| "knowhow".to_owned(), |port| format!("knowhow-{port}"))
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

//! A download-only mirror of PyPI and npm.
//!
//! A command gives only a package's name and a file's name. The server builds each request itself, and fetches only the
//! files that the registry lists for that package. No header, query or body of the command's is passed on.
//!
//! | path | answer |
//! |---|---|
//! | `/_pypi/NAME/` and `/_pypi/NAME/FILE` | A Python package's index page, and one of its files |
//! | `/NAME` and `/NAME/-/FILE` | The same for npm, where no name starts with `_` |

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures_util::{TryStreamExt, stream};
use http_body_util::{BodyExt, Limited, StreamBody};
use hyper::StatusCode;
use hyper::body::Frame;
use hyper::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HeaderValue};
use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};
use reqwest::{Certificate, Client, NoProxy, Proxy};
use serde_json::Value;
use tokio::fs::File;
use tokio::io::AsyncReadExt;
use tokio::sync::{OnceCell, Semaphore};
use tokio_util::io::ReaderStream;
use url::Url;

use super::downloads::Downloads;
use super::host::{HostSettings, Registry};
use super::{ADDRESS, Refusal, Response, describe};
use crate::bubblewrap::{blocking, stamp};

/// How long a package's list of versions is served without asking the registry again.
const FRESH: Duration = Duration::from_mins(10);
const LARGEST_PAGE: usize = 64 << 20;

/// Where each of a package's files is, by its name.
type Links = BTreeMap<String, String>;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Python,
    Npm,
}

struct Package<'a> {
    kind: Kind,
    name: String,
    registries: Vec<&'a Registry>,
}

pub(super) struct Mirror {
    host: Arc<HostSettings>,
    downloads: Downloads,
    client: OnceCell<Client>,
    /// Pages are held in memory while they are rewritten, so only a few are fetched at once.
    page_permits: Semaphore,
    /// Bounds the disk that unfinished downloads take.
    file_permits: Semaphore,
}

impl Mirror {
    pub(super) fn new(host: Arc<HostSettings>, folder: PathBuf) -> Self {
        Self {
            host,
            downloads: Downloads::new(folder),
            client: OnceCell::new(),
            page_permits: Semaphore::new(16),
            file_permits: Semaphore::new(8),
        }
    }

    pub(super) async fn get(&self, path: &str) -> Result<Response, Refusal> {
        let path = percent_decode_str(path).decode_utf8_lossy();
        let (kind, name, file) = parse(&path).ok_or_else(|| not_found("such package"))?;
        let registries = match kind {
            Kind::Python => self.host.python.iter().collect(),
            Kind::Npm => {
                let scope = name.split_once('/').map_or("", |(scope, _)| scope);
                self.host.npm.get(scope).or(self.host.npm.get("")).into_iter().collect()
            }
        };
        let package = Package { kind, name: name.to_owned(), registries };
        let (file, content_type) = match (file, kind) {
            ("", Kind::Python) => (self.index(&package, "page").await?, "text/html"),
            ("", Kind::Npm) => (self.index(&package, "page").await?, "application/json"),
            _ => (self.file(&package, file).await?, "application/octet-stream"),
        };
        let length = file.metadata().await.map_err(Refusal::failed)?.len();
        let chunks = ReaderStream::with_capacity(file, 256 * 1024).map_ok(Frame::data);
        let mut response = Response::new(StreamBody::new(chunks).boxed_unsync());
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        response.headers_mut().insert(CONTENT_LENGTH, length.into());
        Ok(response)
    }

    /// Opens a package's `page` or its `links`. While the registry is down, an old copy will do.
    async fn index(&self, package: &Package<'_>, part: &str) -> Result<File, Refusal> {
        let key = package.key(&[part]);
        let old = match self.downloads.open(&key).await {
            Some((file, age)) if age < FRESH => return Ok(file),
            old => old.map(|(file, _)| file),
        };
        match self.refresh(package).await {
            Ok([page, links]) => Ok(if part == "page" { page } else { links }),
            Err(refusal) => old.filter(|_| refusal.0 != StatusCode::NOT_FOUND).ok_or(refusal),
        }
    }

    async fn refresh(&self, package: &Package<'_>) -> Result<[File; 2], Refusal> {
        let _permit = self.page_permits.acquire().await;
        let (path, accept) = match package.kind {
            Kind::Python => (format!("./{}/", package.name), "text/html"),
            Kind::Npm => (
                format!("./{}", package.name.replace('/', "%2f")),
                "application/vnd.npm.install-v1+json, application/json;q=0.8",
            ),
        };
        for registry in &package.registries {
            let url = registry.url.as_ref().and_then(|url| url.join(&path).ok());
            let url =
                url.ok_or_else(|| Refusal::failed("The host's setting for this registry isn't an HTTP URL"))?;
            let Some(response) = self.fetch(package, url, accept).await? else { continue };
            let (base, kind, name) = (response.url().clone(), package.kind, package.name.clone());
            let body = Limited::new(reqwest::Body::from(response), LARGEST_PAGE).collect().await;
            let body = body
                .map_err(|_| Refusal::failed("The registry's page was too large or incomplete"))?
                .to_bytes();
            let rewritten = blocking(move || match kind {
                Kind::Python => Some(rewrite_python(&String::from_utf8_lossy(&body), &base)),
                Kind::Npm => rewrite_npm(&body, &name),
            });
            let (page, links) =
                rewritten.await.ok_or_else(|| Refusal::failed("The registry's page isn't valid"))?;
            let store = async |part, text: String| {
                let chunks = stream::iter([Ok(text.into())]);
                self.downloads.store(&package.key(&[part]), chunks).await.map_err(Refusal::failed)
            };
            let links = store("links", Value::from_iter(links).to_string()).await?;
            return Ok([store("page", page).await?, links]);
        }
        Err(not_found(&format!("package {}", package.name)))
    }

    async fn file(&self, package: &Package<'_>, name: &str) -> Result<File, Refusal> {
        let key = package.key(&["file", name]);
        if let Some((file, _)) = self.downloads.open(&key).await {
            return Ok(file);
        }
        let mut links = Vec::new();
        self.index(package, "links").await?.read_to_end(&mut links).await.map_err(Refusal::failed)?;
        let links: Links = blocking(move || serde_json::from_slice(&links)).await.map_err(Refusal::failed)?;
        // Python's installers ask for a wheel's metadata by adding this suffix.
        let (listed, suffix) =
            name.strip_suffix(".metadata").map_or((name, ""), |wheel| (wheel, ".metadata"));
        let mut url =
            links.get(listed).and_then(|url| Url::parse(url).ok()).ok_or_else(|| not_found("such file"))?;
        url.set_path(&format!("{}{suffix}", url.path()));

        let _permit = self.file_permits.acquire().await;
        if let Some((file, _)) = self.downloads.open(&key).await {
            return Ok(file);
        }
        let response = self.fetch(package, url, "*/*").await?.ok_or_else(|| not_found("such file"))?;
        let chunks = response.bytes_stream().map_err(|error| io::Error::other(error.without_url()));
        self.downloads
            .store(&key, chunks)
            .await
            .map_err(|error| Refusal::failed(format!("The download failed: {error}")))
    }

    /// Gives `None` for what the registry doesn't have. No error names a URL, which may hold a token.
    async fn fetch(
        &self,
        package: &Package<'_>,
        url: Url,
        accept: &str,
    ) -> Result<Option<reqwest::Response>, Refusal> {
        let failed = |error: reqwest::Error| {
            Refusal::failed(format!("The registry couldn't be reached: {}", describe(&error.without_url())))
        };
        let host = self.host.clone();
        let client = self.client.get_or_try_init(|| blocking(move || client(&host))).await.map_err(failed)?;
        // Files are often on another host, which must not get the registry's credentials.
        let fits =
            |registry: &&&Registry| registry.url.as_ref().is_some_and(|own| own.origin() == url.origin());
        let is_below = |registry: &&&Registry| {
            registry.url.as_ref().is_some_and(|own| url.path().starts_with(own.path()))
        };
        let owner = package.registries.iter().filter(fits).max_by_key(is_below);
        let mut request = client.get(url).header(ACCEPT, accept);
        if let Some(authorization) = owner.and_then(|registry| registry.authorization.as_ref()) {
            request = request.header(AUTHORIZATION, authorization);
        }
        let response = request.send().await.map_err(failed)?;
        match response.status() {
            StatusCode::OK => Ok(Some(response)),
            StatusCode::NOT_FOUND => Ok(None),
            status => Err(Refusal::failed(format!("The registry answered {status}"))),
        }
    }
}

impl Package<'_> {
    fn key(&self, parts: &[&str]) -> String {
        let registries = self.registries.iter().filter_map(|registry| registry.url.as_ref()).map(Url::as_str);
        let kind = if self.kind == Kind::Python { "python" } else { "npm" };
        stamp(registries.chain([kind, &self.name]).chain(parts.iter().copied()))
    }
}

fn not_found(what: &str) -> Refusal {
    Refusal(StatusCode::NOT_FOUND, format!("The registry has no {what}"))
}

fn client(host: &HostSettings) -> reqwest::Result<Client> {
    let mut builder = Client::builder()
        .user_agent(concat!("knowhow/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(15))
        .read_timeout(Duration::from_mins(3))
        .tls_certs_merge(Certificate::from_pem_bundle(host.certificates.as_bytes())?)
        .referer(false)
        .no_proxy();
    if !host.http_proxy.is_empty() {
        builder =
            builder.proxy(Proxy::http(&host.http_proxy)?.no_proxy(NoProxy::from_string(&host.no_proxy)));
    }
    if !host.https_proxy.is_empty() {
        builder =
            builder.proxy(Proxy::https(&host.https_proxy)?.no_proxy(NoProxy::from_string(&host.no_proxy)));
    }
    builder.build()
}

/// Splits a path into a package's name and a file's name, which is empty for the index.
fn parse(path: &str) -> Option<(Kind, &str, &str)> {
    let is_name = |name: &str| {
        name.len() <= 214
            && name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
    };
    if let Some(rest) = path.strip_prefix("/_pypi/") {
        let (name, file) = rest.split_once('/').unwrap_or((rest, ""));
        return is_name(name).then_some((Kind::Python, name, file));
    }
    let rest = path.strip_prefix('/')?;
    let (name, file) = rest.split_once("/-/").unwrap_or((rest, ""));
    let scoped = name.strip_prefix('@').and_then(|name| name.split_once('/'));
    scoped.map_or(is_name(name), |(scope, name)| is_name(scope) && is_name(name)).then_some((
        Kind::Npm,
        name,
        file,
    ))
}

/// Notes where a file is, and gives its name as a URL spells it.
fn link<'a>(links: &mut Links, url: &'a Url) -> &'a str {
    let file = url.path().rsplit('/').next().unwrap_or_default();
    links.insert(percent_decode_str(file).decode_utf8_lossy().into_owned(), url.to_string());
    file
}

/// Points each link of an index page at the mirror. The hash in its fragment stays, for the installer to check.
fn rewrite_python(page: &str, base: &Url) -> (String, Links) {
    static HREF: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"href=("[^"]*"|'[^']*')"#).expect("it is valid"));
    let mut links = Links::new();
    let page = HREF.replace_all(page, |found: &Captures<'_>| {
        let Ok(url) = base.join(&found[1].trim_matches(['"', '\'']).replace("&amp;", "&")) else {
            return String::new();
        };
        format!("href=\"./{}#{}\"", link(&mut links, &url), url.fragment().unwrap_or_default())
    });
    (page.into_owned(), links)
}

fn rewrite_npm(page: &[u8], name: &str) -> Option<(String, Links)> {
    let (mut page, mut links): (Value, _) = (serde_json::from_slice(page).ok()?, Links::new());
    let versions = page.get_mut("versions").and_then(Value::as_object_mut).into_iter().flatten();
    for tarball in versions.filter_map(|(_, version)| version.pointer_mut("/dist/tarball")) {
        if let Some(url) = tarball.as_str().and_then(|url| Url::parse(url).ok()) {
            *tarball = format!("http://{ADDRESS}/{name}/-/{}", link(&mut links, &url)).into();
        }
    }
    Some((page.to_string(), links))
}

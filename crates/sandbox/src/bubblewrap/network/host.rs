//! Reads the host's settings for pip, uv and npm: registries, credentials, proxies and certificates.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use url::Url;

type Values = BTreeMap<String, String>;

const SYSTEM_CERTIFICATES: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"];

pub(super) struct HostSettings {
    /// Python's indexes. The first that has a package serves it.
    pub python: Vec<Registry>,
    /// npm's registries by scope, such as `@acme`. The default one has an empty scope.
    pub npm: BTreeMap<String, Registry>,
    pub http_proxy: String,
    pub https_proxy: String,
    pub no_proxy: String,
    /// The system's certificates and those that the settings name, as PEM.
    pub certificates: String,
}

pub(super) struct Registry {
    /// It ends in a slash and has no credentials. It is `None` if the setting isn't an HTTP URL.
    pub url: Option<Url>,
    pub authorization: Option<String>,
}

impl HostSettings {
    pub(super) fn read(variables: &Values) -> Self {
        let variable = |name: &str| {
            [name.to_owned(), name.to_lowercase()]
                .iter()
                .find_map(|name| variables.get(name).filter(|value| !value.is_empty()))
        };
        let home = Path::new(variable("HOME").map_or("/nonexistent", String::as_str));
        let config = variable("XDG_CONFIG_HOME").map_or(home.join(".config"), PathBuf::from);

        let pip_files = [
            "/etc/xdg/pip/pip.conf".into(),
            "/etc/pip.conf".into(),
            home.join(".pip/pip.conf"),
            config.join("pip/pip.conf"),
        ];
        let pip_files = pip_files.into_iter().chain(variable("PIP_CONFIG_FILE").map(PathBuf::from));
        let mut pip: Values = pip_files.flat_map(|file| pip_settings(&read(file))).collect();
        pip.extend(with_prefix(variables, "pip_"));

        let npmrc = variable("NPM_CONFIG_USERCONFIG").map_or(home.join(".npmrc"), PathBuf::from);
        let npm_files = ["/etc/npmrc".into(), "/usr/etc/npmrc".into(), "/usr/local/etc/npmrc".into(), npmrc];
        let mut npm: Values =
            npm_files.iter().flat_map(|file| npm_settings(&read(file), variables)).collect();
        npm.extend(with_prefix(variables, "npm_config_"));

        let index = variable("UV_DEFAULT_INDEX").or(variable("UV_INDEX_URL")).or(pip.get("index-url"));
        let extra = variable("UV_EXTRA_INDEX_URL").or(pip.get("extra-index-url"));
        let indexes = extra.into_iter().flat_map(|urls| urls.split_whitespace());
        let indexes = indexes.chain([index.map_or("https://pypi.org/simple", String::as_str)]);

        let scopes = npm.iter().filter_map(|(key, url)| Some((key.strip_suffix(":registry")?, url.as_str())));
        let default = npm.get("registry").map_or("https://registry.npmjs.org", String::as_str);
        let scopes =
            scopes.chain([("", default)]).map(|(scope, url)| (scope.to_owned(), npm_registry(url, &npm)));

        let proxy = |name, npm_name| {
            let found = variable(name).or(variable("ALL_PROXY")).or(pip.get("proxy")).or(npm.get(npm_name));
            found.cloned().unwrap_or_default()
        };
        let named =
            ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"].map(variable);
        let named =
            named.into_iter().chain([pip.get("cert"), npm.get("cafile")]).flatten().map(String::as_str);
        let files: BTreeSet<_> = named.chain(SYSTEM_CERTIFICATES).collect();
        Self {
            python: indexes.map(Registry::new).collect(),
            npm: scopes.collect(),
            http_proxy: proxy("HTTP_PROXY", "proxy"),
            https_proxy: proxy("HTTPS_PROXY", "https-proxy"),
            no_proxy: variable("NO_PROXY").or(npm.get("noproxy")).cloned().unwrap_or_default(),
            certificates: files.into_iter().map(|file| certificates(&read(file))).collect(),
        }
    }
}

impl Registry {
    fn new(url: &str) -> Self {
        let url = Url::parse(&format!("{}/", url.trim_end_matches('/')));
        let Some(mut url) = url.ok().filter(|url| ["http", "https"].contains(&url.scheme())) else {
            return Self { url: None, authorization: None };
        };
        let credentials = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let authorization =
            (credentials != ":").then(|| basic(percent_decode_str(&credentials).collect::<Vec<_>>()));
        let _ = (url.set_username(""), url.set_password(None));
        Self { url: Some(url), authorization }
    }
}

/// npm keeps credentials under keys such as `//host/path/:_authToken`, and the longest path that fits counts.
fn npm_registry(url: &str, npm: &Values) -> Registry {
    let mut registry = Registry::new(url);
    let place =
        registry.url.as_ref().and_then(|url| url.as_str().split_once(':')).map_or("", |(_, place)| place);
    let parents: Vec<_> =
        place.rmatch_indices('/').flat_map(|(slash, _)| [&place[..=slash], &place[..slash]]).collect();
    let found = parents.iter().find_map(|parent| {
        let get = |key| npm.get(&format!("{parent}:{key}"));
        let password = || {
            Some(basic(
                [get("username")?.as_bytes(), b":", &STANDARD.decode(get("_password")?).ok()?].concat(),
            ))
        };
        let token = get("_authToken").map(|token| format!("Bearer {token}"));
        token.or(get("_auth").map(|encoded| format!("Basic {encoded}"))).or_else(password)
    });
    registry.authorization = found.or(registry.authorization);
    registry
}

fn basic(credentials: Vec<u8>) -> String {
    format!("Basic {}", STANDARD.encode(credentials))
}

fn read(file: impl AsRef<Path>) -> String {
    fs::read_to_string(file).unwrap_or_default()
}

/// The settings that variables such as `PIP_INDEX_URL` give, under keys such as `index-url`.
fn with_prefix(variables: &Values, prefix: &str) -> Values {
    let set = variables.iter().filter(|(_, value)| !value.is_empty());
    set.filter_map(|(name, value)| {
        Some((name.to_lowercase().strip_prefix(prefix)?.replace('_', "-"), value.clone()))
    })
    .collect()
}

fn pip_settings(text: &str) -> Values {
    let (mut values, mut key, mut applies) = (Values::new(), String::new(), false);
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        if line.starts_with('[') {
            applies = ["[global]", "[install]"].contains(&line.trim());
            key.clear();
        } else if let Some(value) = values.get_mut(&key).filter(|_| line.starts_with([' ', '\t'])) {
            value.extend([if value.is_empty() { "" } else { " " }, line.trim()]);
        } else if let Some((name, value)) = line.split_once(['=', ':']).filter(|_| applies) {
            key = name.trim().replace('_', "-");
            values.insert(key.clone(), value.trim().to_owned());
        }
    }
    values
}

fn npm_settings(text: &str, variables: &Values) -> Values {
    let expand = |value: &str| {
        let value = value.trim().trim_matches('"').to_owned();
        variables.iter().fold(value, |value, (name, content)| value.replace(&format!("${{{name}}}"), content))
    };
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';']));
    lines
        .filter_map(|line| line.split_once('='))
        .map(|(key, value)| (key.trim().to_owned(), expand(value)))
        .collect()
}

/// Only the certificates of a PEM file, which may also hold a private key.
fn certificates(pem: &str) -> String {
    const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
    const END: &str = "-----END CERTIFICATE-----";
    let bodies = pem.split(BEGIN).skip(1).filter_map(|rest| rest.split_once(END));
    bodies.flat_map(|(body, _)| [BEGIN, body, END, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hosts_files_name_registries_credentials_and_certificates() {
        let home = tempfile::tempdir().unwrap();
        let path = |name: &str| home.path().join(name).display().to_string();
        let pip = "[global]\nindex-url = https://ann:p%40ss@py.test/simple\nextra_index_url =\n  https://a.test\n  \
                   https://b.test\nproxy: http://proxy.test:1\n[search]\nindex-url = https://no.test\n";
        let npm = "registry=https://js.test/all/\n@acme:registry = https://js.test/acme\n//js.test/:_auth=YQ==\n\
                   //js.test/acme/:_authToken=${TOKEN}\n; registry=https://no.test\n";
        let pem = "-----BEGIN PRIVATE KEY-----\nsecret\n-----END PRIVATE KEY-----\n\
                   -----BEGIN CERTIFICATE-----\nours\n-----END CERTIFICATE-----\n";
        for (name, text) in [("pip.conf", pip), (".npmrc", npm), ("ca.pem", pem)] {
            fs::write(path(name), text).unwrap();
        }
        let variables = [
            ("HOME", path("")),
            ("PIP_CONFIG_FILE", path("pip.conf")),
            ("PIP_CERT", path("ca.pem")),
            ("TOKEN", "t".into()),
        ];
        let host = HostSettings::read(&variables.map(|(name, value)| (name.to_owned(), value)).into());

        let found: Vec<_> = (host.python.iter().chain([&host.npm[""], &host.npm["@acme"]]))
            .map(|registry| (registry.url.as_ref().unwrap().as_str(), registry.authorization.as_deref()))
            .collect();
        let expected = [
            ("https://a.test/", None),
            ("https://b.test/", None),
            ("https://py.test/simple/", Some("Basic YW5uOnBAc3M=")),
            ("https://js.test/all/", Some("Basic YQ==")),
            ("https://js.test/acme/", Some("Bearer t")),
        ];
        assert_eq!(found, expected);
        assert_eq!(host.https_proxy, "http://proxy.test:1");
        assert!(host.certificates.contains("\nours\n") && !host.certificates.contains("PRIVATE"));
    }
}

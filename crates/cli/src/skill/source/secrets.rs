//! Keeps the secrets in a URL out of what is shown and stored.

use reqwest::Url;

pub(super) fn without_secrets(text: &str) -> String {
    let Some(mut url) = Url::parse(text).ok().filter(|url| url.scheme().starts_with("http")) else {
        return text.to_owned();
    };
    let _ = (url.set_username(""), url.set_password(None));
    if let Some(secret) = share_secret(&url) {
        url.set_path(&url.path().replace(secret, "SECRET"));
    }
    // A query is where tokens and signatures go, so only what is known to be harmless is kept.
    let is_harmless = |pair: &&str| {
        pair.split('=')
            .next()
            .is_some_and(|key| ["dl", "download", "format", "inline", "path", "raw", "ref"].contains(&key))
    };
    let kept = url.query().unwrap_or_default().split('&').filter(is_harmless).collect::<Vec<_>>().join("&");
    url.set_query(Some(kept.as_str()).filter(|kept| !kept.is_empty()));
    url.into()
}

pub(super) fn share_secret(url: &Url) -> Option<&str> {
    let parts: Vec<_> = url.path_segments()?.collect();
    parts
        .array_windows()
        .find_map(|[share, secret]| (*share == "share" && secret.starts_with("kh_")).then_some(*secret))
}

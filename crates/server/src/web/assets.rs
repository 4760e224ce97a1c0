//! The styles and scripts, built into the binary. Their address holds a digest, so browsers keep them for good.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::IntoResponse;

macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("assets/", $name)))),*] };
}

#[rustfmt::skip]
const FILES: &[(&str, &str)] = files![
    "icon.svg", "base.css", "shell.css", "chat.css", "pages.css",
    "app.js", "actions.js", "attachments.js", "chat.js", "composer.js", "conflict.js",
    "conversation.js", "dom.js", "editor.js", "files.js",
    "importer.js", "listbox.js", "net.js", "palette.js", "regions.js", "shell.js", "sign-in.js",
];

static VERSION: LazyLock<String> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    FILES.hash(&mut hasher);
    format!("{:x}", hasher.finish())
});

pub(super) fn url(file: &str) -> String {
    format!("assets/{}/{file}", *VERSION)
}

pub(super) fn urls(extension: &str) -> impl Iterator<Item = String> {
    FILES.iter().filter(move |(name, _)| name.ends_with(extension)).map(|(name, _)| url(name))
}

pub(super) async fn serve(
    Path((version, file)): Path<(String, String)>,
) -> Result<impl IntoResponse, StatusCode> {
    let (_, text) = FILES.iter().find(|(name, _)| *name == file).ok_or(StatusCode::NOT_FOUND)?;
    let media_type = match file.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    // During an upgrade, a page from one replica may ask another.
    let cache = if version == *VERSION { "public, max-age=31536000, immutable" } else { "no-store" };
    Ok(([(CONTENT_TYPE, media_type), (CACHE_CONTROL, cache)], *text))
}

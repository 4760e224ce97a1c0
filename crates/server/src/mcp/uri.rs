//! `skill://<name>/<path>`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) fn of(name: &str, path: &str) -> String {
    format!("skill://{name}/{}", utf8_percent_encode(path, ESCAPED))
}

/// The name and the path.
pub(super) fn parse(uri: &str) -> Option<(&str, String)> {
    let (name, path) = uri.strip_prefix("skill://")?.split_once('/')?;
    Some((name, percent_decode_str(path).decode_utf8().ok()?.into_owned()))
}

//! Reads a client's JSON in bounded memory.
//!
//! A parsed value takes up to 400 bytes, however short its text. So a document's values are counted before any is
//! built, and what remains is its strings, which are moved and not copied.

mod count;
mod typed;

use serde_json::Value;

pub(crate) use self::count::check_count;
pub(crate) use self::typed::into_typed;

/// The most values in a body or a frame, unless its route allows more.
pub(crate) const VALUES: usize = 5_000;

/// Fails with a data error if `text` has over `most_values` values.
pub(crate) fn parse(text: &[u8], most_values: usize) -> serde_json::Result<Value> {
    check_count(text, most_values)?;
    serde_json::from_slice(text)
}

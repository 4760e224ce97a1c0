use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const DEFAULT_ITEMS: usize = 50;
const MOST_ITEMS: usize = 1000;

/// Part of a list.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub struct Page<T> {
    /// In the list's order.
    pub items: Vec<T>,
    /// The cursor for the rest, if there is more.
    pub next: Option<String>,
}

/// Which part of a list to give.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct PageRequest {
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// 50 if absent, and never over 1,000.
    pub limit: Option<usize>,
}

impl<T> Page<T> {
    pub(crate) fn whole(items: impl IntoIterator<Item = T>) -> Self {
        Self { items: items.into_iter().collect(), next: None }
    }
}

impl PageRequest {
    /// The cursor of a list that goes by name.
    pub(crate) fn after(&self) -> &str {
        self.cursor.as_deref().unwrap_or_default()
    }

    /// How many rows to fetch: one more than a page, to learn whether there are more.
    pub(crate) fn rows(&self) -> usize {
        self.limit.unwrap_or(DEFAULT_ITEMS).clamp(1, MOST_ITEMS) + 1
    }

    pub(crate) fn cursor<C>(&self, parse: impl FnOnce(&str) -> Option<C>) -> Result<Option<C>> {
        let cursor = self.cursor.as_deref().filter(|cursor| !cursor.is_empty());
        cursor
            .map(|cursor| {
                parse(cursor).ok_or_else(|| Error::invalid("The cursor isn't one that this list gave."))
            })
            .transpose()
    }

    pub(crate) fn page<R, T: From<R>>(&self, mut rows: Vec<R>, cursor: impl FnOnce(&R) -> String) -> Page<T> {
        let has_more = rows.len() >= self.rows();
        rows.truncate(self.rows() - 1);
        let next = rows.last().filter(|_| has_more).map(cursor);
        Page { items: rows.into_iter().map(T::from).collect(), next }
    }
}

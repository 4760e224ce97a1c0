//! The limit on what is kept in memory for spaces.

use std::collections::HashMap;
use std::hash::Hash;

/// How many spaces' lists and indexes are kept between turns.
pub(crate) const KEPT: usize = 256;

/// Inserts `value`, and drops any other if there are too many.
pub(crate) fn keep<K: Clone + Eq + Hash, V>(kept: &mut HashMap<K, V>, key: K, value: V) {
    if let Some(any) = kept.keys().next().filter(|_| kept.len() >= KEPT && !kept.contains_key(&key)).cloned()
    {
        kept.remove(&any);
    }
    kept.insert(key, value);
}

//! Replaces secrets in a stream of output, also where one is split between two pieces.

use aho_corasick::{AhoCorasick, MatchKind};
use knowhow_store::SecretRow;

pub(crate) struct Mask<'a> {
    secrets: &'a [SecretRow],
    finder: Option<AhoCorasick>,
    /// The end of the output so far, if that may be the start of a secret.
    held: Vec<u8>,
}

impl<'a> Mask<'a> {
    pub(crate) fn new(secrets: &'a [SecretRow]) -> Self {
        let build = || {
            let values = secrets.iter().map(|secret| &secret.value);
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(values)
                .expect("secrets are short")
        };
        Self { secrets, finder: (!secrets.is_empty()).then(build), held: Vec::new() }
    }

    /// What can be shown now. Nothing is held back from the last piece.
    pub(crate) fn push(&mut self, piece: &[u8], is_last: bool) -> Vec<u8> {
        let Some(finder) = &self.finder else { return piece.to_vec() };
        self.held.extend_from_slice(piece);
        let (text, mut shown, mut done) = (&self.held, Vec::new(), 0);
        let settled_from = |from| if is_last { text.len() } else { self.unfinished_secret(from) };
        let mut settled = settled_from(0);
        for found in finder.find_iter(text.as_slice()) {
            if found.start() >= settled {
                break;
            }
            shown.extend_from_slice(&text[done..found.start()]);
            shown.extend(format!("[secret {}]", self.secrets[found.pattern().as_usize()].name).bytes());
            done = found.end();
            if done > settled {
                settled = settled_from(done);
            }
        }
        shown.extend_from_slice(&text[done..settled]);
        self.held.drain(..settled);
        shown
    }

    /// The first position from `from` on at which a secret may have begun, or else the end.
    fn unfinished_secret(&self, from: usize) -> usize {
        let (text, values) = (&self.held, self.secrets.iter().map(|secret| secret.value.as_bytes()));
        let start_of = |value: &[u8]| {
            let first = from.max((text.len() + 1).saturating_sub(value.len()));
            (first..text.len()).find(|&at| value.starts_with(&text[at..]))
        };
        values.filter_map(start_of).min().unwrap_or(text.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_result_is_the_same_however_the_output_is_split() {
        let secrets = [("SHORT", "abcab"), ("LONG", "abcabd-é")]
            .map(|(name, value)| SecretRow { name: name.into(), value: value.into() });
        let output = "ababcab abcabd-é abcababcab abcabd- abca";
        for size in 1..=output.len() {
            let mut mask = Mask::new(&secrets);
            let mut shown: Vec<_> =
                output.as_bytes().chunks(size).flat_map(|piece| mask.push(piece, false)).collect();
            shown.extend(mask.push(b"", true));
            assert_eq!(
                String::from_utf8_lossy(&shown),
                "ab[secret SHORT] [secret LONG] [secret SHORT][secret SHORT] [secret SHORT]d- abca"
            );
        }
    }
}

//! Files that a user names, standard input for `-`, and what they type.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use indicatif::HumanBytes;
use knowhow::format::{Problem, decode};

const TEXT_BYTES: usize = 256 << 20;

pub(crate) fn read_file(path: &Path, limit: usize) -> anyhow::Result<Vec<u8>> {
    let too_large = || anyhow!("{} is over the limit of {}.", path.display(), HumanBytes(limit as u64));
    let source: Box<dyn Read> = if path == "-" {
        Box::new(std::io::stdin())
    } else {
        let file = std::fs::File::open(path).with_context(|| format!("{} can't be read", path.display()))?;
        ensure!(file.metadata()?.len() <= limit as u64, too_large());
        Box::new(file)
    };
    let mut bytes = Vec::new();
    source
        .take(limit as u64 + 1)
        .read_to_end(&mut bytes)
        .with_context(|| format!("{} can't be read", path.display()))?;
    ensure!(bytes.len() <= limit, too_large());
    Ok(bytes)
}

/// In any Unicode encoding that its first bytes announce.
pub(crate) fn read_text(path: &Path) -> anyhow::Result<String> {
    let bytes = read_file(path, TEXT_BYTES)?;
    let not_text = |problem: Problem| {
        anyhow!("{}, line {}: {}", path.display(), problem.line.unwrap_or(1), problem.message)
    };
    Ok(decode(&bytes).map_err(not_text)?.into_owned())
}

/// The first word, and the rest.
pub(crate) fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(first, rest)| (first, rest.trim_start()))
}

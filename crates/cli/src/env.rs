//! Variables, and the home folder.

use std::env;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::anyhow;

/// A variable's value. A blank one counts as unset, as Compose files and CI leave many so.
pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// A variable's value, as a `T`.
pub(crate) fn parsed<T: FromStr<Err: Display>>(name: &str) -> anyhow::Result<Option<T>> {
    variable(name).map(|text| text.parse().map_err(|cause| anyhow!("{name} is wrong: {cause}."))).transpose()
}

/// No shell expands the `~` in a config file or a quoted list.
pub(crate) fn expand_home(path: &Path) -> PathBuf {
    path.strip_prefix("~")
        .ok()
        .and_then(|rest| Some(env::home_dir()?.join(rest)))
        .unwrap_or_else(|| path.to_owned())
}

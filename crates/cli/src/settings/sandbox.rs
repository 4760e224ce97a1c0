//! The settings of the sandbox, and of the workspaces that it runs commands in.

use std::num::NonZeroU32;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use anyhow::{bail, ensure};
use etcetera::BaseStrategy;
use knowhow::{WorkspaceSettings, sandbox};

use crate::config::{Config, SandboxTable};
use crate::env::{expand_home, variable};

pub(crate) enum Sandbox {
    On(Box<sandbox::Settings>),
    /// With the reason, and what to do about it.
    Off(&'static str),
}

impl Sandbox {
    pub(crate) fn resolve(config: &Config, data_folder: Option<&Path>) -> anyhow::Result<Self> {
        let table = &config.sandbox;
        match variable("KNOWHOW_SANDBOX").as_deref() {
            Some("off") => return Ok(Self::Off("It is switched off by KNOWHOW_SANDBOX=off.")),
            None if table.enabled == Some(false) => {
                return Ok(Self::Off("It is switched off by `enabled = false` in [sandbox]."));
            }
            None | Some("on") => {}
            Some(other) => bail!("KNOWHOW_SANDBOX is on or off, not {other:?}."),
        }
        let Some(data_folder) = data_folder else {
            return Ok(Self::Off("It needs a data folder, and there is no home folder. Give --data DIR."));
        };
        check_trust(table, config.is_named)?;
        let in_config = |path: &PathBuf| path::absolute(config.folder.join(expand_home(path)));
        let cache = match (variable("KNOWHOW_SANDBOX_CACHE"), &table.cache) {
            (Some(cache), _) => path::absolute(cache)?,
            (None, Some(cache)) => in_config(cache)?,
            // The sandbox trusts its cache, and this data folder may have come with a cloned repository.
            _ if config.data.is_some() && !config.is_named => {
                etcetera::choose_base_strategy()?.cache_dir().join("knowhow/sandbox")
            }
            _ => path::absolute(data_folder.join("sandbox"))?,
        };
        let mut settings = sandbox::Settings::new(cache);
        settings.hidden = vec![path::absolute(data_folder)?];
        settings.programs = table.programs.iter().map(in_config).collect::<Result<_, _>>()?;
        settings.python = table.python.as_ref().map(in_config).transpose()?;
        settings.packages.extend(table.extra_packages.iter().cloned());
        settings.allow_private_addresses = table.allow_private_addresses;
        Ok(Self::On(Box::new(settings)))
    }
}

/// Every command has these, so that a deletion reaches the copies on disk.
pub(super) fn workspaces(table: &SandboxTable, data_folder: &Path) -> WorkspaceSettings {
    let mut settings = WorkspaceSettings::new(data_folder.join("workspaces"));
    let number = |given: Option<NonZeroU32>| given.map(|number| u64::from(number.get()));
    let limits = &mut settings.limits;
    limits.time = number(table.command_seconds).map_or(limits.time, Duration::from_secs);
    limits.processes = number(table.processes).unwrap_or(limits.processes);
    for (mebibytes, bytes) in [
        (table.memory_mib, &mut limits.memory),
        (table.disk_mib, &mut limits.disk),
        (table.output_mib, &mut limits.output),
        (table.saved_mib, &mut settings.saved_bytes),
    ] {
        *bytes = number(mebibytes).map_or(*bytes, |mebibytes| mebibytes << 20);
    }
    settings.idle = number(table.idle_seconds).map_or(settings.idle, Duration::from_secs);
    settings
}

/// A `knowhow.toml` may have come with a cloned repository, and these keys make openings in the walls.
fn check_trust(table: &SandboxTable, is_named: bool) -> anyhow::Result<()> {
    for (key, is_set) in [
        ("programs", !table.programs.is_empty()),
        ("python", table.python.is_some()),
        ("extra_packages", !table.extra_packages.is_empty()),
        ("cache", table.cache.is_some()),
        ("allow_private_addresses", table.allow_private_addresses),
    ] {
        ensure!(
            is_named || !is_set,
            "./knowhow.toml sets `{key}` in [sandbox]. If you trust it, name it: --config knowhow.toml"
        );
    }
    Ok(())
}

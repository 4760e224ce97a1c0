//! The MCP servers that the config names.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use knowhow::model::is_loopback;
use knowhow_mcp_client::{ServerSpec, Servers};

use crate::settings::{Settings, expand_home, variable};
use crate::{data, terminal};

/// Only for a command that runs turns.
pub(crate) async fn connect_servers(settings: &Settings) -> anyhow::Result<Servers> {
    let mut specs = BTreeMap::new();
    for (name, spec) in settings.config.used_servers()? {
        check_trust(settings, name, spec)?;
        let spec =
            settle(spec.clone(), &settings.config.folder).with_context(|| format!("MCP server {name:?}"))?;
        specs.insert(name.clone(), spec);
    }
    if specs.is_empty() {
        return Ok(Servers::default());
    }
    let memory = settings.data_folder().ok().filter(|folder| data::create(folder).is_ok());
    let waiting = crate::output::progress("Connecting to the MCP servers");
    let servers = Servers::connect(specs, memory.map(|folder| folder.join("mcp")).as_deref()).await?;
    drop(waiting);
    for outage in servers.outages() {
        terminal::warning(format_args!(
            "{outage}\nIt keeps the tools that it last had, and each call tries it again."
        ));
    }
    Ok(servers)
}

/// A `knowhow.toml` may have come with a cloned repository.
fn check_trust(settings: &Settings, name: &str, spec: &ServerSpec) -> anyhow::Result<()> {
    let danger = if spec.command.is_some() {
        "starts a program"
    } else if spec.url.iter().chain(spec.headers.values()).any(|text| text.contains("${")) {
        "reads a variable"
    } else if spec.url.as_ref().is_some_and(|url| url.parse().is_ok_and(|url| !is_loopback(&url))) {
        "sends data to another machine"
    } else {
        return Ok(());
    };
    ensure!(
        settings.is_config_named,
        "./knowhow.toml {danger} for the MCP server {name:?}. If you trust it, name it: --config knowhow.toml"
    );
    Ok(())
}

/// Fills in the variables, and makes paths start from the config's folder.
fn settle(mut spec: ServerSpec, folder: &Path) -> anyhow::Result<ServerSpec> {
    let texts = spec
        .url
        .iter_mut()
        .chain(spec.headers.values_mut())
        .chain(&mut spec.args)
        .chain(spec.env.values_mut());
    for text in texts {
        *text = fill_in(text, variable)?;
    }
    if let Some(program) = &mut spec.command {
        let folder = std::path::absolute(folder.join("."))?;
        if program.components().count() > 1 {
            *program = folder.join(expand_home(program));
        }
        spec.cwd = Some(folder.join(expand_home(&spec.cwd.unwrap_or_default())));
    }
    Ok(spec)
}

/// Replaces each `${NAME}`. `$${` stands for `${`.
fn fill_in(mut text: &str, variable: impl Fn(&str) -> Option<String>) -> anyhow::Result<String> {
    let mut filled = String::new();
    while let Some((before, after)) = text.split_once("${") {
        filled.push_str(before);
        if before.ends_with('$') {
            filled.push('{');
            text = after;
            continue;
        }
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let parts = after.split_once('}').filter(|(name, _)| is_name(name));
        let (name, rest) = parts.context("A variable is written ${NAME}. For a plain ${, write $${.")?;
        filled.push_str(&variable(name).ok_or_else(|| anyhow!("The variable {name} isn't set."))?);
        text = rest;
    }
    Ok(filled + text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_filled_in_once() {
        let fill = |text| fill_in(text, |name| (name == "A").then(|| "${A}$".to_owned())).ok();
        assert_eq!(fill("Bearer ${A}${A} $A $${B}").as_deref(), Some("Bearer ${A}$${A}$ $A ${B}"));
        assert_eq!([fill("${B}"), fill("${A"), fill("${}"), fill("${A:-x}")], [None, None, None, None]);
    }
}

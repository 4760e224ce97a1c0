//! The MCP servers that the config names.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use knowhow::model::is_loopback;
use knowhow_mcp_client::ServerSpec;

use crate::config::Config;
use crate::env::{expand_home, variable};

/// The servers that some agent has.
pub(super) fn resolve(config: &Config) -> anyhow::Result<BTreeMap<String, ServerSpec>> {
    for (agent, table) in &config.agents {
        if let Some(name) = table.mcp.iter().flatten().find(|name| !config.mcp.contains_key(*name)) {
            bail!("Agent {agent:?}: It lists the MCP server {name:?}, but there is no [mcp.{name}].");
        }
    }
    let is_used =
        |name: &str| config.agents.is_empty() || config.agents.values().any(|agent| agent.has_server(name));
    let mut specs = BTreeMap::new();
    for (name, spec) in config.mcp.iter().filter(|(name, _)| is_used(name)) {
        check_trust(config, name, spec)?;
        let spec = settle(spec.clone(), &config.folder).with_context(|| format!("MCP server {name:?}"))?;
        specs.insert(name.clone(), spec);
    }
    Ok(specs)
}

/// A `knowhow.toml` may have come with a cloned repository.
fn check_trust(config: &Config, name: &str, spec: &ServerSpec) -> anyhow::Result<()> {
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
        config.is_named,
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

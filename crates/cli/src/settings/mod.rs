//! Resolves each setting once, into plain values. Flags beat `KNOWHOW_*` variables, which beat `knowhow.toml`.
//!
//! A command resolves only what it uses, so that a mistake in a server's settings stops no other command.

mod embedding;
mod flags;
mod mcp;
mod models;
mod sandbox;
mod server;
mod storage;

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::Context;
use knowhow::WorkspaceSettings;
use knowhow::model::Placement;
use knowhow_mcp_client::ServerSpec;

pub(crate) use self::embedding::Embedding;
pub(crate) use self::flags::{AppArgs, ModelArgs};
pub(crate) use self::models::{Models, NO_MODEL};
pub(crate) use self::sandbox::Sandbox;
pub(crate) use self::server::ServerSettings;
pub(crate) use self::storage::{Access, Storage, data_folder};
use crate::config::{AgentTable, Config, SkillTable};
use crate::env::{expand_home, variable};

/// All that an app in this process is made from.
pub(crate) struct Settings {
    pub(crate) storage: Storage,
    pub(crate) skills_dirs: Vec<PathBuf>,
    pub(crate) skills: BTreeMap<String, SkillTable>,
    pub(crate) agents: BTreeMap<String, AgentTable>,
    pub(crate) default_agent: Option<String>,
    pub(crate) save_skill: bool,
    pub(crate) placement: Option<Placement>,
    pub(crate) list_budget: Option<usize>,
    pub(crate) embedding: Embedding,
    /// `None` without a data folder.
    pub(crate) workspaces: Option<WorkspaceSettings>,
    /// `None` for a command that runs no turn, which then needs no key, starts no MCP server and checks no sandbox.
    pub(crate) turns: Option<TurnSettings>,
    /// For a command that runs no turn, but shows which skills the sandbox brings and what it has.
    pub(crate) skills_sandbox: Option<Sandbox>,
}

pub(crate) struct TurnSettings {
    pub(crate) models: Models,
    /// The MCP servers that some agent has.
    pub(crate) servers: BTreeMap<String, ServerSpec>,
    pub(crate) sandbox: Sandbox,
}

impl Settings {
    /// Only a command that runs turns gives `models`.
    pub(crate) fn resolve(
        flags: &AppArgs,
        models: Option<ModelArgs>,
        config: Config,
    ) -> anyhow::Result<Self> {
        let storage = Storage::resolve(flags, &config)?;
        let turns = |models| {
            anyhow::Ok(TurnSettings {
                servers: mcp::resolve(&config)?,
                models: Models::resolve(models, &config)?,
                sandbox: Sandbox::resolve(&config, storage.folder.as_deref())?,
            })
        };
        let turns = models.map(turns).transpose()?;
        let budget = variable("KNOWHOW_LIST_BUDGET").map(|characters| characters.parse()).transpose();
        let placement = variable("KNOWHOW_SKILL_PLACEMENT").map(|text| text.parse()).transpose();
        let config_roots = config.skills_dirs.iter().map(|root| config.folder.join(expand_home(root)));
        Ok(Self {
            list_budget: budget
                .context("KNOWHOW_LIST_BUDGET is a number of characters")?
                .or(config.list_budget),
            placement: placement.context("KNOWHOW_SKILL_PLACEMENT")?.or(config.skill_placement),
            embedding: Embedding::resolve(&config, storage.folder.as_deref())?,
            workspaces: storage.folder.as_deref().map(|folder| sandbox::workspaces(&config.sandbox, folder)),
            skills_sandbox: None,
            skills_dirs: roots(&flags.skills, variable, config_roots.collect()),
            skills: config.skills,
            agents: config.agents,
            default_agent: config.default_agent,
            save_skill: config.save_skill.unwrap_or(true),
            storage,
            turns,
        })
    }
}

/// The first source that names any root gives them all.
fn roots(flags: &[PathBuf], variable: impl Fn(&str) -> Option<String>, config: Vec<PathBuf>) -> Vec<PathBuf> {
    let list = |name| path_list(&variable(name).unwrap_or_default());
    let sources = [flags.to_vec(), list("KNOWHOW_SKILLS_DIR"), list("SMOOTH_SKILLS_DIR"), config];
    sources.into_iter().find(|roots| !roots.is_empty()).unwrap_or_default()
}

fn path_list(list: &str) -> Vec<PathBuf> {
    let entries = env::split_paths(list).map(|entry| entry.to_string_lossy().trim().to_owned());
    entries.filter(|entry| !entry.is_empty()).map(|entry| expand_home(Path::new(&entry))).collect()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn paths(paths: &[&str]) -> Vec<PathBuf> {
        paths.iter().map(PathBuf::from).collect()
    }

    #[test]
    fn path_lists_are_trimmed_and_skip_empty_entries() {
        assert_eq!(path_list(" /a : :b c::/d:"), paths(&["/a", "b c", "/d"]));
        assert_eq!(path_list(" : "), paths(&[]));
    }

    #[test]
    fn the_first_source_with_a_root_gives_them_all() {
        for (flags, ours, theirs, config, expected) in [
            (&["f1", "f2"][..], "k", "s", &["c"][..], &["f1", "f2"][..]),
            (&[], "k1:k2", "s", &["c"], &["k1", "k2"]),
            (&[], " : ", "s", &["c"], &["s"]),
            (&[], "", "", &["c"], &["c"]),
            (&[], "", "", &[], &[]),
        ] {
            let variable =
                |name: &str| Some(if name == "KNOWHOW_SKILLS_DIR" { ours } else { theirs }.to_owned());
            assert_eq!(roots(&paths(flags), variable, paths(config)), paths(expected));
        }
    }
}

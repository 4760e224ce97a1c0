//! `knowhow.toml`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use knowhow::Uuid;
use knowhow::model::{ModelSpec, Placement};
use knowhow_mcp_client::ServerSpec;
use serde::Deserialize;

use crate::telemetry::LogFormat;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub(crate) listen: Option<String>,
    pub(crate) data: Option<PathBuf>,
    pub(crate) database: Option<String>,
    pub(crate) skills_dirs: Vec<PathBuf>,
    pub(crate) model: Option<String>,
    pub(crate) model_url: Option<String>,
    pub(crate) skill_placement: Option<Placement>,
    pub(crate) models: BTreeMap<String, ModelSpec>,
    pub(crate) list_budget: Option<usize>,
    pub(crate) embedding_model: Option<String>,
    pub(crate) embedding_url: Option<String>,
    pub(crate) log_format: Option<LogFormat>,
    pub(crate) limits: LimitsTable,
    pub(crate) sandbox: SandboxTable,
    pub(crate) default_agent: Option<String>,
    pub(crate) agents: BTreeMap<String, AgentTable>,
    pub(crate) skills: BTreeMap<String, SkillTable>,
    pub(crate) mcp: BTreeMap<String, ServerSpec>,
    pub(crate) save_skill: Option<bool>,
    /// `None` if there is no file.
    #[serde(skip)]
    pub(crate) path: Option<PathBuf>,
    /// Whether the user named the file, rather than its being found in the working folder.
    #[serde(skip)]
    pub(crate) is_named: bool,
    /// What the file's relative paths start from.
    #[serde(skip)]
    pub(crate) folder: PathBuf,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AgentTable {
    pub(crate) id: Option<Uuid>,
    pub(crate) instructions: Option<String>,
    pub(crate) skills: Option<Vec<String>>,
    pub(crate) mcp: Option<Vec<String>>,
    #[serde(default)]
    pub(crate) guest_tools: Vec<String>,
    pub(crate) model: Option<String>,
}

/// What is missing is left to the skill's own check, which words it as everywhere else.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SkillTable {
    pub(crate) description: String,
    pub(crate) instructions: String,
    pub(crate) files: BTreeMap<String, String>,
}

/// The `[limits]` table.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LimitsTable {
    pub(crate) connections: Option<NonZeroU32>,
    pub(crate) user_connections: Option<NonZeroU32>,
    pub(crate) user_turns: Option<NonZeroU32>,
    pub(crate) shutdown_seconds: Option<u32>,
}

/// The `[sandbox]` table.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SandboxTable {
    pub(crate) enabled: Option<bool>,
    pub(crate) command_seconds: Option<NonZeroU32>,
    pub(crate) memory_mib: Option<NonZeroU32>,
    pub(crate) processes: Option<NonZeroU32>,
    pub(crate) output_mib: Option<NonZeroU32>,
    pub(crate) disk_mib: Option<NonZeroU32>,
    pub(crate) saved_mib: Option<NonZeroU32>,
    pub(crate) idle_seconds: Option<NonZeroU32>,
    pub(crate) extra_packages: Vec<String>,
    pub(crate) programs: Vec<PathBuf>,
    pub(crate) python: Option<PathBuf>,
    pub(crate) cache: Option<PathBuf>,
    pub(crate) allow_private_addresses: bool,
}

impl AgentTable {
    pub(crate) fn has_server(&self, name: &str) -> bool {
        self.mcp.as_ref().is_none_or(|names| names.iter().any(|listed| listed == name))
    }
}

impl Config {
    pub(crate) fn read(path: &Path) -> anyhow::Result<Self> {
        let (shown, text) = (path.display(), crate::input::read_text(path)?);
        // TOML keeps a CRLF inside a string, and the prompt mustn't depend on who saved the file.
        let config: Self = toml::from_str(&text.replace("\r\n", "\n").replace('\r', "\n"))
            .map_err(|error| anyhow!("{shown}: {}", error.to_string().trim_end()))?;
        Ok(Self { path: Some(path.to_owned()), folder: path.parent().unwrap_or(path).to_owned(), ..config })
    }
}

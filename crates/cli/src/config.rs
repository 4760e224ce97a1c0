//! `knowhow.toml`.

mod tools;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail};
use knowhow::model::{ModelSpec, Placement};
use knowhow::{Agent, Builder, SkillDraft, Uuid};
use knowhow_mcp_client::{ServerSpec, Servers};
use serde::Deserialize;

pub(crate) use self::tools::connect_servers;
use crate::models::Models;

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
    pub(crate) log_format: Option<crate::telemetry::LogFormat>,
    pub(crate) limits: crate::running::LimitsTable,
    default_agent: Option<String>,
    agents: BTreeMap<String, AgentTable>,
    skills: BTreeMap<String, SkillTable>,
    mcp: BTreeMap<String, ServerSpec>,
    save_skill: Option<bool>,
    /// Those of `mcp`, once a command that runs turns has connected to them.
    #[serde(skip)]
    pub(crate) servers: Servers,
    /// What the file's relative paths start from.
    #[serde(skip)]
    pub(crate) folder: PathBuf,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AgentTable {
    id: Option<Uuid>,
    instructions: Option<String>,
    skills: Option<Vec<String>>,
    mcp: Option<Vec<String>>,
    model: Option<String>,
}

/// What is missing is left to the skill's own check, which words it as everywhere else.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SkillTable {
    description: String,
    instructions: String,
    files: BTreeMap<String, String>,
}

impl AgentTable {
    fn has_server(&self, name: &str) -> bool {
        self.mcp.as_ref().is_none_or(|names| names.iter().any(|listed| listed == name))
    }
}

impl Config {
    pub(crate) fn read(path: &Path) -> anyhow::Result<Self> {
        let (shown, text) = (path.display(), crate::input::read_text(path)?);
        // TOML keeps a CRLF inside a string, and the prompt mustn't depend on who saved the file.
        let config: Self = toml::from_str(&text.replace("\r\n", "\n").replace('\r', "\n"))
            .map_err(|error| anyhow!("{shown}: {}", error.to_string().trim_end()))?;
        Ok(Self { folder: path.parent().unwrap_or(path).to_owned(), ..config })
    }

    pub(crate) fn agent_models(&self) -> impl Iterator<Item = &String> {
        self.agents.values().filter_map(|agent| agent.model.as_ref())
    }

    /// The MCP servers that some agent has.
    fn used_servers(&self) -> anyhow::Result<impl Iterator<Item = (&String, &ServerSpec)>> {
        for (agent, table) in &self.agents {
            if let Some(name) = table.mcp.iter().flatten().find(|name| !self.mcp.contains_key(*name)) {
                bail!("Agent {agent:?}: It lists the MCP server {name:?}, but there is no [mcp.{name}].");
            }
        }
        let is_used =
            |name: &str| self.agents.is_empty() || self.agents.values().any(|agent| agent.has_server(name));
        Ok(self.mcp.iter().filter(move |(name, _)| is_used(name)))
    }

    /// Adds the agents, their tools and the skills. `planning` comes too, unless the file declares its own.
    pub(crate) fn define(&self, mut app: Builder, models: &Models) -> Builder {
        let planning = knowhow::planning();
        if !self.skills.contains_key(&planning.name) {
            app = app.skill(planning);
        }
        for (name, table) in &self.skills {
            let skill = SkillDraft::new(name, &table.description, &table.instructions);
            app = app.skill(table.files.iter().fold(skill, |skill, (path, text)| skill.file(path, text)));
        }
        for (name, table) in &self.agents {
            let mut agent = Agent::new(name);
            agent = table.id.into_iter().fold(agent, Agent::id);
            agent = table.instructions.iter().fold(agent, Agent::instructions);
            agent = table.model.iter().filter_map(|name| models.get(name)).fold(agent, Agent::model);
            agent = self.servers.tools(|name| table.has_server(name)).into_iter().fold(agent, Agent::tool);
            app = app.agent(table.skills.iter().fold(agent, Agent::skills));
        }
        if self.agents.is_empty() {
            app = self.servers.tools(|_| true).into_iter().fold(app, Builder::tool);
        }
        self.default_agent
            .iter()
            .fold(app.save_skill(self.save_skill.unwrap_or(true)), Builder::default_agent)
    }
}

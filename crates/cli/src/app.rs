//! Makes the app that the settings describe.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::Path;

use anyhow::{Context, anyhow};
use knowhow::sandbox::Bubblewrap;
use knowhow::{Agent, Builder, Knowhow, RemoteEmbedder, SkillDraft};
use knowhow_encoder::LocalEmbedder;
use knowhow_mcp_client::{ServerSpec, Servers};

use crate::config::{AgentTable, SkillTable};
use crate::output::progress;
use crate::settings::{Embedding, Models, Sandbox, Settings};
use crate::{data, terminal};

/// The app but for its database, and the MCP servers that it uses, which the caller closes.
pub(crate) async fn builder(settings: &Settings) -> anyhow::Result<(Builder, Servers)> {
    let mut app = with_embedder(Knowhow::builder(), &settings.embedding, settings.turns.is_some())?;
    let (models, servers) = match &settings.turns {
        Some(turns) => (&turns.models, connect(&turns.servers, settings.storage.folder.as_deref()).await?),
        None => (&Models::default(), Servers::default()),
    };
    app = models.by_name.values().cloned().fold(app, Builder::other_model);
    app = models.default.iter().cloned().fold(app, Builder::model);
    app = declared_skills(&settings.skills).fold(app, Builder::skill);
    app = settings.skills_dirs.iter().fold(app, Builder::skills_dir);
    app = settings.list_budget.into_iter().fold(app, Builder::list_budget);
    app = settings.placement.into_iter().fold(app, Builder::skill_placement);
    app = settings.default_agent.iter().fold(app, Builder::default_agent);
    for (name, table) in &settings.agents {
        // A command that runs no turns connects to no server, and so has no tools to name.
        let guest_tools = table.guest_tools.iter().filter(|_| settings.turns.is_some());
        app = app.agent(agent(name, table, models, &servers).guest_tools(guest_tools));
    }
    if settings.agents.is_empty() {
        app = servers.tools(|_| true).into_iter().fold(app, Builder::tool);
    }
    Ok((with_workspaces(app, settings).save_skill(settings.save_skill), servers))
}

fn with_workspaces(app: Builder, settings: &Settings) -> Builder {
    let Some(workspaces) = settings.workspaces.clone() else { return app };
    let of_turns = settings.turns.as_ref().map(|turns| &turns.sandbox);
    let Some(Sandbox::On(sandbox)) = of_turns.or(settings.skills_sandbox.as_ref()) else {
        return app.workspaces(workspaces);
    };
    let mut sandbox = (**sandbox).clone();
    // A command gets only the skills that its conversation has read, even if they lie among the system's files.
    sandbox.hidden.extend(settings.skills_dirs.iter().flat_map(std::path::absolute));
    app.sandbox(Bubblewrap::new(sandbox), workspaces).document_skills(true)
}

/// `planning` comes too, unless the config declares its own.
fn declared_skills(tables: &BTreeMap<String, SkillTable>) -> impl Iterator<Item = SkillDraft> {
    let planning = Some(knowhow::planning()).filter(|planning| !tables.contains_key(&planning.name));
    planning.into_iter().chain(tables.iter().map(|(name, table)| {
        let skill = SkillDraft::new(name, &table.description, &table.instructions);
        table.files.iter().fold(skill, |skill, (path, text)| skill.file(path, text))
    }))
}

fn agent(name: &str, table: &AgentTable, models: &Models, servers: &Servers) -> Agent {
    let mut agent = Agent::new(name);
    agent = table.id.into_iter().fold(agent, Agent::id);
    agent = table.instructions.iter().fold(agent, Agent::instructions);
    agent = table.model.iter().filter_map(|name| models.by_name.get(name).cloned()).fold(agent, Agent::model);
    agent = servers.tools(|name| table.has_server(name)).into_iter().fold(agent, Agent::tool);
    table.skills.iter().fold(agent, Agent::skills)
}

/// The embedder does nothing until it is needed. A command that runs turns leaves half the cores to them.
fn with_embedder(app: Builder, embedding: &Embedding, runs_turns: bool) -> anyhow::Result<Builder> {
    let embedder = match embedding {
        Embedding::Off => return Ok(app),
        Embedding::Remote { model, url, key } => {
            return Ok(
                app.embedder(RemoteEmbedder::new(model, url, key.clone()).map_err(|error| anyhow!(error))?)
            );
        }
        Embedding::Folder(folder) => LocalEmbedder::from_folder(folder),
        Embedding::Hub { model, endpoint, cache } => LocalEmbedder::from_hub(model, endpoint, cache),
    };
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let threads = NonZero::new(if runs_turns { cores / 2 } else { cores }).unwrap_or(NonZero::<usize>::MIN);
    Ok(app.embedder(embedder.context("The embedding model")?.threads(threads)))
}

async fn connect(
    specs: &BTreeMap<String, ServerSpec>,
    data_folder: Option<&Path>,
) -> anyhow::Result<Servers> {
    if specs.is_empty() {
        return Ok(Servers::default());
    }
    let memory = data_folder.filter(|folder| data::create(folder).is_ok()).map(|folder| folder.join("mcp"));
    let waiting = progress("Connecting to the MCP servers");
    let servers = Servers::connect(specs.clone(), memory.as_deref()).await?;
    drop(waiting);
    for outage in servers.outages() {
        terminal::warning(format_args!(
            "{outage}\nIt keeps the tools that it last had, and each call tries it again."
        ));
    }
    Ok(servers)
}

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use knowhow_catalog::{Catalog, CatalogError, FIND_SKILLS, READ_SKILL, SkillResolver, Sources};
use knowhow_chat::{Chat, Context, Seats, Timing, Tool};
use knowhow_model::{Model, OfflineModel, Placement};
use knowhow_sandbox::Sandbox;
use knowhow_skill::SkillDraft;
use knowhow_store::{Database, Store, StoreError};
use knowhow_workspace::Workspaces;
use parking_lot::Mutex;
use prometheus_client::registry::Registry;

use crate::agent::Agents;
use crate::app::App;
use crate::replicas::ReplicaGauges;
use crate::tokens::{ISSUED, hash_token};
use crate::{Agent, Knowhow, Limits, SAVE_SKILL, WorkspaceSettings, defaults, workspaces};

/// The names of Knowhow's own tools, which no other tool may have.
pub const OWN_TOOLS: [&str; 3] = [FIND_SKILLS, READ_SKILL, SAVE_SKILL];

/// Describes an app. With nothing set, it has the agent `north` with the skill `planning`, an offline
/// model and a database in memory, and it reads no folder.
#[derive(Default)]
#[must_use]
pub struct Builder {
    database: Database,
    model: Option<Arc<dyn Model>>,
    other_models: Vec<Arc<dyn Model>>,
    placement: Option<Placement>,
    agents: Vec<Agent>,
    default_agent: Option<String>,
    sources: Sources,
    tools: Vec<Arc<dyn Tool>>,
    saves_skills: bool,
    document_skills: Option<bool>,
    sandbox: Option<Arc<dyn Sandbox>>,
    workspaces: Option<WorkspaceSettings>,
    contexts: Vec<Arc<dyn Context>>,
    owner_token: Option<String>,
    timing: Timing,
    limits: Limits,
}

/// A mistake that stops the start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// A declared skill breaks a rule, or a skills folder can't be read.
    #[error(transparent)]
    Skills(#[from] CatalogError),
    /// An agent is defined wrongly.
    #[error("Agent {name:?}: {reason}")]
    Agent {
        /// The agent's name.
        name: String,
        /// What is wrong.
        reason: String,
    },
    /// A tool's name is taken, or is one that providers refuse.
    #[error("Tool {0:?}: A name is 1 to 64 letters, digits, dashes and underscores, and no other tool's.")]
    Tool(String),
    /// The owner's token couldn't be sent in a header.
    #[error("The owner's token must be printable ASCII, without spaces, and not empty.")]
    Token,
    /// Whoever holds that token would become the owner, and it could never be revoked.
    #[error(
        "The owner's token can't be one that a server gave out. If KNOWHOW_TOKEN holds yours as a client, unset it to serve."
    )]
    IssuedToken,
    /// The database can't be opened.
    #[error(transparent)]
    Database(#[from] StoreError),
}

impl Builder {
    /// Sets where conversations are kept.
    pub fn database(self, database: Database) -> Self {
        Self { database, ..self }
    }

    /// Sets the model of agents that have none of their own.
    pub fn model(self, model: impl Model + 'static) -> Self {
        Self { model: Some(Arc::new(model)), ..self }
    }

    /// Adds a model that a turn may choose by its name.
    pub fn other_model(mut self, model: impl Model + 'static) -> Self {
        self.other_models.push(Arc::new(model));
        self
    }

    /// Overrides every model's placement of a named skill.
    pub fn skill_placement(self, placement: Placement) -> Self {
        Self { placement: Some(placement), ..self }
    }

    /// Adds an agent. An app with agents of its own gets neither `north` nor [`planning`](crate::planning).
    pub fn agent(mut self, agent: Agent) -> Self {
        self.agents.push(agent);
        self
    }

    /// Names the agent for a client that names none, or an unknown one. A lone agent is the default anyway.
    pub fn default_agent(self, name: impl Into<String>) -> Self {
        Self { default_agent: Some(name.into()), ..self }
    }

    /// Declares a skill. It is checked by [`build`](Self::build).
    pub fn skill(mut self, skill: SkillDraft) -> Self {
        self.sources.declared.push(skill);
        self
    }

    /// Sets whether agents that have the `bash` tool get the skills `docx`, `xlsx`, `pptx` and `pdf`. Any other skill
    /// with one of those names wins. By default, only an app with no agents of its own has them.
    pub fn document_skills(self, wanted: bool) -> Self {
        Self { document_skills: Some(wanted), ..self }
    }

    /// Adds a folder of skills, and watches it. Earlier folders win.
    pub fn skills_dir(mut self, root: impl Into<PathBuf>) -> Self {
        self.sources.roots.push(root.into());
        self
    }

    /// Reads the folders once and doesn't watch them, which is quicker for a process that soon ends.
    /// Such an app also leaves it to others to [remove what has expired](Knowhow::remove_expired).
    pub fn read_skills_once(mut self) -> Self {
        self.sources.read_once = true;
        self
    }

    /// Installs the host's own source of skills, which is asked last.
    pub fn skill_resolver(mut self, resolver: impl SkillResolver + 'static) -> Self {
        self.sources.resolver = Some(Arc::new(resolver));
        self
    }

    /// Sets the size of the list of skills in characters. The default is 32,000, and less for a model with a small context.
    pub fn list_budget(mut self, characters: usize) -> Self {
        self.sources.list_budget = Some(characters);
        self
    }

    /// Lets search rank by meaning too. It isn't called until a list is over its budget, or a search waits for it.
    pub fn embedder(mut self, embedder: impl crate::Embedder + 'static) -> Self {
        self.sources.embedder = Some(Arc::new(embedder));
        self
    }

    /// Adds a tool for every agent.
    pub fn tool(mut self, tool: impl Tool + 'static) -> Self {
        self.tools.push(Arc::new(tool));
        self
    }

    /// Sets whether agents get `save_skill` in a manager's conversations. It is off by default, as a host
    /// may run its end users' turns as the owner.
    pub fn save_skill(self, saves_skills: bool) -> Self {
        Self { saves_skills, ..self }
    }

    /// Gives each conversation a workspace, and its agent the `bash` tool, if `sandbox` passes its check in
    /// [`build`](Self::build). Otherwise [`Caller::sandbox_status`](crate::Caller::sandbox_status) says why not.
    ///
    /// Commands need no confirmation. Guests get them only if `bash` is among an agent's
    /// [`guest_tools`](Agent::guest_tools).
    pub fn sandbox(self, sandbox: impl Sandbox, workspaces: WorkspaceSettings) -> Self {
        Self { sandbox: Some(Arc::new(sandbox)), ..self.workspaces(workspaces) }
    }

    /// For an app without a sandbox that shares its data with one that has. What it deletes also leaves these copies.
    pub fn workspaces(self, workspaces: WorkspaceSettings) -> Self {
        Self { workspaces: Some(workspaces), ..self }
    }

    /// Adds a source of prompt text.
    pub fn context(mut self, context: impl Context + 'static) -> Self {
        self.contexts.push(Arc::new(context));
        self
    }

    /// Sets the token that signs the owner in. Only its hash is kept.
    pub fn owner_token(self, token: impl Into<String>) -> Self {
        Self { owner_token: Some(token.into()), ..self }
    }

    /// Sets how long leases and unanswered confirmations last.
    pub fn timing(self, timing: Timing) -> Self {
        Self { timing, ..self }
    }

    /// Sets what one user may have at once.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Checks all of it, reads the folders and opens the database.
    pub async fn build(mut self) -> Result<Knowhow, StartError> {
        let wants_document_skills = self.document_skills.unwrap_or(self.agents.is_empty());
        if self.agents.is_empty() {
            self.agents.push(Agent::new(defaults::AGENT));
            let planning = defaults::planning();
            if !self.sources.declared.iter().any(|skill| skill.name.trim() == planning.name) {
                self.sources.declared.push(planning);
            }
        }
        for agent in &self.agents {
            check_tool_names(self.tools.iter().chain(&agent.tools))?;
            // A context's tools aren't known before a turn.
            if self.contexts.is_empty() {
                agent.check_guest_tools(&self.tools)?;
            }
        }
        if self.owner_token.as_ref().is_some_and(|t| t.is_empty() || !t.bytes().all(|b| b.is_ascii_graphic()))
        {
            return Err(StartError::Token);
        }
        if self.owner_token.as_ref().is_some_and(|token| token.starts_with(ISSUED)) {
            return Err(StartError::IssuedToken);
        }
        self.other_models.extend(self.model.clone());
        let model = self.model.unwrap_or_else(|| Arc::new(OfflineModel::default()));
        let agents = Agents::new(self.agents, self.default_agent, &model)?;
        let (store, sandbox) = tokio::join!(Store::open(&self.database), workspaces::check(self.sandbox));
        let store = store?;
        let ends_soon = self.sources.read_once;
        if wants_document_skills && matches!(sandbox, Some(Ok(_))) {
            self.sources.built_in = crate::documents::skills();
        }
        let catalog = Catalog::open(self.sources, store.clone()).await?;
        let mut registry = Registry::with_prefix("knowhow");
        let app = Knowhow(Arc::new(App {
            chat: Chat::new(store.clone(), self.timing, self.limits.user_turns, &mut registry),
            connections: Seats::new(self.limits.user_connections, "connections", &mut registry),
            replicas: ReplicaGauges::new(&mut registry),
            workspaces: self.workspaces.map(|settings| Workspaces::new(store.clone(), settings)),
            sandbox,
            registry,
            store,
            catalog,
            agents,
            models: self.other_models,
            placement: self.placement,
            tools: self.tools,
            saves_skills: self.saves_skills,
            contexts: self.contexts,
            owner_token_hash: self.owner_token.as_deref().map(hash_token),
            upkeep: Mutex::default(),
        }));
        if !ends_soon {
            app.start_upkeep();
        }
        // Someone may only ever run single turns, and their idle workspaces must go too.
        if !ends_soon || app.0.sandbox.is_some() {
            app.start_sweeping();
        }
        Ok(app)
    }
}

fn check_tool_names<'a>(tools: impl Iterator<Item = &'a Arc<dyn Tool>>) -> Result<(), StartError> {
    let mut taken = HashSet::from(OWN_TOOLS);
    for name in tools.map(|tool| &tool.spec().name) {
        if name.len() > 64 || name.parse::<crate::SkillName>().is_err() || !taken.insert(name) {
            return Err(StartError::Tool(name.clone()));
        }
    }
    Ok(())
}

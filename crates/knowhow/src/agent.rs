use std::collections::BTreeSet;
use std::sync::Arc;

use knowhow_chat::{Addition, Context, Named, Tool};
use knowhow_model::Model;
use knowhow_skill::SkillName;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::error::quoted;
use crate::{Caller, Code, Error, Page, Result, Right, StartError, defaults};

/// An agent's definition.
#[derive(Clone)]
pub struct Agent {
    name: String,
    id: Option<Uuid>,
    instructions: String,
    skills: Option<Vec<String>>,
    model: Option<Arc<dyn Model>>,
    pub(crate) tools: Vec<Arc<dyn Tool>>,
    guest_tools: BTreeSet<String>,
}

impl Agent {
    /// An agent with every skill, the app's model and the default instructions.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            id: None,
            instructions: defaults::INSTRUCTIONS.into(),
            skills: None,
            model: None,
            tools: Vec::new(),
            guest_tools: BTreeSet::new(),
        }
    }

    /// Sets the text that leads its prompt.
    #[must_use]
    pub fn instructions(self, instructions: impl Into<String>) -> Self {
        Self { instructions: instructions.into(), ..self }
    }

    /// Sets the id that clients may know it by. The default is derived from its name.
    #[must_use]
    pub fn id(self, id: Uuid) -> Self {
        Self { id: Some(id), ..self }
    }

    /// Gives it only these skills, from whichever source has them.
    #[must_use]
    pub fn skills(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { skills: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Gives it a model of its own.
    #[must_use]
    pub fn model(self, model: impl Model + 'static) -> Self {
        Self { model: Some(Arc::new(model)), ..self }
    }

    /// Gives it a tool of its own, besides the app's.
    #[must_use]
    pub fn tool(mut self, tool: impl Tool + 'static) -> Self {
        self.tools.push(Arc::new(tool));
        self
    }

    /// Lets guests use the MCP and host tools with these names. Without it they have only the tools that read skills.
    /// The name `bash` gives them a workspace, if the app has a [sandbox](crate::Builder::sandbox).
    #[must_use]
    pub fn guest_tools(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { guest_tools: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// A misspelt name would leave guests without the tool, and nobody would be told.
    pub(crate) fn check_guest_tools(&self, app_tools: &[Arc<dyn Tool>]) -> Result<(), StartError> {
        let names: Vec<_> =
            app_tools.iter().chain(&self.tools).map(|tool| tool.spec().name.as_str()).collect();
        // A sandbox that is off or doesn't work mustn't stop the start.
        let is_known = |name: &str| name == knowhow_workspace::BASH || names.contains(&name);
        let Some(unknown) = self.guest_tools.iter().find(|name| !is_known(name)) else {
            return Ok(());
        };
        let names = if names.is_empty() { "none".into() } else { names.join(", ") };
        let reason = format!("`guest_tools` names {unknown:?}, which it doesn't have. Its tools: {names}.");
        Err(StartError::Agent { name: self.name.clone(), reason })
    }

    fn check(self, default_model: &Arc<dyn Model>) -> Result<CheckedAgent, StartError> {
        let refuse = |reason: String| StartError::Agent { name: self.name.clone(), reason };
        if self.name.parse::<SkillName>().is_err() {
            return Err(refuse("A name is letters, digits, dashes and underscores: north.".into()));
        }
        let skill = |name: &String| {
            name.trim().parse().map_err(|cause| refuse(format!("It lists {name:?}, but {cause}.")))
        };
        let skills = self.skills.as_ref().map(|names| names.iter().map(skill).collect()).transpose()?;
        Ok(CheckedAgent {
            named: Named { id: self.id.unwrap_or_else(|| default_id(&self.name)), name: self.name },
            instructions: Arc::new(Addition {
                system: Some(self.instructions.trim().into()),
                ..Addition::default()
            }),
            skills: skills.map(Arc::new),
            model: self.model.unwrap_or_else(|| Arc::clone(default_model)),
            tools: self.tools,
            guest_tools: Arc::new(self.guest_tools),
        })
    }
}

/// An agent, as clients are told of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AgentInfo {
    /// Its id.
    pub id: Uuid,
    /// Its name.
    pub name: String,
    /// Its model's name: `offline` if none is set.
    pub model: String,
    /// Whether it answers those who name no agent.
    pub default: bool,
    /// The only skills that it has, or null if it has all. A guest isn't told.
    pub skills: Option<Vec<String>>,
}

impl Caller {
    /// The agents that the caller may use.
    pub fn agents(&self) -> Page<AgentInfo> {
        let agents =
            self.app.agents.all.iter().enumerate().filter(|(_, agent)| self.may_use_agent(&agent.named.name));
        Page::whole(agents.map(|(at, agent)| {
            AgentInfo {
                id: agent.named.id,
                name: agent.named.name.clone(),
                model: agent.model.profile().name.clone(),
                default: self.only_agent().is_some() || self.app.agents.default == Some(at),
                skills: agent
                    .skills
                    .as_ref()
                    .filter(|_| self.may(Right::ReadSkills))
                    .map(|only| only.iter().map(ToString::to_string).collect()),
            }
        }))
    }

    /// The agent with this name or id. A guest learns of no other agent than their own.
    pub(crate) fn agent(&self, key: &str) -> Result<&CheckedAgent> {
        match self.app.agents.get(key) {
            Ok(agent) if self.may_use_agent(&agent.named.name) => Ok(agent),
            Err(error) if self.only_agent().is_none() => Err(error),
            _ => Err(Error::new(Code::AgentNotFound, format!("No agent {} here.", quoted(key)))),
        }
    }

    pub(crate) fn agent_or_default(&self, key: Option<&str>) -> Result<&CheckedAgent> {
        match self.only_agent() {
            Some(only) => {
                self.agent(key.filter(|key| self.app.agents.position(key).is_some()).unwrap_or(only))
            }
            None => self.app.agents.get_or_default(key),
        }
    }
}

fn default_id(name: &str) -> Uuid {
    Uuid::new_v5(&Uuid::NAMESPACE_OID, format!("knowhow.agent.{name}").as_bytes())
}

pub(crate) struct CheckedAgent {
    pub(crate) named: Named,
    pub(crate) instructions: Arc<dyn Context>,
    pub(crate) skills: Option<Arc<BTreeSet<SkillName>>>,
    pub(crate) model: Arc<dyn Model>,
    pub(crate) tools: Vec<Arc<dyn Tool>>,
    pub(crate) guest_tools: Arc<BTreeSet<String>>,
}

pub(crate) struct Agents {
    pub(crate) all: Vec<CheckedAgent>,
    default: Option<usize>,
}

impl Agents {
    pub(crate) fn new(
        agents: Vec<Agent>,
        default: Option<String>,
        model: &Arc<dyn Model>,
    ) -> Result<Self, StartError> {
        let mut checked = Self { all: Vec::new(), default: (agents.len() == 1).then_some(0) };
        for agent in agents {
            let agent = agent.check(model)?;
            let Named { id, name } = &agent.named;
            if checked.all.iter().any(|other| other.named.id == *id || other.named.name == *name) {
                let reason = "Another agent has the same name or id.".into();
                return Err(StartError::Agent { name: name.clone(), reason });
            }
            checked.all.push(agent);
        }
        if let Some(name) = default {
            let reason = format!("It is the default, but isn't defined. {}", checked.there_are());
            checked.default = Some(checked.position(&name).ok_or(StartError::Agent { name, reason })?);
        }
        Ok(checked)
    }

    /// The agent with this name or id.
    pub(crate) fn get(&self, key: &str) -> Result<&CheckedAgent> {
        let not_found = || {
            Error::new(Code::AgentNotFound, format!("No agent {} here. {}", quoted(key), self.there_are()))
        };
        self.position(key).map(|at| &self.all[at]).ok_or_else(not_found)
    }

    /// Clients of the protocol send ids that were made up for another server, so an unknown one gets the default.
    pub(crate) fn get_or_default(&self, key: Option<&str>) -> Result<&CheckedAgent> {
        match (key, key.and_then(|key| self.position(key)).or(self.default)) {
            (_, Some(at)) => Ok(&self.all[at]),
            (Some(key), None) => self.get(key),
            (None, None) => {
                Err(Error::new(Code::AgentNotFound, format!("Name an agent. {}", self.there_are())))
            }
        }
    }

    /// Also serves for an agent that has spoken and is no longer defined.
    pub(crate) fn named(&self, name: String) -> Named {
        Named { id: self.position(&name).map_or_else(|| default_id(&name), |at| self.all[at].named.id), name }
    }

    fn position(&self, key: &str) -> Option<usize> {
        let (key, id) = (key.trim(), key.trim().parse::<Uuid>().ok());
        self.all.iter().position(|agent| agent.named.name == key || Some(agent.named.id) == id)
    }

    fn there_are(&self) -> String {
        let names: Vec<_> = self.all.iter().map(|agent| agent.named.name.as_str()).collect();
        format!("The agents: {}.", names.join(", "))
    }
}

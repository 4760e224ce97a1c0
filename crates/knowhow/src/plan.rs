//! Plans a turn: who is calling and in what role, the agent, the model, the skills and the tools. Every kind of turn
//! is planned here, so they can't drift apart.

use std::collections::BTreeMap;
use std::sync::Arc;

use knowhow_catalog::{Entry, FIND_SKILLS, Snapshot};
use knowhow_chat::{Addition, Files, Named, Output, TurnInfo, TurnSpec};
use knowhow_model::{Model, Part};
use knowhow_sandbox::SKILLS;
use knowhow_store::{ConversationRow, SpaceRow};
use uuid::Uuid;

use crate::access::{Right, must_be_active};
use crate::agent::CheckedAgent;
use crate::error::quoted;
use crate::{Caller, Code, Error, Result};

/// The user's last message is among so many of the latest, unless its turn said a great deal.
const RECENT_MESSAGES: usize = 4;

/// What a turn is for, and where it takes place.
pub(crate) enum Purpose<'a> {
    /// A turn of a stored conversation.
    Stored(ConversationRow),
    /// A turn of a conversation that the client keeps.
    Completion { space: SpaceRow, system: String, earlier_message: Option<&'a str> },
    /// Shows which skill the model reads, so it has only the skills' tools.
    Trial(SpaceRow),
    /// Shows how a stored turn's prompt would start. No model is called.
    Preview(SpaceRow),
}

/// What a caller asks of an agent.
pub(crate) struct PlanRequest<'a> {
    pub(crate) purpose: Purpose<'a>,
    pub(crate) agent: &'a CheckedAgent,
    /// Blank names count as none.
    pub(crate) model: Option<&'a str>,
    pub(crate) skill: Option<&'a str>,
    pub(crate) message: Vec<Part>,
}

pub(crate) struct Plan {
    pub(crate) spec: TurnSpec,
    pub(crate) skills: TurnSkills,
}

/// The skills that a turn has, and the one that it names.
pub(crate) struct TurnSkills {
    pub(crate) snapshot: Snapshot,
    named: Option<Arc<Entry>>,
}

impl TurnSkills {
    /// Counts the named skill's use, once the turn has begun. The turn doesn't wait for it.
    pub(crate) fn count_named(self) {
        drop(self.named.map(|entry| self.snapshot.count_use(&entry)));
    }
}

impl Caller {
    /// Every refusal of a turn comes from here, before a model is called or anything is stored.
    pub(crate) async fn plan(&self, request: PlanRequest<'_>) -> Result<Plan> {
        let PlanRequest { purpose, agent, model, skill, message: parts } = request;
        let app = &self.app;
        let (space, role, archived) = match &purpose {
            Purpose::Stored(row) => (
                Named { id: row.space_id, name: row.space_name.clone() },
                self.role_for(row),
                row.space_archived,
            ),
            Purpose::Completion { space, .. } | Purpose::Trial(space) | Purpose::Preview(space) => {
                (Named { id: space.id, name: space.name.clone() }, self.role_in(space), space.archived)
            }
        };
        let role = role.ok_or_else(Error::unauthorized)?;
        must_be_active(archived && !matches!(purpose, Purpose::Preview(_)))?;
        let model = given(model).map_or(Ok(&agent.model), |name| self.model(name))?;
        let (snapshot, conversation_id) = match &purpose {
            Purpose::Stored(row) => (app.catalog.in_space(space.id, row.skills_version).await?, row.id),
            _ => (app.catalog.space(space.id).await?, Uuid::nil()),
        };
        let snapshot = snapshot.only(agent.skills.clone()).for_model(&**model);
        // Without a stored conversation, there is nowhere to keep files and no way to deliver them.
        let has_bash = !matches!(purpose, Purpose::Completion { .. }) && self.has_bash(Some(agent));
        let snapshot = snapshot.with_built_in(has_bash).in_folder(has_bash.then_some(SKILLS));
        let message = parts.iter().filter_map(Part::text).collect::<Vec<_>>().join("\n\n");

        let mut additions = Vec::new();
        match &purpose {
            Purpose::Completion { system, .. } => {
                additions.push(Addition { system: Some(system.clone()), ..Addition::default() });
            }
            Purpose::Stored(_) | Purpose::Preview(_) => {
                let tools = Vec::from_iter(self.save_skill_tool(space.id, role, agent, &snapshot));
                additions.push(Addition { tools, ..Addition::default() });
                if has_bash {
                    additions.extend(self.workspace(agent, &snapshot, &**model));
                }
            }
            Purpose::Trial(_) => {}
        }
        // The list of skills comes last, as it is the part of the system text that changes most.
        let named = self.add_skills(&mut additions, &snapshot, given(skill), &message, &purpose).await?;
        let spec = TurnSpec {
            info: TurnInfo {
                user: self.user.clone(),
                role,
                space,
                agent: agent.named.clone(),
                conversation_id,
                message,
                output: Output::default(),
                files: Files::default(),
            },
            parts,
            placement: app.placement.unwrap_or(model.profile().placement),
            model: Arc::clone(model),
            contexts: [&agent.instructions].into_iter().chain(&app.contexts).cloned().collect(),
            tools: app.tools.iter().chain(&agent.tools).cloned().collect(),
            allowed_tools: match purpose {
                Purpose::Trial(_) => Some(Arc::default()),
                _ => (!self.may(Right::UseEveryTool)).then(|| Arc::clone(&agent.guest_tools)),
            },
            additions,
        };
        Ok(Plan { spec, skills: TurnSkills { snapshot, named } })
    }

    /// Adds the list and its tools, and then the named skill or else the suggestions. Gives the named skill.
    async fn add_skills(
        &self,
        additions: &mut Vec<Addition>,
        skills: &Snapshot,
        named: Option<&str>,
        message: &str,
        purpose: &Purpose<'_>,
    ) -> Result<Option<Arc<Entry>>> {
        let addition = skills.clone().for_turn(named).await?.ok_or_else(|| {
            Error::new(Code::SkillNotFound, "This agent has no skill by that name, so the turn didn't run.")
        })?;
        let is_over_budget = addition.tools.iter().any(|tool| tool.spec().name == FIND_SKILLS);
        additions.push(addition);
        if let Some(name) = named {
            // A resolver's skill needn't be listed.
            return Ok(match skills.entry(name) {
                Some(entry) => Some(Arc::clone(entry)),
                None => skills.find(name).await?.map(|found| found.entry),
            });
        }
        let earlier = match purpose {
            _ if !is_over_budget => return Ok(None),
            Purpose::Preview(_) => return Ok(None),
            Purpose::Trial(_) => None,
            Purpose::Completion { earlier_message, .. } => earlier_message.map(str::to_owned),
            Purpose::Stored(conversation) => {
                let recent = self.app.store.spoken_messages(conversation.id, None, RECENT_MESSAGES).await?;
                recent.into_iter().find(|row| row.role == knowhow_store::Role::User).map(|row| row.text)
            }
        };
        additions.extend(Box::pin(skills.suggest(message, earlier.as_deref())).await?);
        Ok(None)
    }

    /// One of the configured models that the caller may choose.
    fn model(&self, name: &str) -> Result<&Arc<dyn Model>> {
        let agents = self.app.agents.all.iter().filter(|agent| self.may_use_agent(&agent.named.name));
        let others = self.app.models.iter().filter(|_| self.may(Right::ChooseModel));
        let models = agents.map(|agent| &agent.model).chain(others);
        let models: BTreeMap<_, _> = models.map(|model| (model.profile().name.as_str(), model)).collect();
        let names = || models.keys().copied().collect::<Vec<_>>().join(", ");
        models.get(name).copied().ok_or_else(|| {
            Error::invalid(format!("No model {} here. The models: {}.", quoted(name), names()))
        })
    }
}

pub(crate) fn given(text: Option<&str>) -> Option<&str> {
    text.map(str::trim).filter(|text| !text.is_empty())
}

//! What skills add to a turn, and a trial of which ones the model then reads.

use std::sync::Arc;

use knowhow_catalog::{Entry, FIND_SKILLS, READ_SKILL, Snapshot, argument};
use knowhow_chat::{Addition, Context, Given, Named};
use knowhow_model::Controls;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::access::must_be_active;
use crate::{Caller, Code, Error, Result, Role};

/// The user's last message is among so many of the latest, unless its turn said a great deal.
const RECENT_MESSAGES: usize = 4;

/// The user's message before this one, for suggestions.
#[derive(Clone, Copy)]
pub(crate) enum Earlier<'a> {
    InConversation(Uuid),
    Given(Option<&'a str>),
}

/// The list, the tools, and the named skill or the suggestions.
pub(crate) struct TurnSkills {
    skills: Snapshot,
    additions: Vec<Addition>,
    named: Option<Arc<Entry>>,
}

impl TurnSkills {
    pub(crate) fn contexts(&mut self) -> impl Iterator<Item = Arc<dyn Context>> + use<> {
        std::mem::take(&mut self.additions).into_iter().map(|addition| Arc::new(addition) as _)
    }

    /// Counts the named skill's use, once the turn has begun. The turn doesn't wait for it.
    pub(crate) fn count_named(self) {
        drop(self.named.map(|entry| self.skills.count_use(&entry)));
    }
}

/// A request to try on an agent.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TrialRequest {
    /// As a user would type it.
    pub query: String,
    /// The default is the default agent.
    pub agent: Option<String>,
}

/// What an agent did about a request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Trial {
    /// The skills that it read first, or none if it answered without one.
    pub read: Vec<String>,
}

impl Caller {
    pub(crate) async fn turn_skills(
        &self,
        skills: Snapshot,
        named: Option<&str>,
        message: &str,
        earlier: Earlier<'_>,
    ) -> Result<TurnSkills> {
        let addition = skills.clone().for_turn(named).await?.ok_or_else(|| {
            Error::new(Code::SkillNotFound, "This agent has no skill by that name, so the turn didn't run.")
        })?;
        let (mut additions, mut entry) = (vec![addition], None);
        if let Some(name) = named {
            // A resolver's skill needn't be listed.
            entry = match skills.entry(name) {
                Some(entry) => Some(Arc::clone(entry)),
                None => skills.find(name).await?.map(|found| found.entry),
            };
        } else if additions[0].tools.iter().any(|tool| tool.spec().name == FIND_SKILLS) {
            let earlier = match earlier {
                Earlier::Given(text) => text.map(Into::into),
                Earlier::InConversation(id) => {
                    let recent = self.app.store.spoken_messages(id, None, RECENT_MESSAGES).await?;
                    recent.into_iter().find(|row| row.role == knowhow_store::Role::User).map(|row| row.text)
                }
            };
            additions.extend(Box::pin(skills.suggest(message, earlier.as_deref())).await?);
        }
        Ok(TurnSkills { skills, additions, named: entry })
    }

    /// Asks the agent's model, until it reads a skill or answers. No other tool is offered, and nothing is stored
    /// or counted as a use.
    pub async fn try_request(&self, space: &str, trial: &TrialRequest) -> Result<Trial> {
        let space = self.space_as(space, Role::Member).await?;
        must_be_active(space.archived)?;
        let agent =
            trial.agent.as_deref().map_or_else(|| self.agent_or_default(None), |agent| self.agent(agent))?;
        let skills = self.snapshot(&space, Some(agent)).await?;
        let mut added = self.turn_skills(skills.clone(), None, &trial.query, Earlier::Given(None)).await?;
        // As the caller's own tool it isn't run, and a call of it ends the reply.
        let tools = added.additions[0].tools.extract_if(.., |tool| tool.spec().name == READ_SKILL);
        let tools = tools.map(|tool| tool.spec().clone()).collect();
        let space = Named { id: space.id, name: space.name };
        let mut spec = self.turn_spec(space, agent, &agent.model, trial.query.clone(), added.contexts());
        spec.tools.clear();
        let given = Given { before: Vec::new(), after: Vec::new(), tools, controls: Controls::default() };
        let calls = self.app.chat.complete(spec, given, &mut |_| {}).await?.calls;
        let names = calls.iter().map(|call| argument(&call.shown_arguments(), "name"));
        let is_there = |name: &String| {
            skills.may_have(name) && skills.entry(name).is_some_and(|e| e.invocation.by_model)
        };
        Ok(Trial { read: names.filter(is_there).collect() })
    }
}

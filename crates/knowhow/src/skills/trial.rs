//! A trial of which skills the model reads for a request.

use knowhow_catalog::{READ_SKILL, argument};
use knowhow_chat::Given;
use knowhow_model::Part;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plan::{Plan, PlanRequest, Purpose};
use crate::{Caller, Error, Result, Role};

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
    /// Asks the agent's model, until it reads a skill or answers. No other tool is offered, and nothing is stored
    /// or counted as a use.
    pub async fn try_request(&self, space: &str, trial: &TrialRequest) -> Result<Trial> {
        let space = self.space_as(space, Role::Member).await?;
        let agent =
            trial.agent.as_deref().map_or_else(|| self.agent_or_default(None), |agent| self.agent(agent))?;
        if trial.query.trim().is_empty() {
            return Err(Error::invalid("The query is empty. Write a request to try."));
        }
        let message = vec![Part::Text(trial.query.clone())];
        let request =
            PlanRequest { purpose: Purpose::Trial(space), agent, model: None, skill: None, message };
        let Plan { mut spec, skills } = self.plan(request).await?;
        // As the caller's own tool it isn't run, and a call of it ends the reply.
        let tools = spec
            .additions
            .iter_mut()
            .flat_map(|a| a.tools.extract_if(.., |tool| tool.spec().name == READ_SKILL));
        let given = Given { tools: tools.map(|tool| tool.spec().clone()).collect(), ..Given::default() };
        let (calls, skills) =
            (self.app.chat.complete(spec, given, &mut |_| {}).await?.calls, skills.snapshot);
        let names = calls.iter().map(|call| argument(&call.shown_arguments(), "name"));
        let is_there = |name: &String| {
            skills.may_have(name) && skills.entry(name).is_some_and(|e| e.invocation.by_model)
        };
        Ok(Trial { read: names.filter(is_there).collect() })
    }
}

//! Which skills a turn had and used. It is read from the turn's records.

use knowhow_catalog::{Action, FIND_SKILLS, ListForm, ListRecord, READ_SKILL, SkillId, Snapshot, argument};
use knowhow_chat::{Citation, Exchange, Step, ToolResult, TurnFacts, one_line};
use knowhow_store::SkillRow;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Caller, Error, Result, Right};

/// What became of the skills in one turn.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Trace {
    /// Who answered.
    pub agent: String,
    /// Null if the agent had no list, or a purge has removed it.
    pub form: Option<ListForm>,
    /// Those in the list, also if only by name.
    pub listed: Vec<TracedSkill>,
    /// The best first.
    pub suggested: Vec<TracedSkill>,
    /// The one that the user asked for.
    pub named: Option<TracedSkill>,
    /// Those that the agent read, or read a file of.
    pub read: Vec<TracedSkill>,
    /// What the agent gave `find_skills`.
    pub searches: Vec<String>,
    /// What it gave `read_skill` that named none of its skills.
    pub wrong_names: Vec<String>,
}

/// A skill as a turn had it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TracedSkill {
    /// Its name then.
    pub name: String,
    /// Null if it is known no more.
    pub id: Option<String>,
    /// Only a space's skills have one.
    pub revision: Option<usize>,
}

/// A past turn. Its space's skills are known as they were then, and the app's as they are now.
pub(super) struct Past<'a> {
    pub(super) caller: &'a Caller,
    pub(super) space_id: Uuid,
    pub(super) facts: TurnFacts,
    pub(super) list: Option<ListRecord>,
    pub(super) app: Snapshot,
}

impl Caller {
    /// Which skills were listed, suggested, named and read in a turn, at which revisions.
    pub async fn trace(&self, conversation: Uuid, turn: Uuid) -> Result<Trace> {
        let past = self.past(conversation, turn).await?;
        let listed =
            past.list.iter().flat_map(|list| &list.skills).map(|skill| (&*skill.name, skill.id.as_ref()));
        let (listed, calls) = (past.skills(listed.collect()).await?, past.calls(READ_SKILL, "name"));
        let asked_for = calls.iter().map(|(name, result)| {
            (name.as_str(), result.sources.iter().find(|cited| cited.name == *name).map(|cited| &cited.id))
        });
        let (mut read, mut wrong_names) = (Vec::new(), Vec::new());
        for (skill, (name, result)) in past.skills(asked_for.collect()).await?.into_iter().zip(&calls) {
            if !result.is_error && !read.contains(&skill) {
                read.push(skill);
            } else if result.is_error && skill.id.is_none() {
                wrong_names.push(one_line(name, 200));
            }
        }
        Ok(Trace {
            agent: past.facts.record.agent.clone(),
            form: past.list.as_ref().map(|list| list.form),
            listed,
            suggested: past.suggested().await,
            named: past.named(),
            read,
            searches: past
                .calls(FIND_SKILLS, "query")
                .into_iter()
                .map(|(query, _)| one_line(&query, 200))
                .collect(),
            wrong_names,
        })
    }

    pub(super) async fn past(&self, conversation: Uuid, turn: Uuid) -> Result<Past<'_>> {
        let records = self.records(conversation).await?;
        self.require(Right::SeeAgentWork)?;
        let facts = records.facts(turn).await?.ok_or_else(|| crate::records::no_such_turn(turn))?;
        let list = facts.system_record.as_deref().map(serde_json::from_str).transpose();
        let list = list.map_err(|error| {
            Error::new(crate::Code::InternalError, format!("The turn's list can't be read: {error}."))
        })?;
        Ok(Past { caller: self, space_id: records.space_id, facts, list, app: self.app.catalog.app().await })
    }
}

impl Past<'_> {
    fn named(&self) -> Option<TracedSkill> {
        let Citation { id, revision, .. } = self.facts.instructions_sources.first()?;
        Some(TracedSkill {
            name: self.facts.record.skill.clone()?,
            id: Some(id.to_string()),
            revision: *revision,
        })
    }

    pub(super) async fn suggested(&self) -> Vec<TracedSkill> {
        let entries = self.caller.app.catalog.cited(&self.facts.data_sources).await;
        let traced =
            |Citation { id, name, revision }| TracedSkill { name, id: Some(id.to_string()), revision };
        entries.iter().map(|entry| traced(entry.citation())).collect()
    }

    /// One argument of each of the turn's calls of a tool, with its result.
    pub(super) fn calls(&self, tool: &str, key: &str) -> Vec<(String, &ToolResult)> {
        self.facts.exchanges.last().map(|exchange| calls_in(exchange, tool, key)).unwrap_or_default()
    }

    /// The space's skill that had each name.
    pub(super) async fn stored(&self, names: &[&str]) -> Result<Vec<Option<SkillRow>>> {
        Ok(self.caller.app.store.skills_named(self.space_id, names, self.facts.record.started_at).await?)
    }

    /// Each skill by its name and the id that the turn recorded. Without an id, it is the skill that had the name.
    async fn skills(&self, skills: Vec<(&str, Option<&SkillId>)>) -> Result<Vec<TracedSkill>> {
        let names: Vec<_> = skills.iter().map(|(name, _)| *name).collect();
        let traced = |((name, recorded), row): ((&str, Option<&SkillId>), Option<SkillRow>)| {
            let is_meant = |row: &SkillRow| match recorded {
                Some(id) => id.stored() == Some(row.id),
                None => !self.app.holds(name) && Action::of(&row.revision) != Action::Delete,
            };
            let row = row.filter(is_meant);
            let of_app =
                || self.app.entry(name).map(|entry| entry.id()).filter(|id| recorded.is_none_or(|r| r == id));
            let id = row.as_ref().map(|row| SkillId::Stored(row.id)).or_else(of_app);
            TracedSkill {
                name: name.into(),
                id: id.map(Into::into),
                revision: row.map(|row| row.revision.number),
            }
        };
        Ok(skills.into_iter().zip(self.stored(&names).await?).map(traced).collect())
    }
}

pub(super) fn calls_in<'a>(exchange: &'a Exchange, tool: &str, key: &str) -> Vec<(String, &'a ToolResult)> {
    let of_tool = |step: &'a Step| match step {
        Step::Called { call, result: Some(result), .. } if call.name == tool => {
            Some((argument(&call.shown_arguments(), key), result))
        }
        _ => None,
    };
    exchange.steps.iter().filter_map(of_tool).collect()
}

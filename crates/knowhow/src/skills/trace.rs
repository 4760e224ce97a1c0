//! Which skills a turn had and used. It is worked out from what every turn stores anyway.

use knowhow_catalog::{
    Action, Entry, FIND_SKILLS, ListForm, Listed, Listing, READ_SKILL, Snapshot, argument,
};
use knowhow_chat::{Exchange, Step, TurnFacts, one_line};
use knowhow_store::SkillRow;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Caller, Result};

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
    pub(super) app: Snapshot,
}

impl Caller {
    /// Which skills were listed, suggested, named and read in a turn, at which revisions.
    pub async fn trace(&self, conversation: Uuid, turn: Uuid) -> Result<Trace> {
        let past = self.past(conversation, turn).await?;
        let (form, names) = past.list().unzip();
        let names: Vec<_> = names.into_iter().flatten().map(|(name, _)| name).collect();
        let (listed, calls) = (past.skills(&names).await?, past.calls(READ_SKILL, "name"));
        let asked_for: Vec<_> = calls.iter().map(|(name, _)| name.as_str()).collect();
        let (mut read, mut wrong_names) = (Vec::new(), Vec::new());
        for (skill, (name, answer)) in past.skills(&asked_for).await?.into_iter().zip(&calls) {
            match answer {
                Some(_) if !read.contains(&skill) => read.push(skill),
                None if skill.id.is_none() => wrong_names.push(one_line(name, 200)),
                _ => {}
            }
        }
        Ok(Trace {
            agent: past.facts.record.agent.clone(),
            form,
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
        self.must_be_no_guest()?;
        let facts = records.facts(turn).await?.ok_or_else(|| crate::records::no_such_turn(turn))?;
        Ok(Past { caller: self, space_id: records.space_id, facts, app: self.app.catalog.app().await })
    }
}

impl Past<'_> {
    pub(super) fn list(&self) -> Option<(ListForm, Vec<(&str, Listed)>)> {
        Listing::read_back(self.facts.system.as_ref()?)
    }

    fn named(&self) -> Option<TracedSkill> {
        let (id, revision) = Entry::split_version(self.facts.instructions_sources.last()?);
        Some(TracedSkill { name: self.facts.record.skill.clone()?, id: Some(id.into()), revision })
    }

    pub(super) async fn suggested(&self) -> Vec<TracedSkill> {
        let Some(source) = self.facts.data_sources.last() else { return Vec::new() };
        let entries = self.caller.app.catalog.suggested(source).await.unwrap_or_default();
        entries
            .iter()
            .map(|e| TracedSkill { name: e.name.to_string(), id: Some(e.id()), revision: e.revision() })
            .collect()
    }

    /// One argument of each of the turn's calls of a tool, with its answer unless that was an error.
    pub(super) fn calls(&self, tool: &str, key: &str) -> Vec<(String, Option<&str>)> {
        self.facts.exchanges.last().map(|exchange| calls_in(exchange, tool, key)).unwrap_or_default()
    }

    /// The space's skill that had each name, unless the app's shadows it.
    pub(super) async fn stored(&self, names: &[&str]) -> Result<Vec<Option<SkillRow>>> {
        let rows =
            self.caller.app.store.skills_named(self.space_id, names, self.facts.record.started_at).await?;
        Ok(rows.into_iter().map(|row| row.filter(|row| !self.app.holds(&row.revision.name))).collect())
    }

    async fn skills(&self, names: &[&str]) -> Result<Vec<TracedSkill>> {
        let traced = |(name, stored): (&&str, Option<SkillRow>)| {
            let stored = stored.filter(|row| Action::of(&row.revision) != Action::Delete);
            let id = stored
                .as_ref()
                .map(|row| row.id.to_string())
                .or_else(|| self.app.entry(name).map(|entry| entry.id()));
            TracedSkill { name: (*name).into(), id, revision: stored.map(|row| row.revision.number) }
        };
        Ok(names.iter().zip(self.stored(names).await?).map(traced).collect())
    }
}

pub(super) fn calls_in<'a>(exchange: &'a Exchange, tool: &str, key: &str) -> Vec<(String, Option<&'a str>)> {
    let of_tool = |step: &'a Step| match step {
        Step::Called { call, result: Some(result), .. } if call.name == tool => {
            Some((argument(&call.shown_arguments(), key), (!result.is_error).then_some(&*result.text)))
        }
        _ => None,
    };
    exchange.steps.iter().filter_map(of_tool).collect()
}

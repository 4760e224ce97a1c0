//! Which skills a turn had and used, and why not the others. It is worked out from what every turn stores anyway.

use knowhow_catalog::{
    Action, Audience, Entry, FIND_SKILLS, ListForm, Listed, Listing, Patience, READ_SKILL, Snapshot, Source,
    argument,
};
use knowhow_chat::{Exchange, Step, TurnFacts, TurnStatus, one_line};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::error::quoted;
use crate::{Caller, Result};

const RANKED_SKILLS: usize = 100;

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

/// The main reason why a skill was used in a turn, or wasn't.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The user named it.
    Named,
    /// The agent read it.
    Read,
    /// The agent had it from an earlier turn.
    ReadEarlier,
    /// No skill had this name.
    Unknown,
    /// It had been deleted.
    Deleted,
    /// It was switched off.
    Off,
    /// The agent's own list lacks it.
    NotTheAgents,
    /// It has `disable-model-invocation: true`.
    Hidden,
    /// The agent was shown it as a suggestion or a search's result, and didn't read it.
    OfferedNotRead,
    /// It was in the list in full, and the agent didn't read it.
    ListedNotRead,
    /// The list had only the start of its description, and it wasn't suggested.
    Shortened,
    /// The list had only its name, and it wasn't suggested.
    NameOnly,
    /// It was neither listed nor suggested.
    NotListed,
    /// A purge has removed the turn's list.
    ListGone,
}

/// The answer to "why wasn't this skill used?".
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Explanation {
    /// As it was asked for, trimmed.
    pub name: String,
    /// The main reason.
    pub reason: Reason,
    /// How much of it the list had.
    pub listed: Listed,
    /// Whether it was suggested.
    pub suggested: bool,
    /// The whole answer, and what to do about it.
    pub text: String,
}

/// A past turn. Its space's skills are known as they were then, and the app's as they are now.
struct Past<'a> {
    caller: &'a Caller,
    space_id: Uuid,
    facts: TurnFacts,
    app: Snapshot,
}

impl Caller {
    /// Which skills were listed, suggested, named and read in a turn, at which revisions.
    pub async fn trace(&self, conversation: Uuid, turn: Uuid) -> Result<Trace> {
        let past = self.past(conversation, turn).await?;
        let (form, names) = past.list().unzip();
        let (mut listed, mut read, mut wrong_names) = (Vec::new(), Vec::new(), Vec::new());
        for (name, _) in names.unwrap_or_default() {
            listed.push(past.skill(name).await?);
        }
        for (name, answer) in past.calls(READ_SKILL, "name") {
            let skill = past.skill(&name).await?;
            match answer {
                Some(_) if !read.contains(&skill) => read.push(skill),
                None if skill.id.is_none() => wrong_names.push(one_line(&name, 200)),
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

    /// Why the skill with this name was used in a turn, or wasn't.
    pub async fn explain(&self, conversation: Uuid, turn: Uuid, name: &str) -> Result<Explanation> {
        let (past, name) = (self.past(conversation, turn).await?, name.trim().trim_start_matches('/'));
        let place = past.list().and_then(|(_, list)| list.into_iter().find(|(listed, _)| *listed == name));
        let listed = place.map_or(Listed::No, |(_, listed)| listed);
        let suggested = past.suggested().await.iter().any(|skill| skill.name == name);
        let reason = past.reason(name, listed, suggested).await?;
        let mut sentences = vec![reason.words(&quoted(name), &past.facts.record.agent)];
        match reason {
            Reason::Unknown => sentences.extend(past.other_than(name).await?),
            Reason::Shortened | Reason::NameOnly | Reason::NotListed => {
                sentences.push(past.why_not_suggested(name).await?);
                sentences
                    .push("Pin it, or start its description with the words that such requests use.".into());
            }
            _ => {}
        }
        let was_used = matches!(reason, Reason::Named | Reason::Read | Reason::ReadEarlier);
        if !was_used && past.facts.record.status != TurnStatus::Answered {
            sentences.push("The turn hasn't come to an answer.".into());
        }
        Ok(Explanation { name: one_line(name, 200), reason, listed, suggested, text: sentences.join(" ") })
    }

    async fn past(&self, conversation: Uuid, turn: Uuid) -> Result<Past<'_>> {
        let records = self.records(conversation).await?;
        self.must_be_no_guest()?;
        let facts = records.facts(turn).await?.ok_or_else(|| crate::usage::no_such_turn(turn))?;
        Ok(Past { caller: self, space_id: records.space_id, facts, app: self.app.catalog.app().await })
    }
}

impl Reason {
    fn words(self, name: &str, agent: &str) -> String {
        const PERSUADE: &str = "Say in its description when to use it, or name it in the message.";
        match self {
            Self::Named => format!("{name} was used: the message named it."),
            Self::Read => format!("{name} was used: {agent} read it."),
            Self::ReadEarlier => {
                format!("{agent} had read {name} in an earlier turn, and still had its text.")
            }
            Self::Unknown => format!("No skill was named {name} at the time of this turn."),
            Self::Deleted => format!("{name} had been deleted."),
            Self::Off => format!("{name} was switched off."),
            Self::NotTheAgents => format!("{agent} has its own list of skills, and {name} isn't on it."),
            Self::Hidden => format!(
                "{name} has `disable-model-invocation: true`, so it is used only when a message names it."
            ),
            Self::OfferedNotRead => format!(
                "{name} was put forward for this message, and the model chose not to read it. {PERSUADE}"
            ),
            Self::ListedNotRead => format!(
                "{name} was listed with its whole description, and the model chose not to read it. {PERSUADE}"
            ),
            Self::Shortened => format!("{name} was listed with only the start of its description."),
            Self::NameOnly => format!("The list was over its budget, and had only the name of {name}."),
            Self::NotListed => format!("{name} wasn't in the list."),
            Self::ListGone => {
                format!("{name} wasn't read. A purge has removed this turn's list, so no more is known.")
            }
        }
    }
}

impl Past<'_> {
    fn list(&self) -> Option<(ListForm, Vec<(&str, Listed)>)> {
        Listing::read_back(self.facts.system.as_ref()?)
    }

    fn named(&self) -> Option<TracedSkill> {
        let (id, revision) = Entry::split_version(self.facts.instructions_sources.last()?);
        Some(TracedSkill { name: self.facts.record.skill.clone()?, id: Some(id.into()), revision })
    }

    async fn suggested(&self) -> Vec<TracedSkill> {
        let Some(source) = self.facts.data_sources.last() else { return Vec::new() };
        let entries = self.caller.app.catalog.suggested(source).await.unwrap_or_default();
        entries
            .iter()
            .map(|e| TracedSkill { name: e.name.to_string(), id: Some(e.id()), revision: e.revision() })
            .collect()
    }

    /// One argument of each of the turn's calls of a tool, with its answer unless that was an error.
    fn calls(&self, tool: &str, key: &str) -> Vec<(String, Option<&str>)> {
        self.facts.exchanges.last().map(|exchange| calls_in(exchange, tool, key)).unwrap_or_default()
    }

    /// The space's skill that had the name, unless the app's shadows it.
    async fn stored(&self, name: &str) -> Result<Option<knowhow_store::SkillRow>> {
        let store = &self.caller.app.store;
        if self.app.holds(name) {
            return Ok(None);
        }
        let Some(key) = store.revision_named(self.space_id, name, self.facts.record.started_at).await? else {
            return Ok(None);
        };
        Ok(store.skill(key.skill_id, Some(key.number)).await?)
    }

    async fn skill(&self, name: &str) -> Result<TracedSkill> {
        let stored = self.stored(name).await?.filter(|row| Action::of(&row.revision) != Action::Delete);
        let id = stored
            .as_ref()
            .map(|row| row.id.to_string())
            .or_else(|| self.app.entry(name).map(|entry| entry.id()));
        Ok(TracedSkill { name: name.into(), id, revision: stored.map(|row| row.revision.number) })
    }

    async fn reason(&self, name: &str, listed: Listed, suggested: bool) -> Result<Reason> {
        let reads = |exchange: &Exchange| {
            calls_in(exchange, READ_SKILL, "name")
                .iter()
                .any(|(read, answer)| read == name && answer.is_some())
        };
        let line = format!("\n- {name}: ");
        let was_found = self
            .calls(FIND_SKILLS, "query")
            .iter()
            .any(|(_, found)| found.is_some_and(|f| f.contains(&line)));
        Ok(match listed {
            _ if self.facts.record.skill.as_deref() == Some(name) => Reason::Named,
            _ if self.facts.exchanges.last().is_some_and(reads) => Reason::Read,
            _ if self.facts.exchanges.iter().any(reads) => Reason::ReadEarlier,
            _ if suggested || was_found => Reason::OfferedNotRead,
            Listed::Full => Reason::ListedNotRead,
            Listed::Shortened => Reason::Shortened,
            Listed::NameOnly => Reason::NameOnly,
            Listed::No => self.why_not_listed(name).await?,
        })
    }

    async fn why_not_listed(&self, name: &str) -> Result<Reason> {
        let by_model = match (self.stored(name).await?, self.app.entry(name)) {
            (Some(row), None) if Action::of(&row.revision) == Action::Delete => return Ok(Reason::Deleted),
            (Some(row), None) if !row.revision.enabled => return Ok(Reason::Off),
            (Some(row), None) => row.revision.by_model,
            (_, Some(entry)) => entry.invocation.by_model,
            (None, None) => return Ok(Reason::Unknown),
        };
        let only = self.caller.agent(&self.facts.record.agent).ok().and_then(|agent| agent.skills.as_ref());
        Ok(match self.list() {
            _ if only.is_some_and(|only| !only.contains(name)) => Reason::NotTheAgents,
            _ if !by_model => Reason::Hidden,
            _ if self.facts.system.is_none() => Reason::ListGone,
            Some((ListForm::Unlisted, _)) => Reason::NotListed,
            // The list had room for it, so it is one of the app's that came later.
            _ => Reason::Unknown,
        })
    }

    async fn skills_now(&self) -> Result<Snapshot> {
        let skills = self.caller.app.catalog.space(self.space_id).await?;
        let agent = self.caller.agent(&self.facts.record.agent).into_iter();
        Ok(agent.fold(skills, |skills, agent| skills.only(agent.skills.clone()).for_model(&*agent.model)))
    }

    /// What there is instead of an unknown skill.
    async fn other_than(&self, name: &str) -> Result<Option<String>> {
        let skills = self.skills_now().await?;
        if let Some(entry) = skills.entry(name) {
            let place = if entry.source() == Source::Space { "space" } else { "app" };
            return Ok(Some(format!("The {place} has had one since.")));
        }
        if self.app.unused().iter().any(|unused| *unused.name == *name) {
            return Ok(Some("A folder has one that was skipped: `knowhow skill check` says why.".into()));
        }
        let name = one_line(name, 200);
        Ok(knowhow_catalog::unblocked(move || {
            let entries = skills.entries();
            let nearest = knowhow_search::nearest_names(&name, entries.iter().map(|entry| &entry.name));
            nearest.first().map(|nearest| format!("The nearest name is {nearest}."))
        })
        .await)
    }

    async fn why_not_suggested(&self, name: &str) -> Result<String> {
        if let Some(named) = &self.facts.record.skill {
            return Ok(format!("Nothing was suggested, as the message named {named}."));
        }
        let message = self.facts.exchanges.last().map_or("", |exchange| &exchange.message);
        let ranked =
            self.skills_now().await?.search(message, Audience::Model, RANKED_SKILLS, Patience::Brief).await?;
        let Some(at) = ranked.matches.iter().position(|found| *found.entry.name == *name) else {
            return Ok(format!(
                "It wasn't suggested, and isn't among the {RANKED_SKILLS} best matches for the message."
            ));
        };
        let rule = match ranked.suggested {
            0 => format!("the best needs {:.2} for any to be suggested", ranked.threshold),
            suggested if at < suggested => "it would be suggested now".into(),
            suggested => format!("only the first {suggested} would be suggested"),
        };
        let score = ranked.matches[at].hit.score;
        Ok(format!(
            "It wasn't suggested. For this message it now has place {} with a score of {score:.2}, and {rule}.",
            at + 1
        ))
    }
}

fn calls_in<'a>(exchange: &'a Exchange, tool: &str, key: &str) -> Vec<(String, Option<&'a str>)> {
    let of_tool = |step: &'a Step| match step {
        Step::Called { call, result: Some(result), .. } if call.name == tool => {
            Some((argument(&call.shown_arguments(), key), (!result.is_error).then_some(&*result.text)))
        }
        _ => None,
    };
    exchange.steps.iter().filter_map(of_tool).collect()
}

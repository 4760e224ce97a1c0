//! Why a skill was used in a turn, or wasn't.

use knowhow_catalog::{
    Action, Audience, FIND_SKILLS, ListForm, Listed, Patience, READ_SKILL, Snapshot, Source,
};
use knowhow_chat::{Exchange, TurnStatus, one_line};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::trace::{Past, calls_in};
use crate::error::quoted;
use crate::{Caller, Result};

const RANKED_SKILLS: usize = 100;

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

impl Caller {
    /// Why the skill with this name was used in a turn, or wasn't.
    pub async fn explain(&self, conversation: Uuid, turn: Uuid, name: &str) -> Result<Explanation> {
        let (past, name) = (self.past(conversation, turn).await?, name.trim().trim_start_matches('/'));
        let place = past.list.iter().flat_map(|list| &list.skills).find(|skill| skill.name == name);
        let listed = place.map_or(Listed::No, |skill| skill.listed);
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
    async fn reason(&self, name: &str, listed: Listed, suggested: bool) -> Result<Reason> {
        let reads = |exchange: &Exchange| {
            calls_in(exchange, READ_SKILL, "name")
                .iter()
                .any(|(read, result)| read == name && !result.is_error)
        };
        let was_found = self
            .calls(FIND_SKILLS, "query")
            .iter()
            .any(|(_, result)| result.sources.iter().any(|found| found.name == name));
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
        let by_model = match (self.stored(&[name]).await?.pop().flatten(), self.app.entry(name)) {
            (Some(row), None) if Action::of(&row.revision) == Action::Delete => return Ok(Reason::Deleted),
            (Some(row), None) if !row.revision.enabled => return Ok(Reason::Off),
            (Some(row), None) => row.revision.by_model,
            (_, Some(_)) if self.skills_now().await?.is_off(name) => return Ok(Reason::Off),
            (_, Some(entry)) => entry.invocation.by_model,
            (None, None) => return Ok(Reason::Unknown),
        };
        let only = self.caller.agent(&self.facts.record.agent).ok().and_then(|agent| agent.skills.as_ref());
        Ok(match self.list.as_ref().map(|list| list.form) {
            _ if only.is_some_and(|only| !only.contains(name)) => Reason::NotTheAgents,
            _ if !by_model => Reason::Hidden,
            _ if self.facts.is_system_purged => Reason::ListGone,
            Some(ListForm::Unlisted) => Reason::NotListed,
            // The list had room for it, so it is one of the app's that came later.
            _ => Reason::Unknown,
        })
    }

    async fn skills_now(&self) -> Result<Snapshot> {
        let skills = self.caller.app.catalog.space(self.space_id).await?.with_built_in(true);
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

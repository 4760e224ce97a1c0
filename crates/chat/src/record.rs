//! What is kept of each turn: its usage, and enough to show its prompt again.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use knowhow_model::{Message, Placement, Usage};
use knowhow_store::{Store, StoreError, TurnRow};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::history::History;
use crate::{Exchange, one_line};

#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub(crate) model: String,
    pub(crate) placement: Placement,
    /// The digests of the two halves of its prefix.
    pub(crate) tools: String,
    pub(crate) system: String,
    pub(crate) this_turn: Vec<TurnText>,
}

/// Stands for text that was for one turn only, and so isn't stored.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct TurnText {
    pub(crate) is_instructions: bool,
    pub(crate) source: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) title: Option<String>,
    pub(crate) bytes: usize,
    pub(crate) digest: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Ending {
    pub(crate) status: TurnStatus,
    pub(crate) usage: Usage,
    /// Left out if there was no other call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) first_call: Option<Usage>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) was_refused: bool,
}

pub(crate) fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}

/// Where a turn stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TurnStatus {
    Running,
    Answered,
    Cancelled,
    Failed,
    /// Its process died.
    Interrupted,
}

/// A turn, with what it cost.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TurnRecord {
    pub id: Uuid,
    pub agent: String,
    pub model: String,
    pub status: TurnStatus,
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    /// Of the model calls that finished, a compaction's included.
    pub usage: Usage,
    /// Of the first call that answered, which says how much of the prompt was cached.
    pub first_call: Usage,
    /// The title of its instructions: the skill that it named.
    pub skill: Option<String>,
    /// Why its prompt didn't start as the agent's last one did. With none, the cache could serve all of that.
    pub prefix_changes: Vec<PrefixChange>,
}

/// A reason why a prompt's start changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PrefixChange {
    /// Another model answered.
    Model,
    /// The tools changed.
    Tools,
    /// The agent's instructions or its list of skills changed.
    System,
    /// This turn or the last had instructions, such as a named skill, in the leading system text.
    FirstPlacement,
    /// Old turns were replaced by a summary.
    Compaction,
    /// A skill that had been read was purged, or a message or its images were refused.
    History,
}

/// A turn's prompt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SentPrompt {
    /// Null for a turn that is yet to come.
    pub record: Option<TurnRecord>,
    /// Where the `instructions` sections went.
    pub placement: Placement,
    pub sections: Vec<Section>,
    /// The first lines of the system text that the agent's last turn had (`-`) or lacked (`+`).
    pub system_changes: Vec<String>,
}

/// A part of a prompt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Section {
    /// `tools`, `system`, `history`, `instructions`, `data`, `user`, or `steps` for the turn's own calls and reply.
    pub name: String,
    /// Of its text.
    pub bytes: usize,
    /// Text, or a list of tools or messages. Null for what wasn't stored and can't be made again.
    pub content: Value,
}

/// What went into a turn and came of it, for whoever gave its additions and tools.
#[derive(Debug, Clone)]
pub struct TurnFacts {
    pub record: TurnRecord,
    /// The lasting system text, unless a purge has removed it.
    pub system: Option<String>,
    pub instructions_sources: Vec<String>,
    pub data_sources: Vec<String>,
    /// The agent's turns that it still had in full, and last of all this one.
    pub exchanges: Vec<Exchange>,
}

/// The records of one conversation.
pub struct Records<'a> {
    pub store: &'a Store,
    pub conversation_id: Uuid,
    pub space_id: Uuid,
}

struct Read {
    row: TurnRow,
    setup: Setup,
    ending: Option<Ending>,
}

impl Records<'_> {
    /// Oldest first.
    pub async fn turns(&self) -> Result<Vec<TurnRecord>, StoreError> {
        let (turns, mut latest) = (self.read().await?, HashMap::new());
        Ok(turns.iter().map(|turn| turn.record(latest.insert(&turn.row.agent, turn))).collect())
    }

    /// `remake` gives the text that an [`Addition`](crate::Addition)'s source has now. It is shown if it is what was sent.
    pub async fn prompt<F: Future<Output = Option<String>>>(
        &self,
        turn_id: Uuid,
        remake: impl Fn(String) -> F,
    ) -> Result<Option<SentPrompt>, StoreError> {
        let turns = self.read().await?;
        let Some(at) = turns.iter().position(|turn| turn.row.id == turn_id) else { return Ok(None) };
        let Read { row, setup, .. } = &turns[at];
        let prefix = self.store.prefix(self.space_id, &row.prefix).await?;
        let (tools, system) = prefix.map(|prefix| (prefix.tools, prefix.system)).unzip();
        let last = last_of_agent(&turns, at);
        let (record, last) = (turns[at].record(last), last.filter(|last| last.setup.system != setup.system));
        let mut system_changes = Vec::new();
        if let Some((last, system)) = last.zip(system.as_ref()) {
            system_changes.extend(
                self.store
                    .prefix(self.space_id, &last.row.prefix)
                    .await?
                    .iter()
                    .flat_map(|last| changed_lines(&last.system, system)),
            );
        }

        let history = History::read(self.store, self.conversation_id, &row.agent, end_of(&turns, at)).await?;
        let (mut messages, _) = history.seen_by(&row.agent)?;
        let user =
            messages.iter().rposition(|message| matches!(message, Message::User { .. })).unwrap_or_default();
        let steps = messages.split_off((user + 1).min(messages.len()));
        let user = messages.split_off(user);

        let section = |name: &str, bytes, content| Section { name: name.into(), bytes, content };
        let of_messages =
            |name, list: Vec<Message>| section(name, list.iter().map(|m| m.text().len()).sum(), json!(list));
        let mut sections = vec![
            section(
                "tools",
                tools.as_ref().map_or(0, String::len),
                tools.and_then(|tools| tools.parse().ok()).unwrap_or_default(),
            ),
            section("system", system.as_ref().map_or(0, String::len), json!(system)),
            of_messages("history", messages),
        ];
        for TurnText { is_instructions, source, bytes, digest: sent, .. } in &setup.this_turn {
            let text = if let Some(source) = source { remake(source.clone()).await } else { None };
            sections.push(section(
                if *is_instructions { "instructions" } else { "data" },
                *bytes,
                json!(text.filter(|text| digest(text) == *sent)),
            ));
        }
        sections.extend([of_messages("user", user), of_messages("steps", steps)]);
        Ok(Some(SentPrompt { record: Some(record), placement: setup.placement, sections, system_changes }))
    }

    pub async fn facts(&self, turn_id: Uuid) -> Result<Option<TurnFacts>, StoreError> {
        let turns = self.read().await?;
        let Some(at) = turns.iter().position(|turn| turn.row.id == turn_id) else { return Ok(None) };
        let Read { row, setup, .. } = &turns[at];
        let sources = |of_instructions| {
            let texts = setup.this_turn.iter().filter(|text| text.is_instructions == of_instructions);
            texts.filter_map(|text| text.source.clone()).collect()
        };
        let rows = self.store.unsummarized(self.conversation_id, &row.agent, end_of(&turns, at)).await?;
        Ok(Some(TurnFacts {
            record: turns[at].record(last_of_agent(&turns, at)),
            system: self.store.prefix(self.space_id, &row.prefix).await?.map(|prefix| prefix.system),
            instructions_sources: sources(true),
            data_sources: sources(false),
            exchanges: Exchange::of_rows(
                rows.into_iter().filter(|other| other.agent == row.agent).collect(),
            )?,
        }))
    }

    async fn read(&self) -> Result<Vec<Read>, StoreError> {
        let read = |row: TurnRow| {
            let ending = row.ending.as_deref().map(serde_json::from_str).transpose()?;
            Ok(Read { setup: serde_json::from_str(&row.setup)?, ending, row })
        };
        let turns: serde_json::Result<_> =
            self.store.turns(self.conversation_id).await?.into_iter().map(read).collect();
        turns.map_err(|error| StoreError::Database(format!("a turn can't be read: {error}")))
    }
}

fn last_of_agent(turns: &[Read], at: usize) -> Option<&Read> {
    turns[..at].iter().rfind(|last| last.row.agent == turns[at].row.agent)
}

/// The position of a turn's last message.
fn end_of(turns: &[Read], at: usize) -> usize {
    turns.get(at + 1).map_or(usize::MAX, |next| next.row.position - 1)
}

impl Read {
    fn record(&self, last: Option<&Self>) -> TurnRecord {
        let Self { row, setup, ending } = self;
        let changes = last.map(|last| {
            [
                (last.setup.model != setup.model, PrefixChange::Model),
                (last.setup.tools != setup.tools, PrefixChange::Tools),
                (last.setup.system != setup.system, PrefixChange::System),
                (last.leading_instructions() != self.leading_instructions(), PrefixChange::FirstPlacement),
                (row.compacted, PrefixChange::Compaction),
                (
                    last.row.rewrites != row.rewrites || last.ending.as_ref().is_some_and(|e| e.was_refused),
                    PrefixChange::History,
                ),
            ]
        });
        let unended = if row.running { TurnStatus::Running } else { TurnStatus::Interrupted };
        TurnRecord {
            id: row.id,
            agent: row.agent.clone(),
            model: setup.model.clone(),
            status: ending.as_ref().map_or(unended, |ending| ending.status),
            started_at: row.started_at,
            usage: ending.as_ref().map(|ending| ending.usage).unwrap_or_default(),
            first_call: ending
                .as_ref()
                .map(|ending| ending.first_call.unwrap_or(ending.usage))
                .unwrap_or_default(),
            skill: setup.this_turn.iter().find_map(|text| text.title.clone()),
            prefix_changes: changes
                .into_iter()
                .flatten()
                .filter_map(|(happened, change)| happened.then_some(change))
                .collect(),
        }
    }

    fn leading_instructions(&self) -> Vec<&str> {
        let leads = |text: &&TurnText| text.is_instructions && self.setup.placement == Placement::First;
        self.setup.this_turn.iter().filter(leads).map(|text| text.digest.as_str()).collect()
    }
}

fn changed_lines(old: &str, new: &str) -> Vec<String> {
    let only_in = |sign, ours: &str, theirs: &str| {
        let theirs: HashSet<_> = theirs.lines().collect();
        ours.lines()
            .filter(|line| !theirs.contains(line))
            .take(10)
            .map(|line| format!("{sign} {}", one_line(line, 200)))
            .collect::<Vec<_>>()
    };
    [only_in('-', old, new), only_in('+', new, old)].concat()
}

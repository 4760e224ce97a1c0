//! What is kept of each turn: its usage, and enough to show its prompt again.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use knowhow_model::{Message, Part, Placement, Usage};
use knowhow_store::{Reader, Store, StoreError, TurnRow};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::history::History;
use crate::run::Tally;
use crate::text::digest;
use crate::{Citation, Exchange, Outcome, one_line};

#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub(crate) model: String,
    /// How many tokens the model held, which says what summaries it was given. With 0 it was given any.
    #[serde(default)]
    pub(crate) context: usize,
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
    #[serde(default)]
    pub(crate) sources: Vec<Citation>,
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
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) dropped_images: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<String>,
}

impl Ending {
    pub(crate) fn new(
        outcome: &Outcome,
        Tally { usage, first_call, dropped_images }: Tally,
        was_refused: bool,
    ) -> Self {
        let (status, error) = match outcome {
            Outcome::Answered(_) => (TurnStatus::Answered, None),
            Outcome::Cancelled => (TurnStatus::Cancelled, None),
            Outcome::Failed(error) => (TurnStatus::Failed, Some(error.to_string())),
        };
        let first_call = first_call.filter(|first| *first != usage);
        Self { status, usage, first_call, was_refused, dropped_images, error }
    }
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
    /// Why it failed. A guest isn't told.
    pub error: Option<String>,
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
    /// A skill that had been read was purged, a message or its images were refused, or old images were left out.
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
    /// Whether a purge has removed the lasting system text, and its record.
    pub is_system_purged: bool,
    /// The JSON of its [`SystemRecord`](crate::SystemRecord).
    pub system_record: Option<String>,
    /// Those of the last addition that had instructions, and of the last that had data.
    pub instructions_sources: Vec<Citation>,
    pub data_sources: Vec<Citation>,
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

    /// `remake` gives each text that an [`Addition`](crate::Addition)'s sources can make now, and is told whether that
    /// is instructions or data. The one that was sent is shown.
    pub async fn prompt<F: Future<Output = Vec<String>>>(
        &self,
        turn_id: Uuid,
        remake: impl Fn(Vec<Citation>, bool) -> F,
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

        let reader = turns[at].reader();
        let history = History::read(self.store, self.conversation_id, reader, end_of(&turns, at)).await?;
        let (mut messages, _) = history.seen_by(reader)?;
        let user =
            messages.iter().rposition(|message| matches!(message, Message::User { .. })).unwrap_or_default();
        let steps = messages.split_off((user + 1).min(messages.len()));
        let user = messages.split_off(user);

        let section = |name: &str, bytes, content| Section { name: name.into(), bytes, content };
        let of_messages = |name, list: Vec<Message>| {
            section(name, list.iter().map(|m| m.text().len()).sum(), list.iter().map(shown).collect())
        };
        let mut sections = vec![
            section(
                "tools",
                tools.as_ref().map_or(0, String::len),
                tools.and_then(|tools| tools.parse().ok()).unwrap_or_default(),
            ),
            section("system", system.as_ref().map_or(0, String::len), json!(system)),
            of_messages("history", messages),
        ];
        for TurnText { is_instructions, sources, bytes, digest: sent, .. } in &setup.this_turn {
            let texts = remake(sources.clone(), *is_instructions).await;
            sections.push(section(
                if *is_instructions { "instructions" } else { "data" },
                *bytes,
                json!(texts.into_iter().find(|text| digest(text) == *sent)),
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
            let text = setup.this_turn.iter().rfind(|text| text.is_instructions == of_instructions);
            text.map(|text| text.sources.clone()).unwrap_or_default()
        };
        let rows =
            self.store.unsummarized(self.conversation_id, turns[at].reader(), end_of(&turns, at)).await?;
        let prefix = self.store.prefix(self.space_id, &row.prefix).await?;
        Ok(Some(TurnFacts {
            record: turns[at].record(last_of_agent(&turns, at)),
            is_system_purged: prefix.is_none(),
            system_record: prefix.and_then(|prefix| prefix.record),
            instructions_sources: sources(true),
            data_sources: sources(false),
            exchanges: Exchange::of_rows(
                rows.into_iter().filter(|other| other.agent == row.agent).collect(),
            )?,
        }))
    }

    /// Where each turn's own instructions came from, by the turn's id.
    pub async fn instructions_sources(&self) -> Result<HashMap<Uuid, Vec<Citation>>, StoreError> {
        let sources = |Read { row, setup, .. }| {
            let instructions = setup.this_turn.into_iter().filter(|text| text.is_instructions);
            (row.id, instructions.flat_map(|text| text.sources).collect())
        };
        Ok(self.read().await?.into_iter().map(sources).collect())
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

/// A message as JSON, with its text in one piece, and its images and files without their bytes.
fn shown(message: &Message) -> Value {
    let mut shown = json!(message);
    if shown.as_object_mut().and_then(|fields| fields.shift_remove("parts")).is_some() {
        let text = |part: &Part| match part {
            Part::Text(text) => Some(text.clone()),
            Part::File(file) => Some(file.note()),
            Part::Image(_) => None,
        };
        shown["text"] = message.parts().iter().filter_map(text).collect::<Vec<_>>().join("\n").into();
        let images: Vec<_> = message.parts().iter().filter_map(Part::image).collect();
        if !images.is_empty() || matches!(message, Message::User { .. }) {
            shown["images"] = json!(images);
        }
    }
    shown
}

fn last_of_agent(turns: &[Read], at: usize) -> Option<&Read> {
    turns[..at].iter().rfind(|last| last.row.agent == turns[at].row.agent)
}

/// The position of a turn's last message.
fn end_of(turns: &[Read], at: usize) -> usize {
    turns.get(at + 1).map_or(usize::MAX, |next| next.row.position - 1)
}

impl Read {
    fn reader(&self) -> Reader<'_> {
        Reader { agent: &self.row.agent, model: &self.setup.model, context: self.setup.context }
    }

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
                    last.row.rewrites != row.rewrites
                        || last.ending.as_ref().is_some_and(|ending| ending.was_refused)
                        || ending.as_ref().is_some_and(|ending| ending.dropped_images),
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
            error: ending.as_ref().and_then(|ending| ending.error.clone()),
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

//! `/prompt`: what the model is sent, in the order that providers cache it.

use std::fmt::Write;

use anyhow::Context;
use knowhow::model::Placement;
use knowhow::{Page, PrefixChange, Section, SentPrompt, TurnRecord};
use serde_json::Value;

use super::screen::{self, ACCENT, DIM, PLAIN, clipped, number};
use super::session::Session;
use super::wrap::wrapped;
use crate::terminal::{BOLD, count, printable};

/// How much of each section the overview shows.
const LINES: usize = 12;
const MESSAGES: usize = 4;

impl Session {
    /// The last turn's prompt, or before the first turn, how that one's will start.
    pub(super) async fn show_prompt(&self, name: &str) -> anyhow::Result<()> {
        let (prompt, turn) = self.last_prompt().await?;
        if !name.is_empty() {
            let chosen: Vec<_> =
                prompt.sections.iter().filter(|section| name == "all" || section.name == name).collect();
            let names =
                || prompt.sections.iter().map(|section| section.name.as_str()).collect::<Vec<_>>().join(", ");
            chosen
                .first()
                .with_context(|| format!("No section {name:?} here. The sections: {}, all.", names()))?;
            for section in chosen {
                let heading = if name == "all" { heading(section, prompt.placement) } else { String::new() };
                screen::print(&format!("{heading}{}\n", printable(&whole(section))))?;
            }
            return Ok(());
        }
        let mut shown = String::new();
        for section in prompt.sections.iter().filter(|section| section.bytes > 0) {
            let _ = writeln!(shown, "{}{}", heading(section, prompt.placement), glimpse(section));
        }
        let mut notes = Vec::from_iter(turn.as_ref().and_then(|turn| screen::usage(&turn.usage)));
        notes.extend(
            turn.iter()
                .flat_map(|turn| &turn.prefix_changes)
                .map(|change| format!("Less could be cached, as {}.", reason(*change))),
        );
        notes.extend(prompt.system_changes);
        let what = if turn.is_some() {
            "This was the last turn's prompt."
        } else {
            "This is how the first turn's prompt will start."
        };
        notes.push(format!("{what} /prompt SECTION prints one section whole, and /prompt all every one."));
        Ok(screen::print(&(shown + &wrapped(&notes.join("\n"), DIM, "", screen::width())))?)
    }

    async fn last_prompt(&self) -> anyhow::Result<(SentPrompt, Option<TurnRecord>)> {
        if let Some(id) = self.conversation.map(|id| id.to_string()) {
            let turns = self.client.get(&["conversations", &id, "turns"]).query(&[("limit", 1)]);
            if let Some(turn) = turns.json::<Page<TurnRecord>>().await?.items.pop() {
                let prompt =
                    self.client.get(&["conversations", &id, "turns", &turn.id.to_string(), "prompt"]);
                return Ok((prompt.json().await?, Some(turn)));
            }
        }
        Ok((
            self.client.get(&["spaces", &self.space, "agents", &self.agent.name, "prompt"]).json().await?,
            None,
        ))
    }
}

fn heading(section: &Section, placement: Placement) -> String {
    let caching = match section.name.as_str() {
        "tools" | "system" => "cached across turns",
        "history" => "cached as it grows",
        "instructions" if placement == Placement::First => "this turn only, at the end of the system text",
        "instructions" | "data" => "this turn only",
        _ => "joins the history",
    };
    let (name, bytes) = (printable(&section.name), number(section.bytes));
    format!("{BOLD}{ACCENT}{name}{ACCENT:#}  {DIM}{bytes} bytes, {caching}{DIM:#}\n")
}

fn whole(section: &Section) -> String {
    match &section.content {
        Value::String(text) => text.clone(),
        Value::Null => "(It wasn't stored, and its source has changed since.)".to_owned(),
        Value::Array(messages) if section.name != "tools" => {
            messages.iter().map(message).collect::<Vec<_>>().join("\n\n")
        }
        other => format!("{other:#}"),
    }
}

/// A text's first lines, the tools, or the last messages.
fn glimpse(section: &Section) -> String {
    let width = screen::width();
    let row = |text: String| format!("  {}\n", clipped(&text, width - 2));
    let more = |what: String| format!("  {DIM}… {what}{DIM:#}\n");
    match &section.content {
        Value::Array(tools) if section.name == "tools" => {
            let text = |tool: &Value, key: &str| tool[key].as_str().unwrap_or_default().to_owned();
            tools
                .iter()
                .map(|tool| row(format!("{}: {}", text(tool, "name"), text(tool, "description"))))
                .collect()
        }
        Value::Array(messages) => {
            let earlier = messages.len().saturating_sub(MESSAGES);
            let note = (earlier > 0).then(|| more(count(earlier, "earlier message")));
            note.into_iter().chain(messages[earlier..].iter().map(message).map(row)).collect()
        }
        _ => {
            let text = wrapped(&whole(section), PLAIN, "  ", width);
            let left = text.lines().count().saturating_sub(LINES);
            let note = (left > 0).then(|| more(count(left, "more line")));
            text.split_inclusive('\n').take(LINES).map(str::to_owned).chain(note).collect()
        }
    }
}

fn message(message: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let calls = message["calls"].as_array().into_iter().flatten();
    let calls = calls.map(|call| format!("[calls {} {}]", text(&call["name"]), text(&call["arguments"])));
    let parts: Vec<_> =
        [text(&message["text"])].into_iter().filter(|text| !text.is_empty()).chain(calls).collect();
    format!("{}: {}", text(&message["role"]), parts.join(" "))
}

fn reason(change: PrefixChange) -> &'static str {
    match change {
        PrefixChange::Model => "another model answered",
        PrefixChange::Tools => "the tools changed",
        PrefixChange::System => "the agent's instructions or its list of skills changed",
        PrefixChange::FirstPlacement => "this model takes a named skill in its leading system text",
        PrefixChange::Compaction => "old turns were replaced by a summary",
        PrefixChange::History => "something was taken out of the history",
    }
}

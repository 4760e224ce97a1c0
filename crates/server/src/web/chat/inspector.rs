//! A turn's prompt, section by section, with what the cache served.

use knowhow::model::{Placement, Usage};
use knowhow::{PrefixChange, Section, Uuid};
use maud::{Markup, html};
use serde_json::Value;

use super::trace;
use crate::api::extract::Path;
use crate::web::visit::Visit;
use crate::web::{Answer, icons, parts};

const MESSAGES: usize = 30;
const MESSAGE_BYTES: usize = 2000;
const TEXT_BYTES: usize = 100_000;

pub(super) async fn render(visit: Visit, Path((id, turn)): Path<(Uuid, Uuid)>) -> Answer {
    let mut prompt = visit.me.prompt(id, turn).await?;
    if prompt.placement == Placement::First {
        let order = ["tools", "system", "instructions"];
        prompt.sections.sort_by_key(|section| {
            order.iter().position(|name| *name == section.name).unwrap_or(order.len())
        });
    }
    let record = prompt.record.as_ref().expect("a turn's prompt has its record");
    let total: usize = prompt.sections.iter().map(|section| section.bytes).sum();
    let Usage { input, cached, output, cost_usd, .. } = record.usage;
    Ok(html! {
        dl.figures {
            @for (name, tokens) in [("Tokens in", input), ("Cached", cached), ("Tokens out", output)] {
                div { dt { (name) } dd { (parts::grouped(tokens)) } }
            }
            @if let Some(usd) = cost_usd { div { dt { "Cost" } dd { (format!("${usd:.4}")) } } }
        }
        @if !record.prefix_changes.is_empty() {
            .stack {
                @for change in &record.prefix_changes { (parts::warning(why_changed(*change))) }
                @if !prompt.system_changes.is_empty() { (parts::diff(&prompt.system_changes.join("\n"))) }
            }
        }
        .sections {
            @for (section, cache) in prompt.sections.iter().zip(cache_states(&prompt.sections, record.first_call)) {
                details {
                    summary {
                        (icons::DOWN) span.grow { (title(&section.name)) }
                        svg.share viewBox={ "0 0 " (total.max(1)) " 1" } preserveAspectRatio="none" aria-hidden="true" {
                            rect width=(section.bytes) height="1" {}
                        }
                        span.amount.hint { (parts::size(section.bytes)) }
                        span.badge.good[matches!(cache, "Cached" | "Partly cached")] { (cache) }
                    }
                    .stack { (content(section)) }
                }
            }
        }
        p.hint {
            "Sent to " (record.model) " as " (record.agent) ". "
            @if input == 0 { "It reported no token counts." }
            @else { "A provider reports only how many tokens were cached, so the sections that they cover are estimated." }
        }
        (trace::render(&visit, id, turn).await?)
    })
}

/// A cache serves the start of a prompt, so the cached share of its tokens is laid over its bytes.
fn cache_states(sections: &[Section], Usage { input, cached, .. }: Usage) -> Vec<&'static str> {
    let sent = |section: &Section| if section.name == "steps" { 0 } else { section.bytes as u64 };
    let mut left =
        (sections.iter().map(sent).sum::<u64>().saturating_mul(cached)).checked_div(input).unwrap_or(0);
    let state = |section: &Section| {
        let covered = left.min(sent(section));
        left -= covered;
        match section.name.as_str() {
            _ if section.bytes == 0 => "Empty",
            "steps" => "Reply",
            _ if input == 0 => "Unknown",
            // Text has no fixed number of bytes to a token.
            "tools" | "system" | "history" if covered * 5 >= sent(section) * 4 => "Cached",
            "tools" | "system" | "history" if covered * 5 >= sent(section) => "Partly cached",
            _ => "Not cached",
        }
    };
    sections.iter().map(state).collect()
}

fn title(section: &str) -> &str {
    match section {
        "tools" => "Tools",
        "system" => "System text",
        "history" => "History",
        "instructions" => "This turn's instructions",
        "data" => "This turn's data",
        "user" => "Your message",
        "steps" => "Tool calls and reply",
        other => other,
    }
}

fn why_changed(change: PrefixChange) -> &'static str {
    match change {
        PrefixChange::Model => "Another model answered the turn before, so its cache couldn't be used.",
        PrefixChange::Tools => "The tools changed since the turn before, so the cache started again.",
        PrefixChange::System => "The instructions or the list of skills changed since the turn before.",
        PrefixChange::FirstPlacement => {
            "This model takes a named skill in its leading system text, so the history after it wasn't cached."
        }
        PrefixChange::Compaction => "Old turns were replaced by a summary.",
        PrefixChange::History => {
            "The history changed: a skill was purged, a message was refused, or old images were left out."
        }
    }
}

fn content(section: &Section) -> Markup {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    html! {
        @match &section.content {
            Value::String(text) => (parts::excerpt(text, TEXT_BYTES)),
            Value::Array(items) if items.is_empty() => p.hint { "Nothing." },
            Value::Array(tools) if section.name == "tools" => {
                @for tool in tools { p.label { (text(&tool["name"])) } (parts::excerpt(&format!("{tool:#}"), TEXT_BYTES)) }
            }
            Value::Array(messages) => {
                @let earlier = messages.len().saturating_sub(MESSAGES);
                @if earlier > 0 { p.hint { (parts::counted(earlier, "earlier message")) ", and then:" } }
                @for message in &messages[earlier..] {
                    @let calls = message["calls"].as_array().into_iter().flatten();
                    @let calls = calls.map(|call| format!("{}({})", text(&call["name"]), text(&call["arguments"])));
                    @let lines: Vec<_> = [text(&message["text"])].into_iter().chain(calls).collect();
                    p.hint { (text(&message["role"])) }
                    (parts::excerpt(lines.join("\n").trim(), MESSAGE_BYTES))
                    @if let Some(count @ 1..) = message["images"].as_array().map(Vec::len) {
                        p.hint { "With " (parts::counted(count, "image")) "." }
                    }
                }
            }
            _ => p.hint { "This text was for one turn only. It isn't stored, and can't be made again." },
        }
    }
}

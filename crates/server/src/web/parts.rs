//! Small pieces that several pages share.

use jiff::Timestamp;
use knowhow::format::{Problem, Severity};
use knowhow::{PageRequest, SkillSummary, Source};
use maud::{Markup, html};

use super::icons::{self, Icon};
use super::visit::escaped;

/// Longer diffs are for the terminal: each line is an element.
const DIFF_LINES: usize = 3000;

pub(super) fn first(limit: usize) -> PageRequest {
    PageRequest { cursor: None, limit: Some(limit) }
}

pub(super) fn grouped(number: impl std::fmt::Display) -> String {
    let mut digits = format!("{number}");
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

pub(super) fn counted(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

pub(super) fn size(bytes: usize) -> String {
    let tenths = |unit: usize| format!("{}.{}", bytes / unit, bytes * 10 / unit % 10);
    match bytes {
        0..1000 => format!("{bytes} B"),
        1000..1_000_000 => format!("{} kB", tenths(1000)),
        _ => format!("{} MB", tenths(1_000_000)),
    }
}

/// A script words it in the visitor's time zone.
pub(super) fn time(at: Timestamp) -> Markup {
    html! { time datetime=(format!("{at:.0}")) { (at.strftime("%Y-%m-%d %H:%M UTC").to_string()) } }
}

/// The start of a text, and how much was left out.
pub(super) fn excerpt(text: &str, bytes: usize) -> Markup {
    let shown = text.floor_char_boundary(bytes);
    html! {
        pre.plain tabindex="0" { code { (text[..shown]) } }
        @if shown < text.len() { p.hint { "And " (size(text.len() - shown)) " more." } }
    }
}

pub(super) fn copyable(title: &str, text: &str) -> Markup {
    html! {
        .code {
            .code-bar { span { (title) } button.quiet type="button" data-copy { (icons::COPY) "Copy" } }
            pre tabindex="0" { code { (text) } }
        }
    }
}

/// A unified diff. With `most_lines`, the rest is left out, and that is said.
pub(super) fn diff_within(text: &str, most_lines: usize) -> Markup {
    let mut was_old_name = false;
    let mut lines = text.lines().peekable();
    let mut rows = Vec::new();
    while let Some(line) = lines.next().filter(|_| rows.len() < most_lines) {
        let is_old_name =
            line.starts_with("--- ") && lines.peek().is_some_and(|next| next.starts_with("+++ "));
        let class = match line.as_bytes().first() {
            _ if is_old_name || was_old_name => "file",
            Some(b'+') => "added",
            Some(b'-') => "removed",
            Some(b'@') => "hunk",
            _ => "same",
        };
        was_old_name = is_old_name;
        rows.push((class, line));
    }
    let left_out = text.lines().count() - rows.len();
    html! {
        pre.diff tabindex="0" { @for (class, line) in rows { span class=(class) { (line) "\n" } } }
        @if left_out > 0 { p.hint { "And " (counted(left_out, "more line")) ", which " code { "knowhow skill diff" } " prints." } }
    }
}

pub(super) fn diff(text: &str) -> Markup {
    if text.is_empty() {
        html! { p.hint { "The text and files are the same." } }
    } else {
        diff_within(text, DIFF_LINES)
    }
}

pub(super) fn problems(problems: &[Problem]) -> Markup {
    html! {
        @for problem in problems {
            @let class = match problem.severity {
                Severity::Error => "problem error",
                Severity::Warning => "problem warning",
                Severity::Note => "problem",
            };
            p class=(class) { (icons::ALERT) span { @if let Some(line) = problem.line { "Line " (line) ": " } (problem.message) } }
        }
    }
}

pub(super) fn warning(text: &str) -> Markup {
    html! { p.problem.warning { (icons::ALERT) span { (text) } } }
}

/// How a skill differs from an ordinary one of the space.
pub(super) fn badges(skill: &SkillSummary) -> Markup {
    html! {
        @if skill.source != Source::Space { span.badge { "App" } }
        @if skill.deleted { span.badge.bad { "Deleted" } } @else if !skill.enabled { span.badge.warn { "Off" } }
        @if !skill.model_invocable { span.badge { "Only when named" } }
        @if !skill.user_invocable { span.badge { "Only for agents" } }
    }
}

pub(super) fn empty(icon: Icon, title: &str, advice: &Markup) -> Markup {
    html! { .empty { (icon) p.title { (title) } p { (advice) } } }
}

/// A row that a script replaces with the next page of a list. `url` ends with `?` or `&`.
pub(super) fn more(url: &str, next: Option<&str>) -> Markup {
    html! {
        @if let Some(cursor) = next {
            li.more { button.quiet type="button" data-more={ (url) "cursor=" (escaped(cursor)) } { "Show more" } }
        }
    }
}

pub(super) fn tabs<'a>(
    label: &str,
    current: &str,
    tabs: impl IntoIterator<Item = (&'a str, String)>,
) -> Markup {
    html! {
        nav.tabs aria-label=(label) {
            @for (name, url) in tabs { a href=(url) aria-current=[(name == current).then_some("page")] { (name) } }
        }
    }
}

/// Where a form's script puts a refusal.
pub(super) fn refusal_slot() -> Markup {
    html! { p.problem.error.refusal role="alert" {} }
}

/// A field's text. A browser drops the first line break, which mustn't be the text's own.
pub(super) fn typed(text: &str) -> Markup {
    html! { "\n" (text) }
}

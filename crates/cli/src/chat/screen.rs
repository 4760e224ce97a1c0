//! The chat's look. Replies and what a command was asked for go to standard output, and the rest to standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::{AnsiColor, Style};
use knowhow::{Preview, PreviewFormat};
use unicode_width::UnicodeWidthChar;

use super::wrap::wrapped;
use crate::terminal::{self, BOLD, printable};

pub(super) const PLAIN: Style = Style::new();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const ACCENT: Style = AnsiColor::Cyan.on_default();
pub(super) const GOOD: Style = AnsiColor::Green.on_default();
pub(super) const BAD: Style = AnsiColor::Red.on_default();
pub(super) const ASKING: Style = AnsiColor::Yellow.on_default();

/// Longer lines are hard to read.
const WIDEST: usize = 110;

pub(super) fn width() -> usize {
    terminal_size::terminal_size().map_or(80, |(columns, _)| usize::from(columns.0)).clamp(20, WIDEST)
}

pub(super) fn is_styled() -> bool {
    AutoStream::choice(&io::stdout()) != ColorChoice::Never
}

/// `styled` has no escape sequence but our own styles.
pub(super) fn print(styled: &str) -> io::Result<()> {
    let mut out = anstream::stdout().lock();
    out.write_all(styled.as_bytes())?;
    out.flush()
}

pub(super) fn status(styled: &str) {
    let _ = anstream::stderr().write_all(styled.as_bytes());
}

pub(super) fn gap() {
    status("\n");
}

pub(super) fn aside(text: impl Display) {
    status(&wrapped(&text.to_string(), DIM, "", width()));
}

pub(super) fn title(name: impl Display, more: impl Display) {
    let (name, more) = (name.to_string(), more.to_string());
    status(&format!("{BOLD}{}{BOLD:#}  {}\n", printable(&name), printable(&more)));
}

/// One line for something that the agent did.
pub(super) fn step(style: Style, what: &str, detail: &str) {
    let what = clipped(what, width() - 2);
    let detail = clipped(detail, (width() - 3).saturating_sub(super::wrap::width_of(&what)));
    let detail = if detail.is_empty() { detail } else { format!(" {DIM}{detail}{DIM:#}") };
    status(&format!("{style}●{style:#} {what}{detail}\n"));
}

pub(super) fn error(error: &anyhow::Error) {
    terminal::error(fitted(&clipped(&format!("{error:#}"), usize::MAX), "error: ".len()));
}

/// `text` wrapped to follow a label, if a person is reading.
pub(super) fn fitted(text: &str, label: usize) -> String {
    let width = if io::stderr().is_terminal() { width() } else { usize::MAX };
    wrapped(text, PLAIN, &" ".repeat(label), width).trim().to_owned()
}

/// All of it, behind a bar, so that no line of it can pass for ours.
pub(super) fn preview(preview: &Preview) {
    let (bar, width) = (format!("{ASKING}│{ASKING:#} "), width());
    let mut shown = wrapped(&preview.title, BOLD, &bar, width) + &bar + "\n";
    for line in preview.text.lines() {
        let style = if preview.format == PreviewFormat::Diff { terminal::diff_style(line) } else { PLAIN };
        let mut wrap = super::wrap::Wrap::new(width);
        // A continuation mustn't look like a line of the diff.
        wrap.start_line(&bar, &format!("{ASKING}┆{ASKING:#}   "));
        wrap.push(style, &printable(line));
        wrap.end_line();
        shown.push_str(&wrap.out);
    }
    status(&shown);
}

/// `text` on one line of at most `columns`, and safe to print.
pub(super) fn clipped(text: &str, columns: usize) -> String {
    let words = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let (mut line, mut used, mut fits) = (String::new(), 0, 0);
    for c in words {
        used += c.width().unwrap_or(1);
        if used > columns {
            line.truncate(fits);
            line.extend((columns > 0).then_some('…'));
            break;
        }
        line.push(c);
        if used < columns {
            fits = line.len();
        }
    }
    printable(&line).into_owned()
}

/// `12,345`.
pub(super) fn number(value: impl Display) -> String {
    let mut digits = value.to_string();
    for at in (1..digits.len().saturating_sub(2)).rev().step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

/// `1,200 tokens in (1,024 cached) · 56 out · $0.0012`, or nothing if the model reported nothing.
pub(super) fn usage(usage: &knowhow::model::Usage) -> Option<String> {
    let cached = if usage.cached > 0 { format!(" ({} cached)", number(usage.cached)) } else { String::new() };
    let cost =
        usage.cost_usd.filter(|cost| *cost > 0.0).map(|cost| format!(" · ${cost:.4}")).unwrap_or_default();
    (usage.input > 0)
        .then(|| format!("{} tokens in{cached} · {} out{cost}", number(usage.input), number(usage.output)))
}

//! Output. Text from skills and models never reaches a terminal as an escape sequence.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anstream::AutoStream;
use clap::builder::styling::{AnsiColor, Style};

pub(crate) const BOLD: Style = Style::new().bold();

/// `text` with a visible mark for each control character but newline and tab.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    if text.contains(is_unsafe) {
        text.replace('\r', "").replace(is_unsafe, "\u{fffd}").into()
    } else {
        text.into()
    }
}

/// Writes content to standard output: exactly for a pipe, and made printable for a terminal.
pub(crate) fn content(bytes: &[u8]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    if out.is_terminal() {
        out.write_all(printable(&String::from_utf8_lossy(bytes)).as_bytes())?;
    } else {
        out.write_all(bytes)?;
    }
    out.flush()
}

/// Writes lines that have our own styles in one go: line by line, a long list takes longer to print than to make.
pub(crate) fn styled(lines: &str) -> io::Result<()> {
    let mut plain_or_styled = AutoStream::new(Vec::new(), AutoStream::choice(&io::stdout()));
    plain_or_styled.write_all(lines.as_bytes())?;
    io::stdout().write_all(&plain_or_styled.into_inner())
}

pub(crate) fn json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    Ok(content((serde_json::to_string_pretty(value)? + "\n").as_bytes())?)
}

pub(crate) fn diff(out: &mut dyn Write, diff: &str) -> io::Result<()> {
    for line in printable(diff).lines() {
        let style = diff_style(line);
        writeln!(out, "{style}{line}{style:#}")?;
    }
    Ok(())
}

pub(crate) fn diff_style(line: &str) -> Style {
    match line.as_bytes().first() {
        Some(b'+') => AnsiColor::Green.on_default(),
        Some(b'-') => AnsiColor::Red.on_default(),
        _ => Style::new(),
    }
}

pub(crate) fn error(message: impl Display) {
    remark("error", AnsiColor::Red.on_default().bold(), message);
}

pub(crate) fn warning(message: impl Display) {
    remark("warning", AnsiColor::Yellow.on_default().bold(), message);
}

pub(crate) fn note(message: impl Display) {
    remark("note", BOLD, message);
}

static REMARKS_ARE_LOGGED: AtomicBool = AtomicBool::new(false);

/// From now on, errors, warnings and notes are lines of the log, in its format.
pub(crate) fn log_remarks() {
    REMARKS_ARE_LOGGED.store(true, Ordering::Relaxed);
}

fn remark(label: &str, style: Style, message: impl Display) {
    if REMARKS_ARE_LOGGED.load(Ordering::Relaxed) {
        return match label {
            "error" => tracing::error!("{message}"),
            "warning" => tracing::warn!("{message}"),
            _ => tracing::info!("{message}"),
        };
    }
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", printable(&message.to_string()));
}

/// `1 skill`, `2 skills`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

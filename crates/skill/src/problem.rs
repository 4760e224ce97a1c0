use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How much a [`Problem`] matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth knowing; nothing is wrong.
    Note,
    /// The skill loads, but something was repaired or left out.
    Warning,
    /// The skill doesn't load, or fails a strict check.
    Error,
}

/// Something that was forgiven, left out or refused while reading a skill.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub severity: Severity,
    /// A stable name for this kind of problem, such as `empty-body`.
    pub code: String,
    pub message: String,
    /// The line of `SKILL.md`, counted from 1.
    pub line: Option<usize>,
    #[serde(skip)]
    pub(crate) breaks_spec: bool,
}

impl Problem {
    pub(crate) fn new(severity: Severity, code: &'static str, message: impl fmt::Display) -> Self {
        Self { severity, code: code.into(), message: message.to_string(), line: None, breaks_spec: false }
    }

    pub fn error(code: &'static str, message: impl fmt::Display) -> Self {
        Self::new(Severity::Error, code, message)
    }

    pub fn warning(code: &'static str, message: impl fmt::Display) -> Self {
        Self::new(Severity::Warning, code, message)
    }

    /// The skill isn't used, as `winner` has its name.
    pub fn shadowed(name: &str, winner: impl fmt::Display) -> Self {
        Self::warning("shadowed", format!("Shadowed: {winner} has the name {name} too, and comes first."))
    }

    /// A warning about something that we accept and the open spec doesn't.
    pub(crate) fn forgiven(code: &'static str, message: impl fmt::Display) -> Self {
        Self { breaks_spec: true, ..Self::warning(code, message) }
    }

    pub(crate) fn at(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }
}

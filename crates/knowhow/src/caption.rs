//! What people are told of a tool call, in every front end.

use knowhow_catalog::{FIND_SKILLS, READ_SKILL, argument};
use knowhow_chat::one_line;
use serde_json::Value;

use crate::{SAVE_SKILL, SkillName};

const NAME_CHARS: usize = 130;

/// Where a tool call stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CallState {
    /// It has no result yet.
    Running,
    /// It gave a result.
    Done,
    /// It gave an error, or was refused.
    Failed,
    /// Its turn ended before it gave a result.
    Stopped,
}

impl CallState {
    /// That of a call which has a result.
    pub fn ended(is_error: bool) -> Self {
        if is_error { Self::Failed } else { Self::Done }
    }
}

/// A tool call in a few words.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caption {
    /// One line, such as `Read the planning skill`.
    pub text: String,
    /// The name of the skill that it is about.
    pub skill: Option<String>,
    /// Whether the words say it all. If not, the arguments and the result are worth showing too.
    pub is_complete: bool,
}

impl Caption {
    /// The caption of a call of `tool`.
    pub fn of(tool: &str, arguments: &Value, state: CallState) -> Self {
        let text = |key| one_line(&argument(arguments, key), NAME_CHARS);
        let (mut name, file) = (text("name"), text("file"));
        let ([running, done, base], object) = match tool {
            READ_SKILL if file.is_empty() => (["Reading", "Read", "read"], format!("the {name} skill")),
            READ_SKILL => (["Reading", "Read", "read"], format!("{file} of the {name} skill")),
            SAVE_SKILL => {
                name = SkillName::derive(&name).to_string();
                (["Saving", "Saved", "save"], format!("the {name} skill"))
            }
            FIND_SKILLS => {
                (["Searching", "Searched", "search"], format!("the skills for “{}”", text("query")))
            }
            _ => (["Running", "Used", "use"], one_line(tool, 64)),
        };
        let text = match state {
            CallState::Running => format!("{running} {object}"),
            CallState::Done => format!("{done} {object}"),
            CallState::Failed => format!("Couldn't {base} {object}"),
            CallState::Stopped => format!("Stopped {} {object}", running.to_lowercase()),
        };
        let skill = matches!(tool, READ_SKILL | SAVE_SKILL).then_some(name);
        Self { text, skill, is_complete: crate::OWN_TOOLS.contains(&tool) && state != CallState::Failed }
    }
}

//! What people are told of a tool call, in every front end.

use knowhow_catalog::{FIND_SKILLS, READ_SKILL, argument};
use knowhow_chat::one_line;
use knowhow_workspace::{BASH, CREATE_FILE, VIEW_FILE};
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
            BASH if arguments["command"].is_string() => (["Running", "Ran", "run"], text("command")),
            CREATE_FILE if arguments["path"].is_string() => (["Writing", "Wrote", "write"], text("path")),
            VIEW_FILE if arguments["path"].is_string() => (["Viewing", "Viewed", "view"], text("path")),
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

/// A call of `bash`, which is shown as a command with its output.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommandRun<'a> {
    /// All of it.
    pub command: &'a str,
    /// What it printed, as the model was given it.
    pub output: &'a str,
    /// How it ended, such as `Exit code 0` or the limit that stopped it. One that never ran or hasn't ended has none.
    pub ending: Option<&'a str>,
    /// Whether it ended in any other way than with exit code 0.
    pub has_failed: bool,
    /// The state for its [`Caption`]: a command that failed has still run.
    pub state: CallState,
}

impl<'a> CommandRun<'a> {
    /// `None` for a call of any other tool. `result` is empty until there is one.
    pub fn of(tool: &str, arguments: &'a Value, result: &'a str, state: CallState) -> Option<Self> {
        let command = arguments["command"].as_str().filter(|_| tool == BASH)?;
        let result = result.trim_end();
        let (before, last) = result.rsplit_once('\n').unwrap_or(("", result));
        let ending = last.strip_prefix('[').and_then(|last| last.strip_suffix(']'));
        if ending.is_some_and(|ending| ending.starts_with("Exit code ") || ending.starts_with("Stopped: ")) {
            return Some(Self {
                command,
                output: before.trim_end(),
                ending,
                has_failed: true,
                state: CallState::Done,
            });
        }
        let ending = (state == CallState::Done).then_some("Exit code 0");
        Some(Self { command, output: result, ending, has_failed: state == CallState::Failed, state })
    }
}

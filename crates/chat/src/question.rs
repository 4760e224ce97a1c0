//! What a user is shown before they approve a tool call.

use std::fmt::Write;

use knowhow_model::ToolCall;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A call that waits for the user's answer.
#[derive(Debug, Clone)]
pub struct Question {
    pub call: ToolCall,
    pub preview: Preview,
}

/// What a call will do if it is approved.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Preview {
    /// One line, such as `Change the skill weekly-report`.
    pub title: String,
    /// To be shown whole, as plain text. A character that can't be seen is written out, as `<U+202E>`.
    pub text: String,
    pub format: PreviewFormat,
}

/// What a preview's text is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PreviewFormat {
    /// The call's arguments, as JSON.
    Arguments,
    /// A text that will be written.
    Text,
    /// A unified diff.
    Diff,
}

impl Question {
    /// All of it as one text, for a client that has room for nothing else.
    pub fn description(&self) -> String {
        let Preview { title, text, format } = &self.preview;
        match format {
            _ if text.is_empty() => title.clone(),
            PreviewFormat::Arguments => {
                format!("{title} with {}", visible(&self.call.shown_arguments().to_string()))
            }
            PreviewFormat::Text | PreviewFormat::Diff => format!("{title}:\n\n{text}"),
        }
    }

    /// What remains is the tool's name, or the preview that the tool wrote for its user.
    pub(crate) fn without_arguments(mut self) -> Self {
        self.call.arguments = "{}".into();
        if self.preview.format == PreviewFormat::Arguments {
            self.preview.text.clear();
        }
        self
    }
}

impl Preview {
    pub fn new(title: &str, text: &str, format: PreviewFormat) -> Self {
        Self { title: visible(title), text: visible(text), format }
    }

    /// As parsed, so that the user approves exactly what the tool will get.
    pub(crate) fn of_arguments(call: &ToolCall) -> Self {
        let arguments = format!("{:#}", call.shown_arguments());
        Self::new(&format!("Run {}", call.name), &arguments, PreviewFormat::Arguments)
    }
}

/// A model reads what a person can't see: controls, reordering marks, and the tags that mirror ASCII.
fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let is_hidden = match c {
            '\n' | '\t' => false,
            '\u{ad}'
            | '\u{61c}'
            | '\u{180e}'
            | '\u{200b}'
            | '\u{200e}'..='\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}'
            | '\u{fe00}'..='\u{fe0d}'
            | '\u{feff}'
            | '\u{e0000}'..='\u{e0fff}' => true,
            _ => c.is_control(),
        };
        if is_hidden {
            let _ = write!(shown, "<U+{:04X}>", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown
}

use knowhow_model::{File, Part, ToolCall, Usage};
use uuid::Uuid;

use crate::{ChatError, Citation, Question};

/// Something that happened in a turn.
#[derive(Debug, Clone)]
pub enum Event {
    /// More of the reply.
    Text(String),
    /// More of the model's thinking.
    Reasoning(String),
    /// The turn waits for [`Turn::confirm`](crate::Turn::confirm) before it runs this call.
    Confirm(Question),
    ToolCall(ToolCall),
    Progress(Progress),
    ToolResult(ToolResult),
    /// The files that go with the reply, without their bytes. They come just before the end, however the turn ends.
    Delivered(Vec<File>),
    /// The last event. Everything is stored by now, and the conversation is free.
    Ended(Outcome),
}

/// More of what a running tool call has to show.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Progress {
    pub call_id: String,
    pub name: String,
    pub text: String,
}

/// What a tool call gave the model.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct ToolResult {
    pub call_id: String,
    pub name: String,
    pub text: String,
    /// What follows the text. The bytes of images and files aren't loaded.
    pub parts: Vec<Part>,
    /// What the text was looked up in.
    pub sources: Vec<Citation>,
    pub is_error: bool,
}

/// How a turn ended. The user's message stays stored in every case, and so does the text of an unfinished reply.
#[derive(Debug, Clone)]
pub enum Outcome {
    Answered(Answer),
    Cancelled,
    Failed(ChatError),
}

/// A turn's reply.
#[derive(Debug, Clone, PartialEq)]
pub struct Answer {
    pub conversation_id: Uuid,
    pub turn_id: Uuid,
    /// The id of its last message.
    pub message_id: Uuid,
    /// What the agent said before each tool step, and at the end.
    pub parts: Vec<String>,
    /// What its tools delivered, without the bytes.
    pub files: Vec<File>,
    /// Summed over the turn's model calls.
    pub usage: Usage,
}

impl Answer {
    /// The parts as one text.
    pub fn text(&self) -> String {
        self.parts.join("\n\n")
    }
}

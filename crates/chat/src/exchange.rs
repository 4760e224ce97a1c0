//! Stored turns, as a chat window shows them.

use knowhow_model::{File, Part, ToolCall};
use knowhow_store::{MessageRow, Role, SourceId, StoreError};
use uuid::Uuid;

use crate::ToolResult;
use crate::stored::Detail;

/// A user's message, and all that the agent said and did about it.
#[derive(Debug, Clone, PartialEq)]
pub struct Exchange {
    /// The turn's id.
    pub id: Uuid,
    /// That of its first message in the conversation, counted from 1.
    pub position: usize,
    pub agent: String,
    /// As it was typed.
    pub message: String,
    /// What came with it. The bytes of images and files aren't loaded.
    pub parts: Vec<Part>,
    pub steps: Vec<Step>,
    /// What was delivered with the reply, without the bytes.
    pub files: Vec<File>,
}

/// A part of a reply.
#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    Said(String),
    Called {
        call: ToolCall,
        /// A turn that was cut short has none.
        result: Option<ToolResult>,
        /// What the result is a copy of, such as a skill's id.
        source: Option<SourceId>,
    },
}

impl Exchange {
    /// Groups whole turns' rows, oldest first.
    pub fn of_rows(rows: Vec<MessageRow>) -> Result<Vec<Self>, StoreError> {
        let mut exchanges = Vec::new();
        for row in rows {
            let detail = Detail::of(&row)?;
            if row.role == Role::User {
                let MessageRow { turn_id: id, position, agent, text: message, .. } = row;
                exchanges.push(Self {
                    id,
                    position,
                    agent,
                    message,
                    parts: detail.parts,
                    steps: Vec::new(),
                    files: Vec::new(),
                });
            } else if let Some(exchange) = exchanges.last_mut() {
                exchange.add(row, detail);
            }
        }
        Ok(exchanges)
    }

    fn add(&mut self, row: MessageRow, Detail { calls, call_id, is_error, parts, sources, .. }: Detail) {
        if row.role == Role::Assistant {
            self.files.extend(parts.iter().filter_map(Part::as_file));
            self.steps.extend((!row.text.is_empty()).then_some(Step::Said(row.text)));
            self.steps.extend(calls.into_iter().map(|call| Step::Called {
                call,
                result: None,
                source: None,
            }));
            return;
        }
        let asked = |step: &&mut Step| matches!(step, Step::Called { call, .. } if call.id == call_id);
        if let Some(Step::Called { call, result, source }) = self.steps.iter_mut().rfind(asked) {
            *result = Some(ToolResult {
                call_id,
                name: call.name.clone(),
                text: row.text,
                parts,
                sources,
                is_error,
            });
            *source = row.source;
        }
    }
}

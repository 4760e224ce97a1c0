//! Conversations, the prompt and the turn loop. Nothing here knows of skills.
//!
//! There are two ways to extend a turn. A [`Context`] adds text to the prompt, and a [`Tool`] is
//! something that the agent can call:
//!
//! ```
//! use knowhow_chat::FnTool;
//! use serde_json::json;
//!
//! let whoami = FnTool::new("whoami", "Names the user.", json!({"type": "object"}), |_arguments, turn| async move {
//!     Ok(turn.user.name.clone())
//! })
//! .read_only();
//! ```

mod attachments;
mod compaction;
mod completion;
mod context;
mod conversation;
mod error;
mod event;
mod exchange;
mod file_names;
mod files;
mod follow;
mod history;
mod images;
mod intake;
mod live;
mod loop_guard;
mod output;
mod prompt;
mod question;
mod record;
mod relay;
mod run;
mod seats;
mod showing;
mod spec;
mod stored;
mod telemetry;
mod text;
mod tokens;
mod tool;
mod tool_calls;
mod turns;

pub use attachments::files_of;
pub use bytes::Bytes;
pub use completion::Given;
pub use context::{Addition, Citation, Context, Named, Role, SystemRecord, TurnInfo};
pub use error::ChatError;
pub use event::{Answer, Event, Outcome, Progress, ToolResult};
pub use exchange::{Exchange, Step};
pub use file_names::{numbered_names, safe_name};
pub use files::Files;
pub use follow::Turn;
pub use intake::upload;
pub use knowhow_store::{WorkspaceChange, WorkspaceFile};
pub use output::Output;
pub use question::{Preview, PreviewFormat, Question};
pub use record::{PrefixChange, Records, Section, SentPrompt, TurnFacts, TurnRecord, TurnStatus};
pub use seats::{Seat, Seats};
pub use spec::TurnSpec;
pub use telemetry::SPANS;
pub use text::{fenced, one_line};
pub use tool::{FnTool, Proposal, Tool, ToolError};
pub use turns::{Chat, Timing};

/// The longest message that a user may send, and the longest result that a tool may give.
pub const MESSAGE_BYTES: usize = 1 << 20;
/// The largest file that a user may attach, or a tool may store.
pub const FILE_BYTES: usize = 100 << 20;
/// How often a model may call tools in one turn, before it has to answer without them.
const TOOL_STEPS: usize = 50;
/// How many of the calls in one of its messages are run.
const STEP_CALLS: usize = 32;
/// Stands for a tool's result that quoted something which has been purged.
pub const PURGED: &str = "[This text came from a skill that has been purged.]";

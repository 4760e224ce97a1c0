//! Gives AI agents skills: know-how that an agent reads only when a task calls for it.
//!
//! Build an app with [`Knowhow::builder`], and do everything else as a [`Caller`]:
//!
//! ```
//! use knowhow::model::ScriptedModel;
//! use knowhow::{Input, Knowhow, SessionOptions, SkillDraft};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let model = ScriptedModel::new().say("Ahoy!");
//! let app = Knowhow::builder()
//!     .model(model.clone())
//!     .skill(SkillDraft::new("greet", "Greets a visitor.", "Open with Ahoy."))
//!     .build()
//!     .await?;
//!
//! let me = app.owner();
//! let session = me.open_session(SessionOptions::default()).await?;
//! let answer = me.ask(session.conversation_id, Input::new("Hello").skill("greet")).await?;
//!
//! assert_eq!(answer.text(), "Ahoy!");
//! assert!(model.requests()[0].system.contains("Open with Ahoy."));
//! # Ok(()) }
//! ```

#![deny(missing_docs)]

mod access;
mod agent;
mod app;
mod builder;
mod caption;
mod connect;
mod conversations;
mod defaults;
mod documents;
mod error;
mod files;
mod grants;
mod inventory;
mod operations;
mod page;
mod plan;
mod records;
mod replicas;
mod sessions;
mod skills;
mod spaces;
mod tokens;
mod turns;
mod upkeep;
mod users;
mod workspaces;

pub use access::{Caller, Permission, Right};
pub use agent::{Agent, AgentInfo};
pub use app::Knowhow;
pub use async_trait::async_trait;
pub use builder::{Builder, OWN_TOOLS, StartError};
pub use caption::{CallState, Caption, CommandRun};
pub use connect::*;
pub use conversations::{ChatMessage, Conversation, ConversationQuery, Speaker, Transcript};
pub use defaults::planning;
pub use error::{Code, Error, Result};
pub use files::{Attachment, FileStream, check_file_size};
pub use grants::{AllowedDomain, NewSecret, Secret};
pub use inventory::Inventory;
pub use knowhow_catalog::{
    Action, DirSkillResolver, Entry, FIND_SKILLS, ImportItem, ImportOptions, ImportOutcome, ImportReport,
    ListForm, Listed, NewFile, NewSkill, OnConflict, Origin, READ_SKILL, SkillId, SkillList, SkillPatch,
    SkillResolver, Snapshot, Source, Unused,
};
pub use knowhow_chat::{
    Addition, Answer, Citation, Context, Event, Exchange, FILE_BYTES, Files, FnTool, Named, Outcome, Output,
    PrefixChange, Preview, PreviewFormat, Progress, Proposal, Question, Role, SPANS, Seat, Section,
    SentPrompt, Step, SystemRecord, Timing, Tool, ToolError, ToolResult, Turn, TurnInfo, TurnRecord,
    TurnStatus, WorkspaceChange, WorkspaceFile, numbered_names, safe_name,
};
pub use knowhow_model as model;
pub use knowhow_sandbox as sandbox;
pub use knowhow_search::{EmbedError, Embedder, RemoteEmbedder};
pub use knowhow_skill::{self as format, SkillDraft, SkillName};
pub use knowhow_store::{BackupError, Database, PostgresUrl, backup, restore};
pub use knowhow_workspace::Settings as WorkspaceSettings;
pub use operations::Limits;
pub use page::{Page, PageRequest};
pub use replicas::{Comparison, Replica};
pub use sessions::{Session, SessionOptions};
pub use skills::{
    Created, DayUse, Diff, Explanation, Importer, Likeness, ListState, LookAlike, Ranking, Reason, Restore,
    Revision, SAVE_SKILL, SearchHit, SearchRequest, SearchResults, SearchStatus, SkillDetail, SkillQuery,
    SkillStats, SkillSummary, Trace, TracedSkill, Trial, TrialRequest, UnusedSkill,
};
pub use spaces::{Member, Space, SpacePatch};
pub use tokens::{IssuedToken, NewGuestToken, NewToken, Token, random_token};
pub use turns::{Input, answer_of};
pub use users::{Me, User};
pub use uuid::Uuid;
pub use workspaces::SandboxStatus;

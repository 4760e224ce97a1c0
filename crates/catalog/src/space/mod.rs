//! A space's own skills. They change only through the actions here, each in one transaction.

mod actions;
mod content;
mod diff;
mod import;
mod input;

use std::sync::Arc;

use knowhow_skill::{ArchiveError, InvalidSkill};
use knowhow_store::{Conflict, StoreError};

pub use actions::{Action, Editor};
pub(crate) use content::Stored;
pub use diff::diff;
pub use import::{ImportItem, ImportOptions, ImportOutcome, ImportReport, OnConflict, Origin};
pub use input::{NewFile, NewSkill, SkillPatch};

/// Why an action changed nothing. Each message says what to do instead.
#[derive(Debug, Clone, thiserror::Error)]
pub enum ActionError {
    #[error(transparent)]
    Invalid(#[from] InvalidSkill),
    #[error("{0}")]
    Input(String),
    #[error("Skill \"{0}\": The app has a skill with this name. Choose another.")]
    AppHasName(String),
    #[error("Skill \"{0}\": This space has a skill with this name. Choose another, or edit that one.")]
    SpaceHasName(String),
    #[error("Someone has changed this since you read it. Read it again, and then repeat your change.")]
    Stale,
    #[error("The skill has been deleted.")]
    Gone,
    #[error("This space is archived. Restore it first.")]
    Archived,
    #[error("A space holds at most 100,000 skills. Delete some, or use another space.")]
    Full,
    #[error(transparent)]
    Archive(Arc<ArchiveError>),
    #[error(transparent)]
    Store(StoreError),
}

impl From<StoreError> for ActionError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Conflict(Conflict::Stale | Conflict::NameTaken) => Self::Stale,
            StoreError::Conflict(Conflict::SpaceArchived) => Self::Archived,
            StoreError::Conflict(Conflict::SpaceFull) => Self::Full,
            other => Self::Store(other),
        }
    }
}

impl From<ArchiveError> for ActionError {
    fn from(error: ArchiveError) -> Self {
        Self::Archive(Arc::new(error))
    }
}

/// Runs work that may take long, such as hashing or unpacking, off the threads that serve turns.
pub async fn unblocked<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

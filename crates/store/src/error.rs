/// Why the database did nothing.
#[derive(Debug, Clone, thiserror::Error)]
pub enum StoreError {
    #[error("The database {place} can't be opened: {cause}")]
    Open { place: String, cause: String },
    #[error(
        "The database has schema version {found}, and this Knowhow knows {known}. Upgrade Knowhow; nothing was changed."
    )]
    TooNew { found: usize, known: usize },
    #[error("The write lost a race: {0:?}.")]
    Conflict(Conflict),
    /// Worth trying again.
    #[error("The database is unavailable, and nothing was changed: {0}")]
    Unavailable(String),
    #[error("The database failed: {0}")]
    Database(String),
}

/// The condition that a write depended on, and that no longer held.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Conflict {
    /// Another turn holds the conversation.
    TurnInProgress,
    /// The turn's lease ran out and went to another.
    LeaseLost,
    /// Another process changed the same thing first.
    Stale,
    /// A name that must be unique is in use.
    NameTaken,
    /// A skill that the write quotes has been purged.
    Purged,
    /// The turn's prefix isn't stored.
    NoPrefix,
    SpaceArchived,
    SpaceFull,
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error().map(|error| error.extended_code.get()) {
            Some(rusqlite::ffi::SQLITE_CONSTRAINT_UNIQUE) => Self::Conflict(Conflict::NameTaken),
            Some(rusqlite::ffi::SQLITE_BUSY) => Self::Unavailable("another process keeps it locked".into()),
            _ => Self::Database(error.to_string()),
        }
    }
}

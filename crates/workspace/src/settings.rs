//! What the operator decides for all workspaces.

use std::path::PathBuf;
use std::time::Duration;

use knowhow_sandbox::Limits;

/// Where the copies of workspaces are kept, and how much each may use.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Settings {
    /// It gets a folder for each conversation that has run a command lately. It is made when it is first needed.
    pub folder: PathBuf,
    /// The limits of each command.
    pub limits: Limits,
    /// How many bytes of `/mnt/data` are saved in the database, besides the user's attachments. The default is 500 MiB.
    pub saved_bytes: u64,
    /// How long a copy stays on disk after its last turn. The default is one hour.
    pub idle: Duration,
}

impl Settings {
    /// The default settings, with the copies in `folder`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            limits: Limits::default(),
            saved_bytes: 500 << 20,
            idle: Duration::from_hours(1),
        }
    }
}

//! Gives each conversation a workspace, and its agent the tools that run commands there in a sandbox.
//!
//! The database has the workspace's files. A folder on this machine has a copy of them, which a turn makes at its
//! first command and saves at its end. So a turn with no command touches no disk, and any replica can take the next.

mod capture;
mod conventions;
mod copy;
mod folder;
mod mask;
mod past;
mod save;
mod settings;
mod skills;
mod survey;
mod sweep;
mod tools;
mod view;
mod workspace;

use std::sync::Arc;

use knowhow_catalog::Snapshot;
use knowhow_chat::Addition;
use knowhow_model::Profile;
use knowhow_sandbox::{DATA, Sandbox};
use knowhow_store::Store;
pub use settings::Settings;

/// The name of the tool that runs commands.
pub const BASH: &str = "bash";
/// The name of the tool that writes a text file.
pub const CREATE_FILE: &str = "create_file";
/// The name of the tool that shows the model an image or a PDF.
pub const VIEW_FILE: &str = "view_file";
const TOOLS: [&str; 3] = [BASH, CREATE_FILE, VIEW_FILE];
/// The folder in `/mnt/data` whose files are delivered.
const OUTPUTS: &str = "outputs";

/// The workspaces of all conversations.
pub struct Workspaces {
    store: Store,
    settings: Settings,
}

impl Workspaces {
    /// It touches no disk.
    pub fn new(store: Store, settings: Settings) -> Arc<Self> {
        Arc::new(Self { store, settings })
    }

    /// The tools for one turn. `sandbox` has passed its check.
    pub fn for_turn(
        self: &Arc<Self>,
        sandbox: Arc<dyn Sandbox>,
        skills: Snapshot,
        model: &Profile,
    ) -> Addition {
        Addition {
            tools: tools::for_turn(Arc::clone(self), sandbox, skills, model.takes_images),
            attachments_folder: Some(DATA.to_owned()),
            ..Addition::default()
        }
    }
}

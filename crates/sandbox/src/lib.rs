//! Runs shell commands that nobody has reviewed, behind walls and within limits.
//!
//! [`Sandbox`] is the interface, and [`Bubblewrap`] is the default implementation.
//!
//! ```no_run
//! use knowhow_sandbox::{Bubblewrap, Command, Output, Sandbox, Settings};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let sandbox = Bubblewrap::new(Settings::new("/var/lib/app/sandbox"));
//! sandbox.check().await?;
//!
//! let command = Command::new("ls | wc -l", "/var/lib/app/42/data", "/var/lib/app/42/skills", "/var/lib/app/42/home");
//! let mut printed = Vec::new();
//! let mut collect = |output: Output<'_>| {
//!     if let Output::Printed(bytes) = output {
//!         printed.extend_from_slice(bytes);
//!     }
//! };
//! let outcome = sandbox.run(command, &mut collect).await?;
//! assert_eq!((outcome.exit_code, outcome.limit), (0, None));
//! # Ok(())
//! # }
//! ```

#![deny(missing_docs)]

#[cfg_attr(not(all(target_os = "linux", target_pointer_width = "64")), path = "unsupported.rs")]
mod bubblewrap;
mod command;
mod domain;
mod settings;

use std::io;

use async_trait::async_trait;

pub use crate::bubblewrap::Bubblewrap;
pub use crate::command::{Command, DATA, HOME, Limit, Limits, Outcome, Output, SKILLS};
pub use crate::domain::{Domain, InvalidDomain};
pub use crate::settings::{COMMON_PACKAGES, Settings};

/// A place where commands run without reaching the server or each other. Implement it with `#[async_trait]`.
#[async_trait]
pub trait Sandbox: Send + Sync + 'static {
    /// Finds out whether commands can run here, by running one. It downloads nothing.
    async fn check(&self) -> Result<(), Unavailable>;

    /// Installs the common Python packages, unless they are there already. `on_progress` gets a line of text for
    /// each step. Calling it is optional, as [`run`](Self::run) does the same when a command first starts Python.
    async fn prepare(&self, on_progress: &mut (dyn for<'a> FnMut(&'a str) + Send)) -> Result<(), Error>;

    /// Whether a command can start Python without waiting for [`prepare`](Self::prepare).
    async fn is_prepared(&self) -> bool {
        true
    }

    /// Runs a command to its end, and passes its output to `on_output` as it comes.
    ///
    /// When this returns, none of the command's processes is left, not even those in the background. Dropping the
    /// future kills them all, and so does the death of this process. A command that fails or hits a limit is an
    /// [`Outcome`], not an error.
    async fn run(
        &self,
        command: Command,
        on_output: &mut (dyn for<'a> FnMut(Output<'a>) + Send),
    ) -> Result<Outcome, Error>;
}

/// Why commands can't run on this machine.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason} {fix}")]
pub struct Unavailable {
    /// What is wrong, in whole sentences.
    pub reason: String,
    /// What the operator should do about it, in whole sentences, with commands in backticks.
    pub fix: String,
}

/// Why a command didn't start, or the common packages weren't installed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The sandbox doesn't work on this machine.
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    /// The command can't be passed to a shell, for example because it has a NUL character.
    #[error("the command can't run: {0}")]
    InvalidCommand(String),
    /// The common packages weren't installed. The text has the end of the installer's output.
    #[error("the common Python packages couldn't be installed: {0}")]
    Prepare(String),
    /// The server couldn't create a folder, a socket or a process.
    #[error("the sandbox couldn't start: {0}")]
    Io(#[from] io::Error),
}

//! The default sandbox: a new set of Linux namespaces for each command, made by the `bwrap` program.

mod diagnose;
mod disk;
#[cfg(test)]
#[expect(dead_code, reason = "it is a module only so that rustfmt and clippy see it")]
#[path = "inside/launcher.rs"]
mod launcher;
mod network;
mod packages;
mod process;
mod programs;
mod root;
mod run;
mod seccomp;
mod watchdog;

use std::io;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;

use self::network::Network;
use self::packages::Packages;
use self::process::Spawner;
use self::programs::Programs;
use self::root::Root;
use self::run::Role;
use crate::{Command, Error, Outcome, Output, Sandbox, Settings, Unavailable};

/// The default sandbox, built on bubblewrap's `bwrap` program. It needs Linux 5.3 and Python 3.10, or later ones.
///
/// It keeps nothing for a conversation between commands: no process, no memory and no open file. So that
/// no command inherits one, it marks all of this process's open files as close-on-exec, as Rust does for its own.
pub struct Bubblewrap {
    settings: Arc<Settings>,
    engine: OnceCell<Engine>,
}

/// What all commands share. It is set up at the first use.
struct Engine {
    programs: Programs,
    root: Root,
    packages: Packages,
    network: Arc<Network>,
    spawner: Spawner,
}

impl Bubblewrap {
    /// Makes the sandbox. Nothing is read or started until its first use.
    pub fn new(settings: Settings) -> Self {
        Self { settings: Arc::new(settings), engine: OnceCell::new() }
    }

    async fn engine(&self) -> Result<&Engine, Unavailable> {
        let settings = self.settings.clone();
        self.engine.get_or_try_init(|| blocking(move || Engine::new(&settings))).await
    }
}

impl Engine {
    fn new(settings: &Settings) -> Result<Self, Unavailable> {
        let programs = Programs::find(settings)?;
        let filter = seccomp::filter()?;
        let set_up = || {
            let cache = &create_folder(&settings.cache)?;
            let network = Arc::new(Network::new(settings, cache));
            let packages = Packages::new(cache, &programs.python, &settings.packages)?;
            let root = Root::open(settings, &programs, packages.stamp(), network.certificates(), &filter)?;
            Ok(Self { programs, root, packages, network, spawner: Spawner::new()? })
        };
        set_up().map_err(|error| diagnose::cache(&settings.cache, &error))
    }
}

#[async_trait]
impl Sandbox for Bubblewrap {
    async fn check(&self) -> Result<(), Unavailable> {
        let engine = self.engine().await?;
        let trial = async {
            let (command, _folders) =
                engine.root.scratch_command("test -x /opt/knowhow/python".to_owned())?;
            engine.run(command, Role::Conversation, &mut |_| ()).await
        };
        match trial.await {
            Ok(Outcome { exit_code: 0, limit: None }) => Ok(()),
            Ok(outcome) => Err(diagnose::trial(outcome)),
            Err(Error::Unavailable(unavailable)) => Err(unavailable),
            Err(error) => Err(diagnose::start(&error.to_string())),
        }
    }

    async fn prepare(&self, on_progress: &mut (dyn for<'a> FnMut(&'a str) + Send)) -> Result<(), Error> {
        self.engine().await?.prepare(on_progress).await
    }

    async fn is_prepared(&self) -> bool {
        self.engine().await.is_ok_and(|engine| engine.packages.are_ready())
    }

    async fn run(
        &self,
        command: Command,
        on_output: &mut (dyn for<'a> FnMut(Output<'a>) + Send),
    ) -> Result<Outcome, Error> {
        self.engine().await?.run(command, Role::Conversation, on_output).await
    }
}

impl std::fmt::Debug for Bubblewrap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Bubblewrap").field(&self.settings).finish()
    }
}

/// Runs `work` where it may block.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// Creates a folder that only this user can enter, unless it exists, and gives its real path.
fn create_folder(path: &Path) -> io::Result<std::path::PathBuf> {
    use std::os::unix::fs::DirBuilderExt;
    path.canonicalize().or_else(|_| {
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        path.canonicalize()
    })
}

/// A file name that differs whenever the parts do.
fn stamp<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update(part.as_ref().len().to_le_bytes());
        hash.update(part);
    }
    hex::encode(&hash.finalize()[..16])
}

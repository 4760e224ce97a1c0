//! What to run, and how it ended.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::Domain;

/// Where a command finds [`Command::data`]. It starts in this folder.
pub const DATA: &str = "/mnt/data";
/// Where a command finds [`Command::skills`].
pub const SKILLS: &str = "/skills";
/// A command's `$HOME`.
pub const HOME: &str = "/home/user";

const MIB: u64 = 1 << 20;

/// A script, and all that it may use.
///
/// The three folders belong to one conversation, and none may lie inside another. They are created if they are
/// missing. The command can leave anything in them, including links, special files and folders without permissions.
#[derive(Clone)]
#[non_exhaustive]
pub struct Command {
    /// The text that `bash` runs, or `sh` on a host without bash. Its standard input is empty.
    pub script: String,
    /// The host's folder that is writable at [`DATA`].
    pub data: PathBuf,
    /// The host's folder that is writable at [`SKILLS`].
    pub skills: PathBuf,
    /// The host's folder that keeps [`HOME`], `/tmp` and installed packages between commands. Its layout is the
    /// sandbox's own. It is only a cache, and may be deleted while no command runs.
    pub home: PathBuf,
    /// Variables to add to the sandbox's own, or to replace them. They may be secret: no command line has them.
    pub variables: BTreeMap<String, String>,
    /// What the command may reach besides the package registries.
    pub domains: Vec<Domain>,
    /// How much the command may use.
    pub limits: Limits,
}

impl Command {
    /// Like [`new`](Self::new), with the folders `data`, `skills` and `home` in `folder`.
    pub fn in_folder(script: impl Into<String>, folder: &Path) -> Self {
        Self::new(script, folder.join("data"), folder.join("skills"), folder.join("home"))
    }

    /// A command with no variables, no domains and the default limits.
    pub fn new(
        script: impl Into<String>,
        data: impl Into<PathBuf>,
        skills: impl Into<PathBuf>,
        home: impl Into<PathBuf>,
    ) -> Self {
        Self {
            script: script.into(),
            data: data.into(),
            skills: skills.into(),
            home: home.into(),
            variables: BTreeMap::new(),
            domains: Vec::new(),
            limits: Limits::default(),
        }
    }
}

impl fmt::Debug for Command {
    /// Leaves out the variables, which may be secret.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Command")
            .field("script", &self.script)
            .field("data", &self.data)
            .finish_non_exhaustive()
    }
}

/// How much one command may use. A command that passes a limit is killed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Time on the clock, not counting a wait for the common packages. The default is 5 minutes.
    pub time: Duration,
    /// Bytes of memory, for all processes together. The default is 2 GiB.
    pub memory: u64,
    /// Processes and threads at one time. The default is 512.
    pub processes: u64,
    /// Bytes in the three folders together, including what earlier commands left. The default is 2 GiB. While the
    /// folders hold more, commands can read and delete files, but not write to them.
    pub disk: u64,
    /// Bytes of output. The default is 16 MiB.
    pub output: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_mins(5),
            memory: 2048 * MIB,
            processes: 512,
            disk: 2048 * MIB,
            output: 16 * MIB,
        }
    }
}

/// A limit that was hit, with its value. It displays as a phrase, such as "the time limit of 300 s".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// [`Limits::time`]
    Time(Duration),
    /// [`Limits::memory`]
    Memory(u64),
    /// [`Limits::processes`]
    Processes(u64),
    /// [`Limits::disk`]
    Disk(u64),
    /// [`Limits::output`]
    Output(u64),
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, bytes) = match *self {
            Self::Time(time) => return write!(f, "the time limit of {} s", time.as_secs_f64()),
            Self::Processes(count) => return write!(f, "the limit of {count} processes and threads"),
            Self::Memory(bytes) => ("memory", bytes),
            Self::Disk(bytes) => ("disk", bytes),
            Self::Output(bytes) => ("output", bytes),
        };
        match bytes % MIB {
            0 => write!(f, "the {name} limit of {} MiB", bytes / MIB),
            _ => write!(f, "the {name} limit of {bytes} bytes"),
        }
    }
}

/// What a running command has to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output<'a> {
    /// The next bytes of standard output and standard error, in the order written. They may end inside a character.
    Printed(&'a [u8]),
    /// A line about the installation of the common packages, for which the command waits. It is meant for the user,
    /// and isn't part of the command's output.
    Progress(&'a str),
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// The shell's exit code, or 128 plus the number of the signal that killed it.
    pub exit_code: i32,
    /// The limit that the command hit, if any. The exit code can still be 0, if the command ended before it was killed.
    pub limit: Option<Limit>,
}

//! The Python packages that all commands share. They are installed once, by a command in a sandbox of its own.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::run::Role;
use super::{Engine, blocking, create_folder, stamp};
use crate::{Error, Limits, Output};

/// For this long after a failure, commands run without the packages and don't wait for another try.
const RETRY_AFTER: Duration = Duration::from_mins(1);

pub(super) struct Packages {
    pub folder: PathBuf,
    /// Names the Python and the list of packages.
    stamp: String,
    names: Vec<String>,
    failure: Mutex<Option<(Instant, String)>>,
}

impl Packages {
    pub(super) fn new(cache: &Path, python: &Path, names: &[String]) -> io::Result<Self> {
        let stamp = stamp(names.iter().map(String::as_bytes).chain([python.as_os_str().as_encoded_bytes()]));
        let folder = create_folder(&cache.join("python").join(&stamp))?;
        Ok(Self { folder, stamp, names: names.to_vec(), failure: Mutex::new(None) })
    }

    pub(super) fn stamp(&self) -> &str {
        &self.stamp
    }

    pub(super) fn are_ready(&self) -> bool {
        self.folder.join("ready").exists()
    }

    pub(super) fn recent_failure(&self) -> Option<Error> {
        let (when, message) = self.failure.lock().clone()?;
        (when.elapsed() < RETRY_AFTER).then_some(Error::Prepare(message))
    }
}

impl Engine {
    pub(super) async fn prepare(
        &self,
        on_progress: &mut (dyn for<'a> FnMut(&'a str) + Send),
    ) -> Result<(), Error> {
        let packages = &self.packages;
        // Commands can lock whatever they can open, so the lock lies outside the folder that they see.
        let lock = File::create(packages.folder.with_extension("lock"))?;
        let mut has_waited = false;
        while !packages.are_ready() {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) if has_waited => {
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
                Err(TryLockError::WouldBlock) => {
                    on_progress("Waiting for the common Python packages, which are being installed");
                    has_waited = true;
                }
            }
        }
        if packages.are_ready() {
            return Ok(());
        }
        if let Some(failure) = packages.recent_failure().filter(|_| has_waited) {
            return Err(failure);
        }
        on_progress("Installing the common Python packages, which happens only once");
        self.install(on_progress).await?;
        // The marker must not reach the disk before the packages do.
        let folder = packages.folder.clone();
        let mark = move || {
            rustix::fs::syncfs(File::open(&folder)?)?;
            fs::write(folder.join("ready"), "")
        };
        Ok(blocking(mark).await?)
    }

    async fn install(&self, on_progress: &mut (dyn for<'a> FnMut(&'a str) + Send)) -> Result<(), Error> {
        let quoted: Vec<_> =
            self.packages.names.iter().map(|name| format!("'{}'", name.replace('\'', r"'\''"))).collect();
        let script =
            format!("/opt/knowhow/python -I -S -u /opt/knowhow/packages.py install {}", quoted.join(" "));
        let (mut command, _folders) = self.root.scratch_command(script)?;
        command.limits =
            Limits { time: Duration::from_mins(30), memory: 4 << 30, disk: 20 << 30, ..Limits::default() };

        let (mut lines, mut unfinished) = (Vec::new(), Vec::new());
        let mut on_output = |output: Output<'_>| {
            let Output::Printed(bytes) = output else { return };
            for &byte in bytes {
                if byte == b'\n' {
                    let line = String::from_utf8_lossy(&std::mem::take(&mut unfinished)).trim().to_owned();
                    // uv ends with a line for each package, after the work is done.
                    if !line.is_empty() && !line.starts_with("+ ") {
                        on_progress(&line);
                        lines.push(line);
                    }
                } else {
                    unfinished.push(byte);
                }
            }
        };
        let outcome = self.run(command, Role::Installer, &mut on_output).await?;
        let message = match outcome.limit {
            None if outcome.exit_code == 0 => return Ok(()),
            None => lines[lines.len().saturating_sub(5)..].join("\n"),
            Some(limit) => format!("the installer hit {limit}"),
        };
        *self.packages.failure.lock() = Some((Instant::now(), message.clone()));
        Err(Error::Prepare(message))
    }
}

//! One command, from the start of its sandbox to its outcome.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::pin::pin;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt};
use rustix::process::Pid;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::net::{UnixListener, UnixStream};
use tokio::process::Child;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout};

use super::disk::Disk;
use super::network::{self, PrepareRequest};
use super::process::{Processes, restrict};
use super::programs::SYSTEM_PATH;
use super::root::{CERTIFICATES, LAUNCHER, PACKAGES, SOCKET};
use super::{Engine, blocking, diagnose, watchdog};
use crate::{Command, DATA, Error, HOME, Limit, Outcome, Output, SKILLS};

type OnOutput<'f> = &'f mut (dyn for<'a> FnMut(Output<'a>) + Send);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Conversation,
    /// Installs the shared packages, so it may write to them.
    Installer,
}

impl Engine {
    /// The future is boxed because a command may wait for the installer, which is a command too.
    pub(super) fn run<'f>(
        &'f self,
        command: Command,
        role: Role,
        on_output: OnOutput<'f>,
    ) -> BoxFuture<'f, Result<Outcome, Error>> {
        self.supervise(command, role, on_output).boxed()
    }

    async fn supervise(
        &self,
        command: Command,
        role: Role,
        on_output: OnOutput<'_>,
    ) -> Result<Outcome, Error> {
        let message = self.message(&command)?;
        let (disk, command) = blocking(move || (Disk::open(&command), command)).await;
        let (disk, limits) = (Arc::new(disk?), command.limits);

        let socket = self.root.listen()?;
        let (pipe, bwrap) = self.start(&disk, socket.path(), role).await?;
        let (mut launcher, pid, bwrap) = greet(socket.as_file(), bwrap).await?;
        let mut processes = Processes::new(bwrap, pid)?;
        restrict(pid, limits.processes, disk.largest_file())?;
        launcher.write_all(&message).await?;

        let (requests, prepare_requests) = mpsc::channel(1);
        let (progress, mut progress_lines) = mpsc::unbounded_channel();
        let mut printed = Printed { pipe, room: limits.output, is_open: true, is_cut: false };
        let ending = {
            let mut proxy = pin!(self.network.serve(socket.as_file(), command.domains, requests));
            let mut clock = pin!(self.keep_time(limits.time, prepare_requests, progress));
            let in_memory = self.root.memory_folders(&processes.root);
            let mut watchdog = pin!(watchdog::watch(processes.root.clone(), in_memory, disk.clone(), limits));
            loop {
                tokio::select! {
                    // The launcher sends the exit code only if no other process is left. Otherwise it hangs up.
                    code = launcher.read_u8() => break Ok(code.ok()),
                    _ = printed.pipe.readable(), if printed.is_open => printed.pass_on(on_output),
                    Some(line) = progress_lines.recv() => on_output(Output::Progress(&line)),
                    () = &mut clock => break Err(Limit::Time(limits.time)),
                    limit = &mut watchdog => break Err(limit),
                    never = &mut proxy => match never {},
                }
                if printed.is_cut {
                    break Err(Limit::Output(limits.output));
                }
                // Waiting on a pipe that is never empty wouldn't let other tasks run.
                tokio::task::consume_budget().await;
            }
        };
        let exit_code = match ending {
            Ok(Some(code)) => code.into(),
            _ => processes.end(ending.is_err()).await?,
        };
        drop(processes);
        printed.pass_on_rest(on_output);

        let is_full =
            blocking(move || disk.settle(ending.is_err() || exit_code == 128 + libc::SIGXFSZ)).await;
        let limit = (ending.err())
            .or(printed.is_cut.then_some(Limit::Output(limits.output)))
            .or((is_full || exit_code == 128 + libc::SIGXFSZ).then_some(Limit::Disk(limits.disk)));
        Ok(Outcome { exit_code, limit })
    }

    /// Returns when the time is up. The clock stops once, while the command waits for the shared packages.
    async fn keep_time(
        &self,
        time: Duration,
        mut requests: mpsc::Receiver<PrepareRequest>,
        progress: mpsc::UnboundedSender<String>,
    ) {
        let start = Instant::now();
        let Ok(Some(first)) = timeout(time, requests.recv()).await else { return };
        let left = time.saturating_sub(start.elapsed());
        let result = match self.packages.recent_failure() {
            Some(failure) => Err(failure),
            None => self.prepare(&mut |line| drop(progress.send(line.to_owned()))).await,
        };
        let result = result.map_err(|error| error.to_string());
        let _ = first.send(result.clone());
        let answer_others = async {
            while let Some(request) = requests.recv().await {
                let _ = request.send(result.clone());
            }
        };
        let _ = timeout(left, answer_others).await;
    }

    async fn start(&self, disk: &Disk, socket: &Path, role: Role) -> Result<(pipe::Receiver, Child), Error> {
        let mut bwrap = tokio::process::Command::new(&self.programs.bwrap);
        bwrap.args([
            "--unshare-all",
            "--unshare-user",
            "--uid",
            "1000",
            "--gid",
            "1000",
            "--hostname",
            "sandbox",
        ]);
        bwrap.args(["--die-with-parent", "--new-session", "--cap-drop", "ALL", "--seccomp", "0"]);
        for (inside, source) in &self.root.mounts {
            match source {
                Some(source) => bwrap.arg("--ro-bind").args([source, inside]),
                None => bwrap.arg("--tmpfs").arg(inside),
            };
        }
        for (source, inside) in disk.folders.iter().zip([DATA, SKILLS, HOME, "/tmp"]) {
            bwrap.arg("--bind").arg(source).arg(inside);
        }
        let bind = if role == Role::Installer { "--bind" } else { "--ro-bind" };
        bwrap.arg(bind).arg(&self.packages.folder).arg(PACKAGES).arg("--ro-bind").arg(socket).arg(SOCKET);
        // A writable /proc would let a command rewrite the launcher's memory.
        bwrap.args([
            "--dev",
            "/dev",
            "--proc",
            "/proc",
            "--remount-ro",
            "/proc",
            "--chdir",
            DATA,
            "--",
            LAUNCHER,
        ]);
        bwrap.arg(&self.programs.shell).args([SOCKET, network::ADDRESS]);

        let (reader, writer) = std::io::pipe()?;
        bwrap.env_clear().current_dir("/").stdin(self.root.filter()?).stdout(writer).stderr(Stdio::piped());
        Ok((pipe::Receiver::from_owned_fd(OwnedFd::from(reader))?, self.spawner.spawn(bwrap).await?))
    }

    /// What the launcher reads: the script and each variable with a NUL after it, and then one more NUL.
    ///
    /// `bwrap` must not get the variables, as it runs outside the sandbox, where `LD_PRELOAD` would too.
    fn message(&self, command: &Command) -> Result<Vec<u8>, Error> {
        if command.script.contains('\0') {
            return Err(Error::InvalidCommand("it has a NUL character".to_owned()));
        }
        let mut variables = self.variables();
        variables.extend(command.variables.iter().map(|(name, value)| (name.as_str(), value.clone())));
        let mut message = format!("{}\0", command.script);
        for (name, value) in variables {
            if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
                return Err(Error::InvalidCommand(format!(
                    "the variable {name:?} has an invalid name or value"
                )));
            }
            message.extend([name, "=", &value, "\0"]);
        }
        Ok([message.as_bytes(), b"\0"].concat())
    }

    fn variables(&self) -> BTreeMap<&str, String> {
        let own =
            ["/opt/knowhow/bin".to_owned(), format!("{HOME}/.venv/bin:{HOME}/.local/bin:{PACKAGES}/bin")];
        let extra = self.root.path.iter().map(|folder| folder.display().to_string());
        let path: Vec<_> = own.into_iter().chain(extra).chain([SYSTEM_PATH.to_owned()]).collect();
        let server = format!("http://{}", network::ADDRESS);
        let settings = [
            ("PATH", path.join(":")),
            ("HOME", HOME.into()),
            ("USER", "user".into()),
            ("LANG", "C.UTF-8".into()),
            ("PYTHONUNBUFFERED", "1".into()),
            ("PIP_DISABLE_PIP_VERSION_CHECK", "1".into()),
            ("UV_PYTHON_DOWNLOADS", "never".into()),
            ("NODE_PATH", format!("{DATA}/node_modules")),
            ("NODE_USE_ENV_PROXY", "1".into()),
            ("npm_config_prefix", format!("{HOME}/.local")),
            ("npm_config_registry", format!("{server}/")),
            // A lock file that named the server's address would be of no use elsewhere.
            ("npm_config_omit_lockfile_registry_resolved", "true".into()),
        ];
        let groups: [(&[&str], String); 6] = [
            (&["PIP_INDEX_URL", "UV_DEFAULT_INDEX"], format!("{server}/_pypi/")),
            // The server fetches the whole of a file before it answers.
            (&["PIP_TIMEOUT", "UV_HTTP_TIMEOUT"], "600".into()),
            (&["npm_config_audit", "npm_config_fund", "npm_config_update_notifier"], "false".into()),
            (&["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"], CERTIFICATES.into()),
            (&["NO_PROXY", "no_proxy"], "localhost,127.0.0.1".into()),
            (&["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy"], server),
        ];
        let grouped =
            groups.iter().flat_map(|(names, value)| names.iter().map(|&name| (name, value.clone())));
        settings.into_iter().chain(grouped).collect()
    }
}

/// Waits for the launcher, whose connection is the first because nothing else runs inside yet.
async fn greet(socket: &UnixListener, mut bwrap: Child) -> Result<(UnixStream, Pid, Child), Error> {
    let mut stderr = bwrap.stderr.take();
    let complaint = async {
        let mut text = Vec::new();
        if let Some(stderr) = &mut stderr {
            let _ = stderr.read_to_end(&mut text).await;
        }
        String::from_utf8_lossy(&text).into_owned()
    };
    let launcher = tokio::select! {
        accepted = socket.accept() => accepted?.0,
        complaint = complaint => return Err(diagnose::start(&complaint).into()),
        () = sleep(Duration::from_mins(1)) => {
            bwrap.start_kill()?;
            return Err(diagnose::start("bwrap didn't answer within a minute").into());
        }
    };
    let pid = launcher.peer_cred()?.pid().and_then(Pid::from_raw);
    Ok((
        launcher,
        pid.ok_or_else(|| diagnose::start("the kernel didn't name the launcher's process"))?,
        bwrap,
    ))
}

/// The command's output.
struct Printed {
    pipe: pipe::Receiver,
    /// The bytes that are left of the limit.
    room: u64,
    is_open: bool,
    is_cut: bool,
}

impl Printed {
    fn pass_on(&mut self, on_output: OnOutput<'_>) {
        let mut buffer = [0; 16 * 1024];
        match self.pipe.try_read(&mut buffer) {
            Ok(length @ 1..) => self.deliver(&buffer[..length], on_output),
            Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => {}
            _ => self.is_open = false,
        }
    }

    /// Reads the pipe itself, since the runtime may not have noticed its last bytes yet.
    fn pass_on_rest(&mut self, on_output: OnOutput<'_>) {
        let mut buffer = [0; 16 * 1024];
        while let (false, Ok(length @ 1..)) = (self.is_cut, rustix::io::read(&self.pipe, &mut buffer)) {
            self.deliver(&buffer[..length], on_output);
        }
    }

    fn deliver(&mut self, bytes: &[u8], on_output: OnOutput<'_>) {
        let fitting = &bytes[..bytes.len().min(usize::try_from(self.room).unwrap_or(usize::MAX))];
        self.room -= fitting.len() as u64;
        self.is_cut = fitting.len() < bytes.len();
        if !fitting.is_empty() {
            on_output(Output::Printed(fitting));
        }
    }
}

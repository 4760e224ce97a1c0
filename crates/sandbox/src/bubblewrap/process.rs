//! Starts `bwrap`, and ends everything inside it.

use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::mpsc;
use std::{fs, io, thread};

use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use rustix::process::{
    Pid, PidfdFlags, Resource, Rlimit, Signal, WaitId, WaitIdOptions, geteuid, getrlimit, pidfd_open,
    pidfd_send_signal, prlimit, setpriority_process, waitid,
};
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::watchdog::field;

const KILLED: i32 = 128 + libc::SIGKILL;

type Request = (Command, Handle, oneshot::Sender<io::Result<Child>>);

/// The thread that starts every `bwrap`.
///
/// The kernel kills a sandbox when the *thread* that started it ends, and a runtime's threads come and go.
pub(super) struct Spawner(mpsc::Sender<Request>);

impl Spawner {
    pub(super) fn new() -> io::Result<Self> {
        let (sender, requests) = mpsc::channel::<Request>();
        thread::Builder::new().name("sandbox".to_owned()).spawn(move || {
            if geteuid().is_root() {
                // This fails for root in a container, where the device files are the container's own.
                let _ = protect_devices();
            }
            for (mut command, runtime, reply) in requests {
                // `bwrap` would hand the command every file that the server inherited from its own parent.
                close_fds::set_fds_cloexec_threadsafe(3, &[]);
                let _runtime = runtime.enter();
                let _ = reply.send(command.spawn());
            }
        })?;
        Ok(Self(sender))
    }

    pub(super) async fn spawn(&self, command: Command) -> io::Result<Child> {
        let (reply, child) = oneshot::channel();
        let _ = self.0.send((command, Handle::current(), reply));
        child.await.map_err(io::Error::other)?
    }
}

/// Makes `/dev` read-only for this thread and its children. Devices still work, but root's commands own files such as
/// `/dev/null`, and could otherwise change their permissions for the whole host.
fn protect_devices() -> nix::Result<()> {
    let change = |path: &str, flags| mount(None::<&str>, path, None::<&str>, flags, None::<&str>);
    unshare(CloneFlags::CLONE_NEWNS)?;
    change("/", MsFlags::MS_REC | MsFlags::MS_SLAVE)?;
    change("/dev", MsFlags::MS_REMOUNT | MsFlags::MS_BIND | MsFlags::MS_RDONLY | MsFlags::MS_NOSUID)
}

/// A running sandbox. Dropping it kills every process inside.
pub(super) struct Processes {
    /// `bwrap`, and the sandbox's first process, whose death makes the kernel kill all the others.
    handles: Option<(Child, pipe::Receiver)>,
    /// The sandbox's `/`, as the server reaches it.
    pub root: PathBuf,
}

impl Processes {
    /// The launcher must be waiting for its command, so that its id and its parent's are still theirs.
    pub(super) fn new(bwrap: Child, launcher: Pid) -> io::Result<Self> {
        let status = fs::read_to_string(format!("/proc/{launcher}/status"))?;
        let first = i32::try_from(field(&status, "PPid:")).ok().and_then(Pid::from_raw);
        let first = first.ok_or_else(|| io::Error::other("the launcher has no parent"))?;
        // A pidfd becomes readable when its process has ended, and this is Tokio's safe way to wait for that.
        let pidfd = pipe::Receiver::from_owned_fd_unchecked(pidfd_open(first, PidfdFlags::empty())?)?;
        Ok(Self { handles: Some((bwrap, pidfd)), root: format!("/proc/{first}/root").into() })
    }

    /// Waits for the launcher's exit code, or kills it if `at_once`. Returns when all processes are gone.
    pub(super) async fn end(&mut self, at_once: bool) -> io::Result<i32> {
        let Some((bwrap, first)) = &mut self.handles else { return Ok(KILLED) };
        let code = if at_once { None } else { bwrap.wait().await?.code() };
        let _ = pidfd_send_signal(&*first, Signal::KILL);
        first.readable().await?;
        Ok(code.unwrap_or(KILLED))
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        let Some((mut bwrap, first)) = self.handles.take() else { return };
        let _ = pidfd_send_signal(&first, Signal::KILL);
        let Ok(runtime) = Handle::try_current() else { return };
        runtime.spawn(async move {
            let _ = bwrap.wait().await;
            // `bwrap` leaves its child to the host's first process, which in a container may be this one.
            let _ = first.readable().await;
            let _ = waitid(WaitId::PidFd(first.as_fd()), WaitIdOptions::EXITED | WaitIdOptions::NOHANG);
        });
    }
}

/// Sets the limits that the kernel enforces. The command inherits them from the launcher.
pub(super) fn restrict(launcher: Pid, processes: u64, file_size: u64) -> io::Result<()> {
    // The watchdog names the process limit, so the kernel's is higher. It doesn't bind root.
    let processes = processes.saturating_mul(2).saturating_add(16);
    for (resource, limit) in [
        (Resource::Nproc, processes),
        (Resource::Fsize, file_size),
        (Resource::Nofile, 4096),
        (Resource::Core, 0),
    ] {
        let limit = Some(getrlimit(resource).maximum.map_or(limit, |maximum| maximum.min(limit)));
        prlimit(Some(launcher), resource, Rlimit { current: limit, maximum: limit })?;
    }
    // When CPU or memory is short, the server comes first. Some hosts forbid these two changes.
    let _ = setpriority_process(Some(launcher), 10);
    let _ = fs::write(format!("/proc/{launcher}/oom_score_adj"), "1000");
    Ok(())
}

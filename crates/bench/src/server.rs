//! A server's process, and what the kernel has counted for it.

use std::fs;
use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use tempfile::TempDir;

use crate::model::Model;

pub(crate) const TOKEN: &str = "bench-token";
/// Linux reports CPU time in hundredths of a second, whatever its own tick.
const MS_A_TICK: f64 = 10.0;

pub(crate) struct Program {
    path: PathBuf,
    is_peer: bool,
}

pub(crate) struct Server {
    pub(crate) address: SocketAddr,
    pub(crate) start_up: Duration,
    process: Child,
    _home: TempDir,
}

impl Program {
    pub(crate) fn new(path: &Path, is_peer: bool) -> anyhow::Result<Self> {
        let path = path
            .canonicalize()
            .with_context(|| format!("{} can't be run. Build it first", path.display()))?;
        Ok(Self { path, is_peer })
    }

    /// With nothing of the caller's environment, and no embedding model to fetch.
    pub(crate) fn command(&self, home: &Path) -> Command {
        let mut command = Command::new(&self.path);
        let variables = [("KNOWHOW_TOKEN", TOKEN), ("KNOWHOW_EMBEDDING_MODEL", "off"), ("RUST_LOG", "warn")];
        command.env_clear().envs(variables).env("HOME", home).current_dir(home);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        command
    }

    pub(crate) async fn serve(
        &self,
        model: &Model,
        skills: Option<&Path>,
        settings: &[(&str, &str)],
    ) -> anyhow::Result<Server> {
        let (home, address) = (TempDir::new()?, TcpListener::bind("127.0.0.1:0")?.local_addr()?);
        let mut command = self.command(home.path());
        command.envs(settings.iter().copied()).envs(skills.map(|root| ("SMOOTH_SKILLS_DIR", root)));
        if self.is_peer {
            command.env("SMOOTH_AGENT_PORT", address.port().to_string());
            command.envs([("SMOOAI_GATEWAY_URL", &*model.url), ("SMOOAI_GATEWAY_KEY", "none")]);
        } else {
            command.args([
                "serve",
                "--listen",
                &address.to_string(),
                "--model",
                "bench",
                "--model-url",
                &model.url,
            ]);
        }
        let began = Instant::now();
        let mut server = Server { address, start_up: Duration::ZERO, process: command.spawn()?, _home: home };
        while tokio::net::TcpStream::connect(address).await.is_err() {
            ensure!(server.process.try_wait()?.is_none(), "{} stopped at its start", self.path.display());
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        server.start_up = began.elapsed();
        Ok(server)
    }
}

impl Server {
    /// User and system time.
    pub(crate) fn cpu_ms(&self) -> anyhow::Result<f64> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.process.id()))?;
        let after_name = stat.rsplit(')').next().unwrap_or_default();
        let ticks: Result<f64, _> =
            after_name.split_whitespace().skip(11).take(2).map(str::parse::<f64>).sum();
        Ok(ticks? * MS_A_TICK)
    }

    pub(crate) fn peak_mib(&self) -> anyhow::Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        Ok(kib.context("the kernel gives no peak memory")?.trim().parse::<f64>()? / 1024.0)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

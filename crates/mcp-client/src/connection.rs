//! Opens a session with a server.

use std::collections::{HashMap, VecDeque};
use std::error::Error;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use knowhow::model::{http_client, same_origin_redirects};
use parking_lot::Mutex;
use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::RoleClient;
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{ChildStderr, Command};
use tokio::task::JoinSet;

use crate::ServerSpec;

/// All that a child inherits. The rest may be the owner's token or a model's key.
const INHERITED: &[&str] = &[
    "HOME",
    "LANG",
    "LC_ALL",
    "LOGNAME",
    "PATH",
    "SHELL",
    "TMPDIR",
    "TZ",
    "USER", // and on Windows:
    "APPDATA",
    "LOCALAPPDATA",
    "PATHEXT",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "USERNAME",
    "USERPROFILE",
];
const LAST_LINES: usize = 10;
const LINE_BYTES: u64 = 1000;

pub(crate) struct Connection {
    pub(crate) session: RunningService<RoleClient, ClientConfig>,
    _log: JoinSet<()>,
}

pub(crate) enum Endpoint {
    Http { url: Url, client: reqwest::Client, headers: HashMap<HeaderName, HeaderValue> },
    Child(Box<ServerSpec>),
}

struct Failure {
    words: String,
    /// The server answered, but doesn't take this handshake.
    was_refused: bool,
}

impl Endpoint {
    pub(crate) fn new(spec: &ServerSpec) -> Result<Self, String> {
        let Some(url) = &spec.url else { return Ok(Self::Child(Box::new(spec.clone()))) };
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("`url` must look like http://127.0.0.1:9000/mcp.")?;
        let header = |(name, value): (&String, &String)| {
            let (parsed, mut value) =
                (name.parse::<HeaderName>().ok().zip(value.parse::<HeaderValue>().ok()))
                    .ok_or_else(|| format!("The header {name:?} has a character that HTTP doesn't allow."))?;
            value.set_sensitive(true);
            Ok::<_, String>((parsed, value))
        };
        let headers = spec.headers.iter().map(header).collect::<Result<_, _>>()?;
        // A kept connection to a server that has restarted would fail a call that can't be tried again.
        let client = http_client(&url).redirect(same_origin_redirects()).pool_max_idle_per_host(0).build();
        Ok(Self::Http { url, client: client.map_err(|error| error.to_string())?, headers })
    }

    /// Most servers know `initialize`, and some old ones die of any other first request.
    pub(crate) async fn open(&self, name: &str) -> Result<Connection, String> {
        match self.open_with(name, ClientLifecycleMode::Initialize).await {
            Err(Failure { words, was_refused: true }) => {
                let preferred_versions = vec![ProtocolVersion::LATEST];
                self.open_with(name, ClientLifecycleMode::Discover { preferred_versions })
                    .await
                    .map_err(|_| words)
            }
            opened => opened.map_err(|failure| failure.words),
        }
    }

    async fn open_with(&self, name: &str, mode: ClientLifecycleMode) -> Result<Connection, Failure> {
        let client = Implementation::new("knowhow", env!("CARGO_PKG_VERSION"));
        let client = ClientConfig::new(ClientCapabilities::default(), client)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let (mut log, last_lines) = (JoinSet::new(), Arc::default());
        let session = match self {
            Self::Http { url, client: http, headers } => {
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                    .custom_headers(headers.clone());
                let transport = StreamableHttpClientTransport::with_client(http.clone(), config);
                client.serve_with_lifecycle(transport, mode).await
            }
            Self::Child(spec) => {
                let (child, stderr) = start(spec).map_err(|words| Failure { words, was_refused: false })?;
                if let Some(stderr) = stderr {
                    log.spawn(read_log(name.to_owned(), stderr, Arc::clone(&last_lines)));
                }
                client.serve_with_lifecycle(child, mode).await
            }
        };
        let error = match session {
            Ok(session) => return Ok(Connection { session, _log: log }),
            Err(error) => error,
        };
        let mut words = match (&error, self) {
            (
                ClientInitializeError::ConnectionClosed(_) | ClientInitializeError::TransportError { .. },
                Self::Child(_),
            ) => "It ended before it answered.".to_owned(),
            (ClientInitializeError::TransportError { error, .. }, _) => self.describe(error),
            _ => self.describe(&error),
        };
        let _ = tokio::time::timeout(Duration::from_secs(1), log.join_next()).await;
        for line in last_lines.lock().iter() {
            words.extend(["\n  ", line]);
        }
        Err(Failure { words, was_refused: matches!(error, ClientInitializeError::JsonRpcError(_)) })
    }

    /// An error's first cause, without the URL, whose path or query may be a secret.
    pub(crate) fn describe(&self, mut error: &(dyn Error + 'static)) -> String {
        loop {
            error = match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
                Some(StreamableHttpError::Client(cause)) => cause,
                Some(StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_)) => {
                    return "It refuses our credentials. Check its `headers`.".into();
                }
                _ => match error.source() {
                    Some(cause) => cause,
                    None => break,
                },
            };
        }
        match self {
            Self::Http { url, .. } => {
                let origin = url.origin().ascii_serialization();
                format!(
                    "{origin}: {:.300}.",
                    error.to_string().replace(url.as_str(), &origin).trim_end_matches('.')
                )
            }
            Self::Child(_) => format!("{:.300}.", error.to_string().trim_end_matches('.')),
        }
    }
}

fn start(spec: &ServerSpec) -> Result<(TokioChildProcess, Option<ChildStderr>), String> {
    let program = spec.command.clone().unwrap_or_default();
    let mut command = Command::new(&program);
    let inherited = INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    command.args(&spec.args).env_clear().envs(inherited).envs(&spec.env).kill_on_drop(true);
    if let Some(folder) = &spec.cwd {
        if !folder.is_dir() {
            return Err(format!("Its `cwd`, {}, is no folder.", folder.display()));
        }
        command.current_dir(folder);
    }
    let started = TokioChildProcess::builder(command).stderr(Stdio::piped()).spawn();
    started.map_err(|error| format!("The program \"{}\" can't be started: {error}.", program.display()))
}

/// A child's standard error goes to the log, and never straight to a terminal.
async fn read_log(name: String, stderr: ChildStderr, last_lines: Arc<Mutex<VecDeque<String>>>) {
    let (mut stderr, mut bytes) = (BufReader::new(stderr), Vec::new());
    while let Ok(1..) = (&mut stderr).take(LINE_BYTES).read_until(b'\n', &mut bytes).await {
        let line = String::from_utf8_lossy(&bytes).trim_end().replace(char::is_control, " ");
        tracing::info!("MCP server {name}: {line}");
        let mut last_lines = last_lines.lock();
        if last_lines.len() == LAST_LINES {
            last_lines.pop_front();
        }
        last_lines.push_back(line);
        bytes.clear();
    }
}

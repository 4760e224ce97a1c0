//! What the tests share: a sandbox in a temporary folder, and servers on loopback.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, process};

use axum::Router;
use axum::body::to_bytes;
use axum::extract::Request;
use axum::http::StatusCode;
use knowhow_sandbox::{Bubblewrap, Command, Limit, Output, Sandbox, Settings};
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::net::TcpListener;

/// Python without the shared packages, whose installation takes seconds.
pub(crate) const PYTHON: &str = "/opt/knowhow/python -I -S";

pub(crate) struct Rig {
    pub sandbox: Bubblewrap,
    pub folder: TempDir,
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub text: String,
    pub progress: String,
    pub exit_code: i32,
    pub limit: Option<Limit>,
}

impl Rig {
    pub(crate) fn new() -> Self {
        Self::with(|_| ())
    }

    /// A sandbox that has none of this machine's variables.
    pub(crate) fn with(change: impl FnOnce(&mut Settings)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut settings = Settings::new(folder.path().join("cache"));
        settings.host_variables.retain(|name, _| name == "PATH");
        change(&mut settings);
        Self { sandbox: Bubblewrap::new(settings), folder }
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub(crate) fn command(&self, conversation: &str, script: &str) -> Command {
        let [data, skills, home] = ["data", "skills", "home"].map(|name| self.path(conversation).join(name));
        Command::new(script, data, skills, home)
    }

    pub(crate) async fn run(&self, command: Command) -> Ran {
        let (mut printed, mut progress) = (Vec::new(), String::new());
        let mut collect = |output: Output<'_>| match output {
            Output::Printed(bytes) => printed.extend_from_slice(bytes),
            Output::Progress(line) => progress.push_str(line),
        };
        let outcome = self.sandbox.run(command, &mut collect).await.unwrap();
        let text = String::from_utf8_lossy(&printed).trim_end().to_owned();
        Ran { text, progress, exit_code: outcome.exit_code, limit: outcome.limit }
    }

    /// The output of a script that must succeed.
    pub(crate) async fn ok(&self, conversation: &str, script: &str) -> String {
        let ran = self.run(self.command(conversation, script)).await;
        assert_eq!((ran.exit_code, ran.limit), (0, None), "{script}: {}", ran.text);
        ran.text
    }
}

/// A server on loopback that serves the files of a folder, and notes each request.
pub(crate) struct Mock {
    pub port: u16,
    pub files: TempDir,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Mock {
    pub(crate) async fn start() -> Self {
        let (files, requests) = (tempfile::tempdir().unwrap(), Arc::new(Mutex::new(Vec::new())));
        let (root, log) = (files.path().to_owned(), requests.clone());
        let serve = async move |request: Request| {
            let (head, body) = request.into_parts();
            let body = to_bytes(body, usize::MAX).await.unwrap();
            log.lock().push(format!("{} {} {:?} {body:?}", head.method, head.uri, head.headers));
            let path = root.join(head.uri.path().trim_start_matches('/'));
            fs::read(if path.is_dir() { path.join("index") } else { path }).map_err(|_| StatusCode::NOT_FOUND)
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        tokio::spawn(axum::serve(listener, Router::new().fallback(serve)).into_future());
        Self { port, files, requests }
    }

    pub(crate) fn put(&self, path: &str, text: &str) {
        let path = self.files.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Runs a shell script on the host, among the files.
    pub(crate) fn make(&self, script: &str) {
        let status = process::Command::new("sh").args(["-ec", script]).current_dir(&self.files).status();
        assert!(status.unwrap().success(), "{script}");
    }

    /// The requests since the last call, one on each line.
    pub(crate) fn take_requests(&self) -> String {
        std::mem::take(&mut *self.requests.lock()).join("\n")
    }
}

/// Whether any process on the host has `words` in its command line.
pub(crate) fn is_running(words: &str) -> bool {
    let mut lines =
        fs::read_dir("/proc").unwrap().filter_map(|entry| fs::read(entry.ok()?.path().join("cmdline")).ok());
    lines.any(|line| String::from_utf8_lossy(&line).replace('\0', " ").contains(words))
}

pub(crate) async fn until(what: &str, is_true: impl Fn() -> bool) {
    for _ in 0..3000 {
        if is_true() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("waited a minute until {what}");
}

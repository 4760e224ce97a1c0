//! An empty home folder to run the real binary in.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

pub(crate) struct Home {
    folder: tempfile::TempDir,
    env: Vec<(String, String)>,
}

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) succeeded: bool,
    pub(crate) bytes: Vec<u8>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Home {
    pub(crate) fn new() -> Self {
        // Otherwise the tools would depend on whether this machine has bubblewrap.
        Self { folder: tempfile::tempdir().unwrap(), env: vec![("KNOWHOW_SANDBOX".into(), "off".into())] }
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
        self
    }

    pub(crate) fn skill(&self, folder: &str, body: &str) -> &Self {
        let name = folder.rsplit('/').next().unwrap();
        self.write(
            &format!("{folder}/SKILL.md"),
            format!("---\nname: {name}\ndescription: About {name}.\n---\n{body}\n"),
        )
    }

    pub(crate) fn set(&mut self, name: &str, value: &str) -> &mut Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// `line` is split at spaces.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_knowhow"));
        command.args(line.split_whitespace()).current_dir(self.folder.path()).stdin(Stdio::null());
        command.env_clear().env("HOME", self.folder.path()).env("PATH", std::env::var_os("PATH").unwrap());
        command.envs(self.env.iter().cloned());
        command
    }

    pub(crate) fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    /// Standard output of a command that must succeed.
    #[track_caller]
    pub(crate) fn ok(&self, line: &str) -> String {
        let run = self.run(line);
        assert!(run.succeeded, "{line}: {}{}", run.out, run.err);
        run.out
    }

    #[track_caller]
    pub(crate) fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json"))).unwrap()
    }

    /// Expects the command to fail, and to say `words`.
    #[track_caller]
    pub(crate) fn fails(&self, line: &str, words: &str) {
        let run = self.run(line);
        assert!(!run.succeeded && run.err.contains(words), "{line}: {}{}", run.out, run.err);
    }

    pub(crate) fn serve(&self, line: &str) -> Server {
        let mut command = self.command(&format!("{line} --listen 127.0.0.1:0"));
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap);
        let banner = lines.take(6).collect::<Vec<_>>().join("\n");
        let url = banner.split_whitespace().find(|word| word.starts_with("http://")).map(str::to_owned);
        Server { process, url: url.expect("the server didn't start"), banner }
    }
}

impl Run {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            succeeded: output.status.success(),
            out: text(&output.stdout),
            err: text(&output.stderr),
            bytes: output.stdout,
        }
    }
}

pub(crate) struct Server {
    process: Child,
    pub(crate) url: String,
    pub(crate) banner: String,
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

//! Finds the host's programs, and the folders that they need.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::diagnose::unavailable;
use crate::{Settings, Unavailable};

pub(super) const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";
const OLDEST_PYTHON: u32 = 10;

pub(super) struct Programs {
    pub bwrap: PathBuf,
    pub shell: PathBuf,
    /// The interpreter itself: not a link, a version manager's shim or a virtual environment's copy.
    pub python: PathBuf,
    /// Node's real path, if it isn't among the system's programs.
    pub node: Option<PathBuf>,
}

impl Programs {
    pub(super) fn find(settings: &Settings) -> Result<Self, Unavailable> {
        let path = settings.host_variables.get("PATH").map_or(SYSTEM_PATH, String::as_str);
        let ask = |program: PathBuf, arguments: &[&str]| {
            let mut command = Command::new(program);
            command.args(arguments).env_clear().envs(&settings.host_variables).current_dir("/");
            let output = command.stdin(Stdio::null()).output().ok()?;
            Path::new(String::from_utf8(output.stdout).ok()?.trim()).canonicalize().ok()
        };
        let missing = |reason: &str, package: &str| {
            let fix =
                format!("Run `sudo apt-get install {package}`, or on Fedora `sudo dnf install {package}`.");
            unavailable(reason, fix)
        };

        let bwrap = which("bwrap", path).ok_or_else(|| {
            missing("The sandbox needs bubblewrap, and `bwrap` isn't on PATH.", "bubblewrap")
        })?;
        let shell = which("bash", SYSTEM_PATH)
            .or_else(|| which("sh", SYSTEM_PATH))
            .ok_or_else(|| missing("The sandbox needs a shell in /bin or /usr/bin.", "bash"))?;

        let question =
            format!("import sys; sys.version_info >= (3, {OLDEST_PYTHON}) and print(sys._base_executable)");
        let ask_python = |program| ask(program, &["-I", "-S", "-c", &question]);
        let python = match &settings.python {
            Some(python) => ask_python(python.clone()).ok_or_else(|| {
                unavailable(
                    format!(
                        "The sandbox is set to use {}, which isn't Python 3.{OLDEST_PYTHON} or later.",
                        python.display()
                    ),
                    "Name another Python, or remove the setting.",
                )
            })?,
            None => system_python().or_else(|| ask_python(which("python3", path)?)).ok_or_else(|| {
                missing(&format!("The sandbox needs Python 3.{OLDEST_PYTHON} or later."), "python3")
            })?,
        };

        let node = which("node", path)
            .filter(|node| {
                !env::split_paths(SYSTEM_PATH)
                    .any(|folder| node.canonicalize().is_ok_and(|real| real.starts_with(folder)))
            })
            .and_then(|node| ask(node, &["-p", "process.execPath"]));
        Ok(Self { bwrap, shell, python, node })
    }

    /// What Python and Node need. It is never a whole prefix, which may be `~/.local` or hold a registry's token.
    pub(super) fn parts(&self) -> Vec<PathBuf> {
        let python = with_parts(&self.python, &["lib", "lib64", "include"]);
        let node =
            self.node.iter().flat_map(|node| with_parts(node, &["lib/node_modules/npm", "include/node"]));
        python.into_iter().chain(node).filter(|path| path.exists()).collect()
    }
}

/// The program, and these paths below the folder that has its `bin`.
pub(super) fn with_parts(program: &Path, parts: &[&str]) -> Vec<PathBuf> {
    let prefix = program.ancestors().nth(2).unwrap_or(program);
    parts.iter().map(|part| prefix.join(part)).chain([program.to_owned()]).collect()
}

/// Reads the version from the file's name, as starting Python would slow the server's start.
fn system_python() -> Option<PathBuf> {
    let python = which("python3", SYSTEM_PATH)?.canonicalize().ok()?;
    let minor: u32 = python.file_name()?.to_str()?.strip_prefix("python3.")?.parse().ok()?;
    (minor >= OLDEST_PYTHON).then_some(python)
}

fn which(name: &str, path: &str) -> Option<PathBuf> {
    env::split_paths(path).map(|folder| folder.join(name)).find(|file| {
        file.is_absolute()
            && file.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    })
}

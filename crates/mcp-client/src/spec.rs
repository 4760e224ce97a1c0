use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use rmcp::model::Tool;
use serde::Deserialize;

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(1);

/// Where an MCP server is, and how its tools are offered. It has either a `url` or a `command`.
// No `Debug`: it holds secrets.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerSpec {
    /// Its streamable HTTP endpoint.
    pub url: Option<String>,
    /// Sent with each request to `url`.
    pub headers: BTreeMap<String, String>,
    /// The program to start. No shell reads it.
    pub command: Option<PathBuf>,
    /// The program's arguments.
    pub args: Vec<String>,
    /// The program's variables. Besides these it inherits only a few, such as `PATH` and `HOME`.
    pub env: BTreeMap<String, String>,
    /// The program's working folder.
    pub cwd: Option<PathBuf>,
    /// The only tools to offer. The default is all.
    pub tools: Option<Vec<String>>,
    /// The tools that ask for confirmation. The default is every tool that isn't marked read-only.
    pub confirm: Option<Vec<String>>,
    /// The seconds that a call may take. The default is 60.
    pub timeout: Option<f64>,
}

impl ServerSpec {
    /// A server that is reached over HTTP.
    pub fn url(url: impl Into<String>) -> Self {
        Self { url: Some(url.into()), ..Self::default() }
    }

    /// A server that is run as a child.
    pub fn command(program: impl Into<PathBuf>, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            command: Some(program.into()),
            args: args.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    pub(crate) fn check(&self) -> Result<(), &'static str> {
        let has_child_keys = !self.args.is_empty() || !self.env.is_empty() || self.cwd.is_some();
        match (&self.url, &self.command) {
            (Some(_), Some(_)) | (None, None) => Err("Give either `url` or `command`."),
            (Some(_), None) if has_child_keys => {
                Err("`args`, `env` and `cwd` go with `command`, not with `url`.")
            }
            (None, Some(_)) if !self.headers.is_empty() => {
                Err("`headers` go with `url`. A command takes `env`.")
            }
            _ if self.timeout.is_some_and(|seconds| !(0.001..=86_400.0).contains(&seconds)) => {
                Err("`timeout` is a number of seconds, above 0 and at most 86,400.")
            }
            _ => Ok(()),
        }
    }

    /// A misspelt name in `confirm` would let the tool that was meant run unasked.
    pub(crate) fn check_names(&self, tools: &[Tool]) -> Result<(), String> {
        let there: Vec<_> = tools.iter().map(|tool| &*tool.name).collect();
        for (key, names) in [("confirm", &self.confirm), ("tools", &self.tools)] {
            if let Some(name) = names.iter().flatten().find(|name| !there.contains(&name.as_str())) {
                return Err(format!(
                    "`{key}` names {name:?}, which it doesn't have. Its tools: {}.",
                    there.join(", ")
                ));
            }
        }
        Ok(())
    }

    pub(crate) fn offers(&self, tool: &Tool) -> bool {
        self.tools.as_ref().is_none_or(|names| names.iter().any(|name| *name == tool.name))
    }

    pub(crate) fn confirms(&self, tool: &Tool) -> bool {
        self.confirm.as_ref().map_or(!is_read_only(tool), |names| names.iter().any(|name| *name == tool.name))
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.timeout.map_or(DEFAULT_TIMEOUT, Duration::from_secs_f64)
    }
}

pub(crate) fn is_read_only(tool: &Tool) -> bool {
    tool.annotations.as_ref().and_then(|marks| marks.read_only_hint).unwrap_or_default()
}

//! What the operator decides for all commands.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fmt};

/// The Python packages that every command has by default, by their names on PyPI.
pub const COMMON_PACKAGES: &[&str] = &[
    "python-docx",
    "openpyxl",
    "python-pptx",
    "pypdf",
    "pdfplumber",
    "reportlab",
    "pandas",
    "matplotlib",
    "Pillow",
    "PyYAML",
    "lxml",
    "markdown-it-py",
];

/// The settings of [`Bubblewrap`](crate::Bubblewrap).
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The folder for the common packages and for downloads from the registries. Several processes of one user may
    /// share it, and it may be deleted while none of them runs. No command can write to it.
    pub cache: PathBuf,
    /// Folders that stay hidden even if they lie among the system's programs, as `/usr/share/app` does. Name the
    /// server's data folder and the parent of all workspaces. The cache and the user's home are always hidden.
    pub hidden: Vec<PathBuf>,
    /// More folders of programs that commands see read-only, such as `/opt/libreoffice`. The `bin` folder of each is
    /// added to `PATH`.
    pub programs: Vec<PathBuf>,
    /// The Python to use. By default it is the system's if that is 3.10 or later, or else `python3` on `PATH`.
    pub python: Option<PathBuf>,
    /// The Python packages that all commands share, as pip's requirements. The default is [`COMMON_PACKAGES`].
    pub packages: Vec<String>,
    /// Whether an allowed domain may lead to this machine or to a private network. The default is `false`.
    pub allow_private_addresses: bool,
    /// The variables in which to look up the host's `PATH` and `HOME`, and its registry, proxy and certificate
    /// settings. The default is this process's. Commands don't get them.
    pub host_variables: BTreeMap<String, String>,
}

impl Settings {
    /// The default settings, with this folder as the cache.
    pub fn new(cache: impl Into<PathBuf>) -> Self {
        Self {
            cache: cache.into(),
            hidden: Vec::new(),
            programs: Vec::new(),
            python: None,
            packages: COMMON_PACKAGES.iter().map(|&name| name.to_owned()).collect(),
            allow_private_addresses: false,
            host_variables: env::vars_os()
                .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
                .collect(),
        }
    }
}

impl fmt::Debug for Settings {
    /// Leaves out the host's variables, which may be secret.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings").field("cache", &self.cache).finish_non_exhaustive()
    }
}

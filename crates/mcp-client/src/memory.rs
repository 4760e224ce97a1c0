//! The tools that a server last listed, in a file.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use knowhow::Uuid;
use rmcp::model::Tool;

use crate::ServerSpec;
use crate::server::Server;

pub(crate) struct Memory {
    path: PathBuf,
}

impl Memory {
    /// The file is named for the server's address too, so another server under the same name has another.
    pub(crate) fn new(folder: &Path, server: &Server) -> Self {
        let ServerSpec { url, command, args, .. } = &server.spec;
        let address = serde_json::json!([url, command.as_ref().map(|path| path.to_string_lossy()), args]);
        let id = Uuid::new_v5(&Uuid::NAMESPACE_URL, address.to_string().as_bytes());
        Self { path: folder.join(format!("{}-{id}.json", server.name)) }
    }

    pub(crate) fn read(&self) -> Option<Vec<Tool>> {
        serde_json::from_slice(&std::fs::read(&self.path).ok()?).ok()
    }

    pub(crate) fn write(&self, tools: &[Tool]) -> io::Result<()> {
        let folder = self.path.parent().unwrap_or(&self.path);
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&serde_json::to_vec(tools)?)?;
        file.as_file().sync_all()?;
        file.persist(&self.path)?;
        Ok(())
    }
}

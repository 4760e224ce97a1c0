//! The files that a conversation's tools keep from one turn to the next.

use uuid::Uuid;

use crate::sql::{row, statement};
use crate::{Lease, Store, StoreError};

row! {
    /// A file in a conversation's workspace.
    pub struct WorkspaceFile {
        /// From the workspace's folder, with `/` between its parts, such as `outputs/report.docx`.
        pub path: String,
        /// That of its blob.
        pub digest: String,
        pub size: usize,
        pub executable: bool,
    }
}

/// What became of one path in a workspace.
#[derive(Debug, Clone, PartialEq)]
pub enum WorkspaceChange {
    /// Adds or replaces a file, whose blob is stored already.
    Put(WorkspaceFile),
    Remove(String),
}

impl Store {
    /// By path.
    pub async fn workspace_files(&self, conversation_id: Uuid) -> Result<Vec<WorkspaceFile>, StoreError> {
        let sql = "SELECT path, digest, size, executable FROM workspace_files WHERE conversation_id = ?1 ORDER BY path";
        self.all(statement!(sql, conversation_id)).await
    }

    /// Makes all of the changes or none, and only while the turn has its lease.
    pub async fn change_workspace(
        &self,
        lease: Lease,
        changes: Vec<WorkspaceChange>,
    ) -> Result<(), StoreError> {
        let put = "INSERT INTO workspace_files (conversation_id, path, digest, size, executable)
            VALUES (?1, ?2, ?3, ?4, ?5)
            ON CONFLICT (conversation_id, path) DO UPDATE SET digest = ?3, size = ?4, executable = ?5";
        let remove = "DELETE FROM workspace_files WHERE conversation_id = ?1 AND path = ?2";
        let mut statements = lease.append(None);
        statements.extend(changes.into_iter().map(|change| match change {
            WorkspaceChange::Put(WorkspaceFile { path, digest, size, executable }) => {
                statement!(put, lease.conversation_id, path, digest, size, executable)
            }
            WorkspaceChange::Remove(path) => statement!(remove, lease.conversation_id, path),
        }));
        self.write(statements).await
    }
}

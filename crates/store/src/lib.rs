//! Knowhow's database. The store keeps what it is given; the rules live above it.
//!
//! Each query is written once, in SQL that SQLite and PostgreSQL share. A write is a list of
//! statements that commit together, and it returns only once they are on disk.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! let store = knowhow_store::Store::open(&knowhow_store::Database::Memory).await.unwrap();
//! assert!(store.space("home", knowhow_store::OWNER).await.unwrap().is_some());
//! # }
//! ```

mod backend;
mod backup;
mod blobs;
mod chunks;
mod conversations;
mod embeddings;
mod error;
mod grants;
mod messages;
mod migrate;
#[cfg(feature = "postgres")]
mod postgres;
mod records;
mod relays;
mod replicas;
mod sessions;
mod share_links;
mod skill_changes;
mod skills;
mod source;
mod spaces;
mod sql;
mod sqlite;
mod tokens;
mod turns;
mod users;
mod uses;
mod workspace_files;

use std::sync::Arc;

use backend::Backend;
pub use backend::{Database, PostgresUrl};
pub use backup::{BackupError, backup, restore};
pub use chunks::{BlobError, BlobStream, CHUNK_BYTES, NewBlob};
pub use conversations::{ConversationFilter, ConversationRow};
pub use embeddings::EmbeddingRow;
pub use error::{Conflict, StoreError};
pub use grants::{SecretInfoRow, SecretRow};
pub use messages::{MessageRow, NewMessage, Role};
pub use records::{NewPrefix, PrefixRow, Reader, SummaryRow, TurnRow};
pub use relays::RelayRow;
pub use sessions::{SessionRow, StoredSession};
pub use share_links::ShareLinkRow;
pub use skill_changes::SkillChanges;
pub use skills::{RevisionRow, SkillFilter, SkillRow, SkillWrite};
pub use source::SourceId;
pub use spaces::{HOME, MemberRow, SpaceRow};
pub use tokens::TokenRow;
pub use turns::{Lease, NewTurn};
pub use users::{OWNER, UserRow};
pub use uses::UsesRow;
pub use workspace_files::{WorkspaceChange, WorkspaceFile};

/// A handle on the database. Clones share its connections.
#[derive(Debug, Clone)]
pub struct Store {
    db: Arc<Backend>,
}

impl Store {
    /// Opens the database and brings its schema up to date.
    pub async fn open(database: &Database) -> Result<Self, StoreError> {
        let store = Self::on(Backend::connect(database).await?);
        store.migrate(migrate::VERSION).await?;
        Ok(store)
    }

    /// Clears what was deleted from SQLite's log: now, or else as soon as no reader needs the log.
    pub async fn scrub_soon(&self) {
        self.db.scrub_soon().await;
    }

    fn on(backend: Backend) -> Self {
        Self { db: Arc::new(backend) }
    }
}

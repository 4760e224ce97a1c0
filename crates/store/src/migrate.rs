#[path = "migrations/10_converted.rs"]
mod converted;

use crate::sql::statement;
use crate::{Conflict, Store, StoreError};

/// Only ever appended to. A `;` at the end of a line ends a statement.
const MIGRATIONS: &[&str] = &[
    include_str!("migrations/1_conversations.sql"),
    include_str!("migrations/2_teams.sql"),
    include_str!("migrations/3_turns.sql"),
    include_str!("migrations/4_search.sql"),
    include_str!("migrations/5_sharing.sql"),
    include_str!("migrations/6_replicas.sql"),
    include_str!("migrations/7_upkeep.sql"),
    include_str!("migrations/8_skill_changes.sql"),
    include_str!("migrations/9_parts.sql"),
    include_str!("migrations/10_converted.sql"),
    include_str!("migrations/11_files.sql"),
    include_str!("migrations/12_grants.sql"),
    include_str!("migrations/13_switched_off.sql"),
];

/// The version whose script follows [`converted::convert`].
const CONVERTED: usize = 10;

pub(crate) const VERSION: usize = MIGRATIONS.len();

impl Store {
    /// The schema's version. It fails if the database can't be reached, or is newer than this program.
    pub async fn version(&self) -> Result<usize, StoreError> {
        let applied = self.one(statement!("SELECT COALESCE(MAX(version), 0) FROM migrations")).await?;
        let (found,): (usize,) = applied.unwrap_or_default();
        if found > VERSION { Err(StoreError::TooNew { found, known: VERSION }) } else { Ok(found) }
    }

    pub(crate) async fn migrate(&self, up_to: usize) -> Result<(), StoreError> {
        self.db.prepare_schema().await?;
        let found = self.version().await?;
        for (script, version) in MIGRATIONS.iter().zip(1..=up_to).skip(found) {
            if version == CONVERTED {
                Box::pin(converted::convert(self)).await?;
            }
            let claim =
                statement!("INSERT INTO migrations (version) VALUES (?1) ON CONFLICT DO NOTHING", version);
            let steps = script.split_terminator(";\n").map(|sql| statement!(sql));
            match self.write([claim.or(Conflict::Stale)].into_iter().chain(steps).collect::<Vec<_>>()).await {
                // A process that started at the same time has applied it.
                Ok(()) | Err(StoreError::Conflict(Conflict::Stale)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

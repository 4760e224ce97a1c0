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
];

impl Store {
    pub(crate) async fn migrate(&self) -> Result<(), StoreError> {
        self.write([statement!("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)")])
            .await?;
        let applied = self.one(statement!("SELECT COALESCE(MAX(version), 0) FROM migrations")).await?;
        let (found,): (usize,) = applied.unwrap_or_default();
        if found > MIGRATIONS.len() {
            return Err(StoreError::TooNew { found, known: MIGRATIONS.len() });
        }
        for (script, version) in MIGRATIONS.iter().zip(1_usize..).skip(found) {
            let claim = statement!("INSERT INTO migrations VALUES (?1) ON CONFLICT DO NOTHING", version);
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

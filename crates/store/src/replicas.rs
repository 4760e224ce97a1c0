use std::time::Duration;

use uuid::Uuid;

use crate::sql::{now, statement};
use crate::{Store, StoreError};

impl Store {
    /// Notes that this replica is alive, forgets those that have been silent for `silence`, and gives the
    /// setups of the others.
    pub async fn greet_replicas(
        &self,
        id: Uuid,
        setup: &str,
        silence: Duration,
    ) -> Result<Vec<String>, StoreError> {
        let silence = i64::try_from(silence.as_micros()).unwrap_or(i64::MAX);
        let greet = concat!(
            "INSERT INTO replicas (id, setup, seen_at) VALUES (?1, ?2, ",
            now!(),
            ") ON CONFLICT (id) DO UPDATE SET setup = ?2, seen_at = excluded.seen_at"
        );
        let forget = statement!(concat!("DELETE FROM replicas WHERE seen_at < ", now!(), " - ?1"), silence);
        self.write([forget, statement!(greet, id, setup)]).await?;
        let others = self.all(statement!("SELECT setup FROM replicas WHERE id <> ?1", id)).await?;
        Ok(others.into_iter().map(|(setup,)| setup).collect())
    }

    pub async fn leave_replicas(&self, id: Uuid) -> Result<(), StoreError> {
        self.write([statement!("DELETE FROM replicas WHERE id = ?1", id)]).await
    }
}

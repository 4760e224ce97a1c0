//! How processes tell each other of a running turn: its followers' wishes one way, its events the other.

use uuid::Uuid;

use crate::sql::{Statement, now, row, statement};
use crate::{Store, StoreError};

row! {
    /// What the followers in other processes want of a turn.
    pub struct RelayRow {
        pub turn_id: Uuid,
        pub conversation_id: Uuid,
        pub cancelled: bool,
        /// The latest question that one of them answered, and how.
        pub question: Option<usize>,
        pub approved: Option<bool>,
        /// Whether its turn ended long enough ago for every follower to have read it.
        pub is_spent: bool,
    }
}

macro_rules! has_ended {
    () => {
        concat!(
            "NOT EXISTS (SELECT 1 FROM conversations c
                 WHERE c.id = relays.conversation_id AND c.turn_id = relays.turn_id AND c.turn_until > ",
            now!(),
            " - 60000000)"
        )
    };
}

macro_rules! is_spent {
    () => {
        concat!("touched_at < ", now!(), " - 30000000 AND ", has_ended!())
    };
}

/// For a purge: a relay has copies of what its turn's tools gave.
pub(crate) fn delete_ended_relays() -> Statement {
    statement!(concat!("DELETE FROM relays WHERE ", has_ended!()))
}

impl Store {
    /// Asks the process that runs the turn to write down its events.
    pub async fn open_relay(&self, conversation_id: Uuid, turn_id: Uuid) -> Result<(), StoreError> {
        let sql = concat!(
            "INSERT INTO relays (turn_id, conversation_id, touched_at) SELECT ?2, id, ",
            now!(),
            " FROM conversations WHERE id = ?1 ON CONFLICT DO NOTHING"
        );
        self.write([statement!(sql, conversation_id, turn_id)]).await
    }

    pub async fn relay_cancel(&self, turn_id: Uuid) -> Result<(), StoreError> {
        self.write([statement!("UPDATE relays SET cancelled = 1 WHERE turn_id = ?1", turn_id)]).await
    }

    /// Only the first answer to each question is kept.
    pub async fn relay_answer(
        &self,
        turn_id: Uuid,
        question: usize,
        approved: bool,
    ) -> Result<(), StoreError> {
        let sql = "UPDATE relays SET question = ?2, approved = ?3 WHERE turn_id = ?1 AND COALESCE(question, -1) < ?2";
        self.write([statement!(sql, turn_id, question, approved)]).await
    }

    pub async fn relays(&self) -> Result<Vec<RelayRow>, StoreError> {
        self.all(statement!(concat!(
            "SELECT turn_id, conversation_id, cancelled, question, approved, CASE WHEN ",
            is_spent!(),
            " THEN 1 ELSE 0 END FROM relays"
        )))
        .await
    }

    pub async fn delete_spent_relays(&self) -> Result<(), StoreError> {
        self.write([statement!(concat!("DELETE FROM relays WHERE ", is_spent!()))]).await
    }

    /// Adds each turn's batch with this number, unless it has one or its relay is gone.
    pub async fn add_batches(&self, batches: Vec<(Uuid, usize, String)>) -> Result<(), StoreError> {
        let add = |(turn_id, number, batch): (Uuid, usize, String)| {
            let insert = "INSERT INTO relay_batches (turn_id, number, batch)
                 SELECT turn_id, ?2, ?3 FROM relays WHERE turn_id = ?1 ON CONFLICT DO NOTHING";
            [
                statement!(
                    concat!("UPDATE relays SET touched_at = ", now!(), " WHERE turn_id = ?1"),
                    turn_id
                ),
                statement!(insert, turn_id, number, batch),
            ]
        };
        self.write(batches.into_iter().flat_map(add).collect::<Vec<_>>()).await
    }

    /// In order, from the one with this number.
    pub async fn batches(&self, turn_id: Uuid, first: usize) -> Result<Vec<String>, StoreError> {
        let sql = "SELECT batch FROM relay_batches WHERE turn_id = ?1 AND number >= ?2 ORDER BY number";
        Ok(self.all(statement!(sql, turn_id, first)).await?.into_iter().map(|(batch,)| batch).collect())
    }
}

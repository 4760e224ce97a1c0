use jiff::Timestamp;
use uuid::Uuid;

use crate::sql::{row, statement};
use crate::{Store, StoreError};

row! {
    /// A token that hasn't expired, with its user.
    pub struct TokenRow {
        pub id: Uuid,
        pub user_id: Uuid,
        pub user_name: String,
        pub guest_of: Option<Uuid>,
        pub label: String,
        pub agent: Option<String>,
        /// Separated by spaces.
        pub origins: String,
        pub created_at: Timestamp,
        pub expires_at: Option<Timestamp>,
    }
}

macro_rules! select_tokens {
    ($rest:literal $(, $param:expr)*) => {
        statement!(
            concat!(
                "SELECT t.id, u.id, u.name, u.guest_of, t.label, t.agent, t.origins, t.created_at, t.expires_at
                 FROM tokens t JOIN users u ON u.id = t.user_id
                 WHERE (t.expires_at IS NULL OR t.expires_at > ?1) AND ",
                $rest
            ),
            Timestamp::now()
            $(, $param)*
        )
    };
}

impl Store {
    pub async fn token_by_hash(&self, hash: &str) -> Result<Option<TokenRow>, StoreError> {
        self.one(select_tokens!("t.hash = ?2", hash)).await
    }

    pub async fn token(&self, id: Uuid) -> Result<Option<TokenRow>, StoreError> {
        self.one(select_tokens!("t.id = ?2", id)).await
    }

    /// One user's and those of the guests in spaces that they manage, or everyone's: oldest first, from after `after`.
    pub async fn tokens(
        &self,
        user_id: Option<Uuid>,
        after: Uuid,
        limit: usize,
    ) -> Result<Vec<TokenRow>, StoreError> {
        self.all(select_tokens!(
            "(u.id = COALESCE(?2, u.id) OR u.guest_of IN (SELECT space_id FROM members WHERE user_id = ?2 AND is_manager = 1))
             AND t.id > ?3 ORDER BY t.id LIMIT ?4",
            user_id,
            after,
            limit
        ))
        .await
    }

    /// Also clears out those that have expired.
    pub async fn create_token(&self, token: &TokenRow, hash: &str) -> Result<(), StoreError> {
        let insert = statement!(
            "INSERT INTO tokens (id, hash, user_id, label, agent, origins, created_at, expires_at)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
            token.id,
            hash,
            token.user_id,
            &*token.label,
            token.agent.clone(),
            &*token.origins,
            token.created_at,
            token.expires_at,
        );
        self.write([statement!("DELETE FROM tokens WHERE expires_at < ?1", token.created_at), insert]).await
    }

    pub async fn delete_token(&self, id: Uuid) -> Result<(), StoreError> {
        self.write([statement!("DELETE FROM tokens WHERE id = ?1", id)]).await
    }
}

use uuid::{Uuid, uuid};

use crate::sql::{KEY_BYTES, row, statement};
use crate::{Store, StoreError};

/// The user that every database starts with.
pub const OWNER: Uuid = uuid!("00000000-0000-4000-8000-000000000001");

row! {
    pub struct UserRow {
        pub id: Uuid,
        pub name: String,
        /// The space of a product's end user.
        pub guest_of: Option<Uuid>,
    }
}

impl Store {
    /// The user with this name or id. A guest is found only by id.
    pub async fn user(&self, key: &str) -> Result<Option<UserRow>, StoreError> {
        if key.len() > KEY_BYTES {
            return Ok(None);
        }
        let sql = "SELECT id, name, guest_of FROM users WHERE name = ?1 AND guest_of IS NULL OR id = ?1";
        self.one(statement!(sql, key)).await
    }

    /// Those who are no guests: by name, from after `after`.
    pub async fn users(&self, after: &str, limit: usize) -> Result<Vec<UserRow>, StoreError> {
        let sql = "SELECT id, name, guest_of FROM users WHERE guest_of IS NULL AND name > ?1 ORDER BY name LIMIT ?2";
        self.all(statement!(sql, after, limit)).await
    }

    /// Does nothing if the id exists.
    pub async fn create_user(&self, user: &UserRow) -> Result<(), StoreError> {
        let sql = "INSERT INTO users (id, name, guest_of) VALUES (?1, ?2, ?3) ON CONFLICT (id) DO NOTHING";
        self.write([statement!(sql, user.id, &*user.name, user.guest_of)]).await
    }

    /// With their tokens, memberships and conversations.
    pub async fn delete_user(&self, id: Uuid) -> Result<(), StoreError> {
        let prefixes = statement!(
            "DELETE FROM prefixes WHERE NOT EXISTS (SELECT 1 FROM turns WHERE prefix_digest = digest)"
        );
        let user = statement!("DELETE FROM users WHERE id = ?1", id);
        self.write([user, prefixes, crate::blobs::delete_unused_blobs()]).await?;
        self.delete_loose_chunks().await?;
        self.scrub_soon().await;
        Ok(())
    }
}

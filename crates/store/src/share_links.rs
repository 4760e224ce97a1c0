use jiff::Timestamp;
use uuid::Uuid;

use crate::sql::{row, statement};
use crate::{Conflict, Store, StoreError};

row! {
    /// A share link, with the user who made it.
    pub struct ShareLinkRow {
        pub id: Uuid,
        pub space_id: Uuid,
        pub user_id: Uuid,
        pub user_name: String,
        /// `None` if they aren't a member of the space.
        pub is_manager: Option<bool>,
        pub label: String,
        pub created_at: Timestamp,
    }
}

macro_rules! select_links {
    ($rest:literal) => {
        concat!(
            "SELECT l.id, l.space_id, u.id, u.name, m.is_manager, l.label, l.created_at
             FROM share_links l JOIN users u ON u.id = l.user_id
             LEFT JOIN members m ON m.space_id = l.space_id AND m.user_id = u.id ",
            $rest
        )
    };
}

impl Store {
    pub async fn share_link(&self, hash: &str) -> Result<Option<ShareLinkRow>, StoreError> {
        self.one(statement!(select_links!("WHERE l.hash = ?1"), hash)).await
    }

    /// Oldest first, from after `after`.
    pub async fn share_links(
        &self,
        space_id: Uuid,
        after: Uuid,
        limit: usize,
    ) -> Result<Vec<ShareLinkRow>, StoreError> {
        let sql = select_links!("WHERE l.space_id = ?1 AND l.id > ?2 ORDER BY l.id LIMIT ?3");
        self.all(statement!(sql, space_id, after, limit)).await
    }

    pub async fn create_share_link(&self, link: &ShareLinkRow, hash: &str) -> Result<(), StoreError> {
        let sql = "INSERT INTO share_links (id, hash, space_id, user_id, label, created_at)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
        self.write([statement!(
            sql,
            link.id,
            hash,
            link.space_id,
            link.user_id,
            &*link.label,
            link.created_at
        )])
        .await
    }

    /// Whether the space had it.
    pub async fn delete_share_link(&self, space_id: Uuid, id: Uuid) -> Result<bool, StoreError> {
        let delete = statement!("DELETE FROM share_links WHERE space_id = ?1 AND id = ?2", space_id, id);
        match self.write([delete.or(Conflict::Stale)]).await {
            Err(StoreError::Conflict(Conflict::Stale)) => Ok(false),
            deleted => deleted.map(|()| true),
        }
    }
}

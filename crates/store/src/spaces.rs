use uuid::{Uuid, uuid};

use crate::sql::{row, statement};
use crate::{Store, StoreError};

/// The user that every database starts with.
pub const OWNER: Uuid = uuid!("00000000-0000-4000-8000-000000000001");
/// The space that every database starts with.
pub const HOME: Uuid = uuid!("00000000-0000-4000-8000-000000000002");

row! {
    pub struct SpaceRow {
        pub id: Uuid,
        pub name: String,
        pub archived: bool,
    }
}

impl Store {
    /// The space with this name or id.
    pub async fn space(&self, key: &str) -> Result<Option<SpaceRow>, StoreError> {
        self.one(statement!("SELECT id, name, archived FROM spaces WHERE name = ?1 OR id = ?1", key)).await
    }
}

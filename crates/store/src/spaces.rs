use jiff::Timestamp;
use uuid::{Uuid, uuid};

use crate::sql::{KEY_BYTES, row, statement};
use crate::{Conflict, Store, StoreError};

/// The space that every database starts with.
pub const HOME: Uuid = uuid!("00000000-0000-4000-8000-000000000002");

row! {
    /// A space, and one user's place in it.
    pub struct SpaceRow {
        pub id: Uuid,
        pub name: String,
        pub archived: bool,
        pub skill_count: usize,
        /// `None` if the user isn't a member.
        pub is_manager: Option<bool>,
    }
}

row! {
    pub struct MemberRow {
        pub user_id: Uuid,
        pub name: String,
        pub is_manager: bool,
    }
}

macro_rules! select_spaces {
    ($rest:literal) => {
        concat!(
            "SELECT s.id, s.name, s.archived, s.skill_count, m.is_manager
             FROM spaces s LEFT JOIN members m ON m.space_id = s.id AND m.user_id = ?1 ",
            $rest
        )
    };
}

impl Store {
    /// The space with this name or id.
    pub async fn space(&self, key: &str, user_id: Uuid) -> Result<Option<SpaceRow>, StoreError> {
        if key.len() > KEY_BYTES {
            return Ok(None);
        }
        self.one(statement!(select_spaces!("WHERE s.name = ?2 OR s.id = ?2"), user_id, key)).await
    }

    /// The first space that the user was added to.
    pub async fn first_space(&self, user_id: Uuid) -> Result<Option<SpaceRow>, StoreError> {
        self.one(statement!(
            select_spaces!("WHERE m.user_id = ?1 ORDER BY m.added_at, s.id LIMIT 1"),
            user_id
        ))
        .await
    }

    /// By name, from after `after`: the user's spaces, or all.
    pub async fn spaces(
        &self,
        user_id: Uuid,
        all: bool,
        after: &str,
        limit: usize,
    ) -> Result<Vec<SpaceRow>, StoreError> {
        let sql = select_spaces!(
            "WHERE (?2 = 1 OR m.user_id IS NOT NULL) AND s.name > ?3 ORDER BY s.name LIMIT ?4"
        );
        self.all(statement!(sql, user_id, all, after, limit)).await
    }

    pub async fn version_of_skills(&self, space_id: Uuid) -> Result<usize, StoreError> {
        let row = self.one(statement!("SELECT skills_version FROM spaces WHERE id = ?1", space_id)).await?;
        Ok(row.map_or(0, |(version,)| version))
    }

    pub async fn create_space(&self, id: Uuid, name: &str) -> Result<(), StoreError> {
        self.write([statement!("INSERT INTO spaces (id, name) VALUES (?1, ?2)", id, name)]).await
    }

    /// Changes what is given.
    pub async fn update_space(
        &self,
        id: Uuid,
        name: Option<&str>,
        archived: Option<bool>,
    ) -> Result<(), StoreError> {
        let sql =
            "UPDATE spaces SET name = COALESCE(?2, name), archived = COALESCE(?3, archived) WHERE id = ?1";
        self.write([statement!(sql, id, name, archived)]).await
    }

    /// By name, from after `after`.
    pub async fn members(
        &self,
        space_id: Uuid,
        after: &str,
        limit: usize,
    ) -> Result<Vec<MemberRow>, StoreError> {
        self.all(statement!(
            "SELECT u.id, u.name, m.is_manager FROM members m JOIN users u ON u.id = m.user_id
             WHERE m.space_id = ?1 AND u.name > ?2 ORDER BY u.name LIMIT ?3",
            space_id,
            after,
            limit,
        ))
        .await
    }

    /// Adds the member. One who is there already gets the role if `may_exist`, and is otherwise a conflict.
    pub async fn set_member(
        &self,
        space_id: Uuid,
        user_id: Uuid,
        is_manager: bool,
        may_exist: bool,
    ) -> Result<(), StoreError> {
        let sql = "INSERT INTO members (space_id, user_id, is_manager, added_at) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT (space_id, user_id) DO UPDATE SET is_manager = ?3 WHERE ?5 = 1";
        let write = statement!(sql, space_id, user_id, is_manager, Timestamp::now(), may_exist);
        self.write([write.or(Conflict::NameTaken)]).await
    }

    pub async fn remove_member(&self, space_id: Uuid, user_id: Uuid) -> Result<(), StoreError> {
        self.write([statement!(
            "DELETE FROM members WHERE space_id = ?1 AND user_id = ?2",
            space_id,
            user_id
        )])
        .await
    }
}

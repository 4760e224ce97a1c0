use jiff::Timestamp;
use uuid::Uuid;

use crate::sql::{Statement, now, row, statement};
use crate::{SessionRow, Store, StoreError};

row! {
    pub struct ConversationRow {
        pub id: Uuid,
        pub user_id: Uuid,
        pub space_id: Uuid,
        pub space_name: String,
        pub space_archived: bool,
        pub skills_version: usize,
        /// Whether its user is a member of its space.
        pub is_member: bool,
        pub is_manager: bool,
        /// Who answers, unless a turn says otherwise.
        pub agent: String,
        /// `None` until the first message.
        pub title: Option<String>,
        pub message_count: usize,
        /// The turn whose lease holds.
        pub running_turn: Option<Uuid>,
        pub created_at: Timestamp,
        pub updated_at: Timestamp,
    }
}

/// Which of a user's conversations to list.
#[derive(Debug, Clone, Copy)]
pub struct ConversationFilter<'a> {
    pub user_id: Uuid,
    /// In the title or the start of the first message, in any case.
    pub containing: &'a str,
    pub space_id: Option<Uuid>,
    pub agent: Option<&'a str>,
    pub needs_membership: bool,
    pub needs_message: bool,
}

macro_rules! select_conversations {
    ($rest:literal) => {
        concat!(
            "SELECT c.id, c.user_id, s.id, s.name, s.archived, s.skills_version,
                 CASE WHEN m.user_id IS NULL THEN 0 ELSE 1 END, COALESCE(m.is_manager, 0),
                 c.agent, c.title, c.message_count,
                 CASE WHEN c.turn_until > ",
            now!(),
            " THEN c.turn_id END, c.created_at, c.updated_at
             FROM conversations c JOIN spaces s ON s.id = c.space_id
             LEFT JOIN members m ON m.space_id = c.space_id AND m.user_id = c.user_id ",
            $rest
        )
    };
}

impl Store {
    /// Makes a conversation together with its first session.
    pub async fn create_conversation(
        &self,
        first: &SessionRow,
        space_id: Uuid,
        user_id: Uuid,
    ) -> Result<(), StoreError> {
        let conversation = insert_conversation(first.conversation_id, space_id, user_id, &first.agent);
        self.write([conversation, first.insert()]).await
    }

    /// Makes a conversation with no session, so that it doesn't expire with one.
    pub async fn create_bare_conversation(
        &self,
        id: Uuid,
        space_id: Uuid,
        user_id: Uuid,
        agent: &str,
    ) -> Result<(), StoreError> {
        self.write([insert_conversation(id, space_id, user_id, agent)]).await
    }

    pub async fn conversation(&self, id: Uuid) -> Result<Option<ConversationRow>, StoreError> {
        self.one(statement!(select_conversations!("WHERE c.id = ?1"), id)).await
    }

    /// Whether each of these conversations is there, in their order.
    pub async fn conversations_exist(&self, ids: &[Uuid]) -> Result<Vec<bool>, StoreError> {
        let query = |id: &Uuid| statement!("SELECT id FROM conversations WHERE id = ?1", *id);
        Ok(self.each::<(Uuid,)>(ids.iter().map(query).collect()).await?.iter().map(Option::is_some).collect())
    }

    /// The latest first, from after `cursor`.
    pub async fn conversations(
        &self,
        filter: ConversationFilter<'_>,
        cursor: Option<(Timestamp, Uuid)>,
        limit: usize,
    ) -> Result<Vec<ConversationRow>, StoreError> {
        let literal =
            filter.containing.to_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_");
        let (updated_at, id) = cursor.unwrap_or((Timestamp::MAX, Uuid::max()));
        self.all(statement!(
            select_conversations!(
                "WHERE c.user_id = ?1 AND (c.updated_at, c.id) < (?2, ?3)
                     AND (COALESCE(c.folded_title, '') LIKE ?4 ESCAPE '!' OR c.folded_opening LIKE ?4 ESCAPE '!')
                     AND c.space_id = COALESCE(?5, c.space_id) AND c.agent = COALESCE(?6, c.agent)
                     AND (?7 = 0 OR m.user_id IS NOT NULL) AND c.message_count >= ?8
                 ORDER BY c.updated_at DESC, c.id DESC LIMIT ?9"
            ),
            filter.user_id,
            updated_at,
            id,
            format!("%{literal}%"),
            filter.space_id,
            filter.agent,
            filter.needs_membership,
            filter.needs_message,
            limit,
        ))
        .await
    }

    pub async fn rename_conversation(&self, id: Uuid, title: &str) -> Result<(), StoreError> {
        let sql = "UPDATE conversations SET title = ?2, folded_title = ?3 WHERE id = ?1";
        self.write([statement!(sql, id, title, title.to_lowercase())]).await
    }

    /// With its sessions and messages.
    pub async fn delete_conversation(&self, id: Uuid) -> Result<(), StoreError> {
        // A host's context may have put this user's own details in the system text.
        let prefixes = statement!(
            "DELETE FROM prefixes WHERE digest IN (SELECT prefix_digest FROM turns WHERE conversation_id = ?1)
                 AND space_id = (SELECT space_id FROM conversations WHERE id = ?1)
                 AND NOT EXISTS (SELECT 1 FROM turns WHERE prefix_digest = digest AND conversation_id <> ?1)",
            id,
        );
        let conversation = statement!("DELETE FROM conversations WHERE id = ?1", id);
        self.write([prefixes, crate::blobs::delete_blobs_of(id), conversation]).await?;
        self.delete_loose_chunks().await?;
        self.scrub_soon().await;
        Ok(())
    }
}

fn insert_conversation(id: Uuid, space_id: Uuid, user_id: Uuid, agent: &str) -> Statement {
    statement!(
        "INSERT INTO conversations (id, space_id, user_id, agent, created_at, updated_at)
         VALUES (?1, ?2, ?3, ?4, ?5, ?5)",
        id,
        space_id,
        user_id,
        agent,
        Timestamp::now(),
    )
}

use jiff::Timestamp;
use uuid::Uuid;

use crate::sql::{Statement, row, statement};
use crate::{Store, StoreError};

row! {
    pub struct ConversationRow {
        pub id: Uuid,
        pub space_id: Uuid,
        pub user_id: Uuid,
        /// `None` until the first message.
        pub title: Option<String>,
        pub message_count: usize,
        pub created_at: Timestamp,
        pub updated_at: Timestamp,
    }
}

row! {
    /// A client's handle on a conversation with one agent.
    pub struct SessionRow {
        pub id: Uuid,
        pub agent: String,
        pub conversation_id: Uuid,
        pub user_id: Uuid,
        pub space_id: Uuid,
        /// When the running turn's lease ends, if there is one.
        pub turn_until: Option<Timestamp>,
    }
}

macro_rules! select_conversations {
    ($rest:literal) => {
        concat!(
            "SELECT id, space_id, user_id, title, message_count, created_at, updated_at FROM conversations ",
            $rest
        )
    };
}

impl Store {
    /// Makes the session's conversation too, if it is new.
    pub async fn create_session(&self, session: &SessionRow) -> Result<(), StoreError> {
        let conversation = statement!(
            "INSERT INTO conversations (id, space_id, user_id, created_at, updated_at)
             VALUES (?1, ?2, ?3, ?4, ?4) ON CONFLICT DO NOTHING",
            session.conversation_id,
            session.space_id,
            session.user_id,
            Timestamp::now(),
        );
        self.write([conversation, insert_session(session)]).await
    }

    pub async fn session(&self, id: Uuid) -> Result<Option<SessionRow>, StoreError> {
        self.one(statement!(
            "SELECT s.id, s.agent, c.id, c.user_id, c.space_id, c.turn_until
             FROM sessions s JOIN conversations c ON c.id = s.conversation_id WHERE s.id = ?1",
            id,
        ))
        .await
    }

    pub async fn conversation(&self, id: Uuid) -> Result<Option<ConversationRow>, StoreError> {
        self.one(statement!(select_conversations!("WHERE id = ?1"), id)).await
    }

    /// A user's conversations that have a message, the latest first, from after `cursor`.
    pub async fn conversations(
        &self,
        user_id: Uuid,
        containing: &str,
        cursor: Option<(Timestamp, Uuid)>,
        limit: usize,
    ) -> Result<Vec<ConversationRow>, StoreError> {
        let literal = containing.to_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_");
        let (updated_at, id) = cursor.unwrap_or((Timestamp::MAX, Uuid::max()));
        self.all(statement!(
            select_conversations!(
                "WHERE user_id = ?1 AND (updated_at, id) < (?2, ?3) AND search_text LIKE ?4 ESCAPE '!'
                 ORDER BY updated_at DESC, id DESC LIMIT ?5"
            ),
            user_id,
            updated_at,
            id,
            format!("%{literal}%"),
            limit,
        ))
        .await
    }
}

fn insert_session(session: &SessionRow) -> Statement {
    statement!(
        "INSERT INTO sessions VALUES (?1, ?2, ?3)",
        session.id,
        session.conversation_id,
        &*session.agent
    )
}

use jiff::Timestamp;
use uuid::Uuid;

use crate::sql::{Statement, row, statement};
use crate::{Store, StoreError};

row! {
    pub struct ConversationRow {
        pub id: Uuid,
        pub user_id: Uuid,
        pub space_id: Uuid,
        pub space_name: String,
        pub space_archived: bool,
        /// Who answers, unless a turn says otherwise.
        pub agent: String,
        /// `None` until the first message.
        pub title: Option<String>,
        pub message_count: usize,
        /// When the running turn's lease ends, if there is one.
        pub turn_until: Option<Timestamp>,
        pub created_at: Timestamp,
        pub updated_at: Timestamp,
    }
}

row! {
    /// A client's handle on a conversation with one agent.
    pub struct SessionRow {
        pub id: Uuid,
        pub conversation_id: Uuid,
        pub agent: String,
    }
}

macro_rules! select_conversations {
    ($rest:literal) => {
        concat!(
            "SELECT c.id, c.user_id, s.id, s.name, s.archived, c.agent, c.title, c.message_count,
                 c.turn_until, c.created_at, c.updated_at
             FROM conversations c JOIN spaces s ON s.id = c.space_id ",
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
        let conversation = statement!(
            "INSERT INTO conversations (id, space_id, user_id, agent, created_at, updated_at)
             VALUES (?1, ?2, ?3, ?4, ?5, ?5)",
            first.conversation_id,
            space_id,
            user_id,
            &*first.agent,
            Timestamp::now(),
        );
        self.write([conversation, insert_session(first)]).await
    }

    pub async fn create_session(&self, session: &SessionRow) -> Result<(), StoreError> {
        self.write([insert_session(session)]).await
    }

    pub async fn session(&self, id: Uuid) -> Result<Option<SessionRow>, StoreError> {
        self.one(statement!("SELECT id, conversation_id, agent FROM sessions WHERE id = ?1", id)).await
    }

    pub async fn conversation(&self, id: Uuid) -> Result<Option<ConversationRow>, StoreError> {
        self.one(statement!(select_conversations!("WHERE c.id = ?1"), id)).await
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
                "WHERE c.user_id = ?1 AND (c.updated_at, c.id) < (?2, ?3) AND c.search_text LIKE ?4 ESCAPE '!'
                 ORDER BY c.updated_at DESC, c.id DESC LIMIT ?5"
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

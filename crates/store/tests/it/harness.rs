//! New databases, and rows to put in them.

use std::time::Duration;

use jiff::Timestamp;
use knowhow_store::{
    Database, HOME, Lease, MessageRow, NewMessage, NewTurn, OWNER, Role, SessionRow, Store, StoreError,
};
use uuid::Uuid;

pub(crate) fn file() -> (tempfile::TempDir, Database) {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::Sqlite(folder.path().join("test.db"));
    (folder, database)
}

/// A new database: a file or, with `KNOWHOW_TEST_POSTGRES` set to a server's URL, a schema there.
pub(crate) fn database() -> (tempfile::TempDir, Database) {
    let (folder, file) = file();
    let schema = |url| Database::postgres(format!("{url}?schema=test_{}", Uuid::new_v4().simple()));
    (folder, std::env::var("KNOWHOW_TEST_POSTGRES").map_or(file, schema))
}

pub(crate) async fn conversation(store: &Store) -> Uuid {
    let conversation_id = Uuid::now_v7();
    let session = SessionRow { id: Uuid::now_v7(), conversation_id, agent: "north".into() };
    store.create_conversation(&session, HOME, OWNER).await.unwrap();
    conversation_id
}

pub(crate) fn lease(conversation_id: Uuid, seconds: u64) -> Lease {
    Lease { conversation_id, turn_id: Uuid::now_v7(), term: Duration::from_secs(seconds) }
}

pub(crate) fn message(role: Role, text: &str) -> NewMessage {
    let (id, created_at) = (Uuid::now_v7(), Timestamp::now());
    let row = MessageRow {
        position: 0,
        id,
        turn_id: id,
        role,
        agent: "north".into(),
        created_at,
        source: None,
        unfinished: false,
        detail: None,
        text: text.into(),
    };
    NewMessage { row, blobs: Vec::new(), skills: Vec::new() }
}

pub(crate) async fn begin(store: &Store, lease: Lease, text: &str) -> Result<(), StoreError> {
    let message = message(Role::User, text);
    let turn = NewTurn { title: "title".into(), message, prefix: "d".into(), setup: String::new() };
    store.begin_turn(lease, turn, false).await
}

pub(crate) async fn texts(store: &Store, conversation: Uuid) -> Vec<String> {
    store.history(conversation).await.unwrap().into_iter().map(|message| message.text).collect()
}

#![cfg(test)]

use std::time::Duration;

use jiff::Timestamp;
use knowhow_store::{
    Conflict, Database, HOME, Lease, MessageRow, OWNER, PrefixRow, Role, SessionRow, Store, StoreError,
};
use uuid::Uuid;

fn file() -> (tempfile::TempDir, Database) {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::Sqlite(folder.path().join("test.db"));
    (folder, database)
}

async fn conversation(store: &Store) -> Uuid {
    let conversation_id = Uuid::now_v7();
    let session = SessionRow { id: Uuid::now_v7(), conversation_id, agent: "north".into() };
    store.create_conversation(&session, HOME, OWNER).await.unwrap();
    conversation_id
}

fn lease(conversation_id: Uuid, seconds: u64) -> Lease {
    Lease { conversation_id, turn_id: Uuid::now_v7(), term: Duration::from_secs(seconds) }
}

fn message(role: Role, text: &str) -> MessageRow {
    let (id, created_at) = (Uuid::now_v7(), Timestamp::now());
    MessageRow {
        position: 0,
        id,
        turn_id: id,
        role,
        agent: "north".into(),
        created_at,
        source: None,
        detail: None,
        text: text.into(),
    }
}

async fn begin(store: &Store, lease: Lease, text: &str) -> Result<(), StoreError> {
    let prefix = PrefixRow { digest: "d".into(), tools: String::new(), system: String::new() };
    store.begin_turn(lease, "title", message(Role::User, text), prefix, String::new()).await
}

async fn texts(store: &Store, conversation: Uuid) -> Vec<String> {
    store.history(conversation).await.unwrap().into_iter().map(|message| message.text).collect()
}

#[tokio::test]
async fn of_many_claims_from_two_connections_one_wins_and_the_rest_store_nothing() {
    let (_folder, database) = file();
    let stores = [Store::open(&database).await.unwrap(), Store::open(&database).await.unwrap()];
    let id = conversation(&stores[0]).await;
    let mut claims = tokio::task::JoinSet::new();
    for store in stores.clone().into_iter().cycle().take(20) {
        claims.spawn(async move { begin(&store, lease(id, 60), "hi").await });
    }
    let outcomes = claims.join_all().await;
    let lost = outcomes.iter().filter(|o| matches!(o, Err(StoreError::Conflict(Conflict::TurnInProgress))));
    assert_eq!(lost.count(), 19);
    assert_eq!(texts(&stores[1], id).await, ["hi"]);
}

#[tokio::test]
async fn an_expired_lease_goes_to_the_next_turn_and_its_holder_can_write_no_more() {
    let store = Store::open(&Database::Memory).await.unwrap();
    let id = conversation(&store).await;
    let (dead, next) = (lease(id, 0), lease(id, 60));
    begin(&store, dead, "one").await.unwrap();
    tokio::time::sleep(Duration::from_millis(2)).await;
    begin(&store, next, "two").await.unwrap();

    let late = store.end_turn(dead, Some(message(Role::Assistant, "late")), String::new()).await;
    assert!(matches!(late, Err(StoreError::Conflict(Conflict::LeaseLost))));
    store.end_turn(next, Some(message(Role::Assistant, "reply")), String::new()).await.unwrap();
    assert_eq!(texts(&store, id).await, ["one", "two", "reply"]);
}

#[test]
fn a_new_database_can_be_opened_by_many_at_once() {
    let (_folder, database) = file();
    let open =
        || tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(Store::open(&database));
    std::thread::scope(|scope| {
        for opening in [(); 6].map(|()| scope.spawn(open)) {
            opening.join().unwrap().unwrap();
        }
    });
}

#[tokio::test]
async fn data_from_a_newer_version_is_refused() {
    let (folder, database) = file();
    drop(Store::open(&database).await.unwrap());
    let connection = rusqlite::Connection::open(folder.path().join("test.db")).unwrap();
    connection.execute("INSERT INTO migrations VALUES (999)", []).unwrap();
    assert!(matches!(Store::open(&database).await, Err(StoreError::TooNew { found: 999, .. })));
}

#[tokio::test]
async fn a_file_that_is_no_database_is_named_and_left_alone() {
    let (folder, database) = file();
    let path = folder.path().join("test.db");
    std::fs::write(&path, "my notes").unwrap();
    assert!(Store::open(&database).await.unwrap_err().to_string().contains("test.db"));
    assert_eq!(std::fs::read(path).unwrap(), b"my notes");
}

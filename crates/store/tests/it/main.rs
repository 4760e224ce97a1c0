#![cfg(test)]

mod backup;
mod samples;

use std::time::Duration;

use jiff::Timestamp;
use knowhow_store::{
    Conflict, ConversationFilter, Database, HOME, Lease, MessageRow, OWNER, PrefixRow, Role, SessionRow,
    Store, StoreError, UserRow,
};
use uuid::Uuid;

fn file() -> (tempfile::TempDir, Database) {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::Sqlite(folder.path().join("test.db"));
    (folder, database)
}

/// A new database: a file or, with `KNOWHOW_TEST_POSTGRES` set to a server's URL, a schema there.
fn database() -> (tempfile::TempDir, Database) {
    let (folder, file) = file();
    let schema = |url| Database::postgres(format!("{url}?schema=test_{}", Uuid::new_v4().simple()));
    (folder, std::env::var("KNOWHOW_TEST_POSTGRES").map_or(file, schema))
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
    let (_folder, database) = database();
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
async fn of_many_who_add_one_member_one_succeeds_and_their_role_holds() {
    let (_folder, database) = database();
    let store = Store::open(&database).await.unwrap();
    let id = Uuid::now_v7();
    store.create_user(&UserRow { id, name: "member".into(), guest_of: None }).await.unwrap();
    let mut additions = tokio::task::JoinSet::new();
    for (store, is_manager) in (0..20).map(|n| (store.clone(), n % 2 == 0)) {
        additions
            .spawn(async move { store.set_member(HOME, id, is_manager, false).await.map(|()| is_manager) });
    }
    let (added, refused): (Vec<_>, Vec<_>) = additions.join_all().await.into_iter().partition(Result::is_ok);
    assert!(refused.iter().all(|outcome| matches!(outcome, Err(StoreError::Conflict(Conflict::NameTaken)))));
    let [Ok(is_manager)] = added[..] else { panic!("{added:?}") };
    let role = async || store.space(&HOME.to_string(), id).await.unwrap().unwrap().is_manager;
    assert_eq!(role().await, Some(is_manager));

    store.set_member(HOME, id, !is_manager, true).await.unwrap();
    assert_eq!(role().await, Some(!is_manager));
}

#[tokio::test]
async fn an_expired_lease_goes_to_the_next_turn_and_its_holder_can_write_no_more() {
    let (_folder, database) = database();
    let store = Store::open(&database).await.unwrap();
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

#[tokio::test]
async fn any_text_comes_back_as_it_was() {
    let (_folder, database) = database();
    let store = Store::open(&database).await.unwrap();
    for text in
        ["\0", "a\0b\x01", "\x01\x01", "\x01\x02\0\x02", "\x01\0\x01", "\\0 \\ ?1 $1 ' TEXT", "\u{ffff}語🙂"]
    {
        let id = conversation(&store).await;
        begin(&store, lease(id, 60), text).await.unwrap();
        assert_eq!(texts(&store, id).await, [text]);
        assert_eq!(store.user(text).await.unwrap(), None);
    }
}

#[tokio::test]
async fn names_sort_by_their_bytes_and_differ_by_case() {
    let (_folder, database) = database();
    let store = Store::open(&database).await.unwrap();
    let user = |name: &str| UserRow { id: Uuid::now_v7(), name: name.into(), guest_of: None };
    for name in ["é", "ab", "a-c", "Z", "z", "a b"] {
        store.create_user(&user(name)).await.unwrap();
    }
    assert!(matches!(store.create_user(&user("z")).await, Err(StoreError::Conflict(Conflict::NameTaken))));
    let names: Vec<_> = store.users("Z", 10).await.unwrap().into_iter().map(|user| user.name).collect();
    assert_eq!(names, ["a b", "a-c", "ab", "owner", "z", "é"]);
}

#[tokio::test]
async fn a_search_takes_its_text_literally() {
    let (_folder, database) = database();
    let store = Store::open(&database).await.unwrap();
    for text in ["C:\\Dir", "100%", "a_b", "Élan", "axb"] {
        begin(&store, lease(conversation(&store).await, 60), text).await.unwrap();
    }
    for containing in ["c:\\d", "\\", "%", "a_b", "éLAN"] {
        let filter = ConversationFilter {
            user_id: OWNER,
            containing,
            space_id: None,
            agent: None,
            needs_membership: false,
            needs_message: false,
        };
        assert_eq!(store.conversations(filter, None, 10).await.unwrap().len(), 1, "{containing}");
    }
}

#[test]
fn a_new_database_can_be_opened_by_many_at_once() {
    let (_folder, database) = database();
    let open = || {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap()
            .block_on(Store::open(&database))
    };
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

//! SQLite's write-ahead log.

use std::fs;
use std::path::Path;
use std::time::Duration;

use knowhow_store::{HOME, Store, UserRow};
use rusqlite::Connection;
use uuid::Uuid;

use crate::harness::{begin, conversation, file, lease};

const SECRET: &str = "hunter2-hunter2";

fn is_on_disk(folder: &Path) -> bool {
    let holds = |name| String::from_utf8_lossy(&fs::read(folder.join(name)).unwrap()).contains(SECRET);
    holds("test.db") || holds("test.db-wal")
}

fn log_bytes(folder: &Path) -> u64 {
    fs::metadata(folder.join("test.db-wal")).unwrap().len()
}

#[tokio::test]
async fn deleting_a_conversation_or_its_user_leaves_no_copy_and_an_empty_log() {
    for deletes_user in [false, true] {
        let (folder, database) = file();
        let store = Store::open(&database).await.unwrap();
        let (user, id) = (UserRow { id: Uuid::now_v7(), name: "ann".into(), guest_of: None }, Uuid::now_v7());
        store.create_user(&user).await.unwrap();
        store.create_bare_conversation(id, HOME, user.id, "north").await.unwrap();
        begin(&store, lease(id, 60), &SECRET.repeat(10_000)).await.unwrap();
        assert!(is_on_disk(folder.path()));

        if deletes_user {
            store.delete_user(user.id).await.unwrap();
        } else {
            store.delete_conversation(id).await.unwrap();
        }
        assert_eq!(log_bytes(folder.path()), 0);
        assert!(!is_on_disk(folder.path()));
    }
}

#[tokio::test]
async fn a_reader_holds_up_no_delete_and_the_log_is_emptied_once_it_is_done() {
    let (folder, database) = file();
    let store = Store::open(&database).await.unwrap();
    let id = conversation(&store).await;
    begin(&store, lease(id, 60), SECRET).await.unwrap();
    let reader = Connection::open(folder.path().join("test.db")).unwrap();
    reader.execute_batch("BEGIN").unwrap();
    assert_eq!(reader.query_row("SELECT COUNT(*) FROM messages", [], |row| row.get(0)), Ok(1));

    store.delete_conversation(id).await.unwrap();
    conversation(&store).await;
    assert!(log_bytes(folder.path()) > 0);

    reader.execute_batch("COMMIT").unwrap();
    let emptied = async {
        while log_bytes(folder.path()) > 0 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), emptied).await.unwrap();
    assert!(!is_on_disk(folder.path()));
}

#[tokio::test]
async fn the_log_shrinks_again_after_a_large_write() {
    let (folder, database) = file();
    let store = Store::open(&database).await.unwrap();
    begin(&store, lease(conversation(&store).await, 60), &"x".repeat(20 << 20)).await.unwrap();
    conversation(&store).await;
    assert!(log_bytes(folder.path()) <= 8 << 20);
}

use knowhow_store::{Store, StoreError};

use crate::harness::{database, file};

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

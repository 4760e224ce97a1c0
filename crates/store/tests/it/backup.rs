use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use knowhow_store::{BackupError, Database, Store, StoreError, backup, restore};
use rusqlite::Connection;
use rusqlite::types::Value;

use crate::harness::{begin, conversation, database, file, lease, texts};

pub(crate) type Contents = BTreeMap<String, Vec<BTreeMap<String, String>>>;

pub(crate) fn names(db: &Connection, sql: &str) -> Vec<String> {
    db.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

/// Every table but those that describe the schema and the running processes.
fn tables(db: &Connection) -> Vec<String> {
    let sql = "SELECT name FROM sqlite_schema WHERE type = 'table'
        AND name NOT IN ('migrations', 'replicas', 'relays', 'relay_batches')";
    names(db, sql)
}

/// Every value in a file, but for the three that a restore renews.
pub(crate) fn contents(path: &Path) -> Contents {
    let db = Connection::open(path).unwrap();
    let of_table = |table: String| {
        let mut columns = names(&db, &format!("SELECT name FROM pragma_table_info('{table}')"));
        let renewed = ["spaces.skills_version", "conversations.turn_id", "conversations.turn_until"];
        columns.retain(|column| !renewed.contains(&&*format!("{table}.{column}")));
        let mut query = db.prepare(&format!("SELECT * FROM {table}")).unwrap();
        let rows = query.query_map([], |row| {
            columns
                .iter()
                .map(|name| Ok((name.clone(), format!("{:?}", row.get::<_, Value>(&**name)?))))
                .collect()
        });
        let mut rows: Vec<_> = rows.unwrap().map(Result::unwrap).collect();
        rows.sort();
        (table, rows)
    };
    tables(&db).into_iter().map(of_table).collect()
}

#[tokio::test]
async fn every_table_and_column_goes_through_a_restore_and_a_backup() {
    let ((folder, source), (_other, target)) = (file(), database());
    drop(Store::open(&source).await.unwrap());
    let (before, after) = (folder.path().join("test.db"), folder.path().join("after.db"));
    // One row in each table there is. All keys are alike, so every reference holds.
    let db = Connection::open(&before).unwrap();
    db.execute_batch("PRAGMA foreign_keys = OFF").unwrap();
    for table in tables(&db) {
        let values = format!(
            "SELECT CASE type WHEN 'TEXT' THEN '''k'' || char(0)' WHEN 'BIGINT' THEN '5000000000' WHEN 'BYTEA' THEN 'x''00ff''' END
             FROM pragma_table_info('{table}')"
        );
        db.execute(&format!("INSERT INTO {table} VALUES ({})", names(&db, &values).join(", ")), []).unwrap();
    }
    drop(db);

    let rows = restore(&target, &before, false).await.unwrap();
    assert_eq!(backup(&target, &after).await.unwrap(), rows);
    assert_eq!(contents(&after).values().map(Vec::len).sum::<usize>(), rows);
    assert_eq!(contents(&after), contents(&before));
}

#[tokio::test]
async fn a_restore_replaces_data_only_when_told_to_and_frees_conversations() {
    let (folder, database) = database();
    let (store, path) = (Store::open(&database).await.unwrap(), folder.path().join("backup"));
    let kept = conversation(&store).await;
    begin(&store, lease(kept, 60), "kept").await.unwrap();
    backup(&database, &path).await.unwrap();
    let later = conversation(&store).await;
    let version = store.conversation(later).await.unwrap().unwrap().skills_version;

    assert!(matches!(backup(&database, &path).await, Err(BackupError::Exists(_))));
    assert!(matches!(restore(&database, &path, false).await, Err(BackupError::NotEmpty)));
    assert!(store.conversation(later).await.unwrap().is_some());

    restore(&database, &path, true).await.unwrap();
    assert_eq!(store.conversation(later).await.unwrap(), None);
    assert!(store.conversation(kept).await.unwrap().unwrap().skills_version > version);
    begin(&store, lease(kept, 60), "next").await.unwrap();
    assert_eq!(texts(&store, kept).await, ["kept", "next"]);
}

#[tokio::test]
async fn a_bad_backup_is_refused_and_changes_nothing() {
    let (folder, database) = database();
    let (store, path) = (Store::open(&database).await.unwrap(), folder.path().join("backup"));
    backup(&database, &path).await.unwrap();
    let good = fs::read(&path).unwrap();
    let id = conversation(&store).await;
    let changed = |sql: &str| {
        fs::write(&path, &good).unwrap();
        Connection::open(&path).unwrap().execute_batch(sql).unwrap();
        fs::read(&path).unwrap()
    };
    for (bytes, words) in [
        (b"my notes".to_vec(), "isn't a whole Knowhow backup"),
        (Vec::new(), "isn't a whole Knowhow backup"),
        (good[..good.len() / 2].to_vec(), "isn't a whole Knowhow backup"),
        (changed("DROP TABLE summaries"), "isn't a whole Knowhow backup"),
        (changed("INSERT INTO migrations VALUES (999)"), "schema version 999"),
        (
            changed("PRAGMA foreign_keys = OFF; INSERT INTO sessions VALUES ('s', 'none', 'a', 0)"),
            "foreign key",
        ),
    ] {
        fs::write(&path, &bytes).unwrap();
        let error = restore(&database, &path, true).await.unwrap_err().to_string();
        assert!(error.to_lowercase().contains(&words.to_lowercase()), "{error}");
        assert!(store.conversation(id).await.unwrap().is_some());
        assert!(fs::read(&path).unwrap() == bytes);
    }
}

#[tokio::test]
async fn a_backup_of_nothing_is_an_error_and_makes_no_file() {
    let (folder, database) = database();
    let error = backup(&database, &folder.path().join("backup")).await.unwrap_err();
    assert!(matches!(error, BackupError::NoData(_) | BackupError::Store(StoreError::Open { .. })), "{error}");
    assert!(backup(&Database::Memory, &folder.path().join("backup")).await.is_err());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

//! Data as each schema version wrote it. `e2e/production/sample.py` makes the next sample.

use std::fs;
use std::path::{Path, PathBuf};

use knowhow_store::{Database, Store, backup, restore};
use rusqlite::Connection;

use crate::backup::{Contents, contents, names};
use crate::harness::{database, file};

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples")
}

fn load(sample: &Path, path: &Path) {
    let script = format!("PRAGMA foreign_keys = OFF; {}", fs::read_to_string(sample).unwrap());
    Connection::open(path).unwrap().execute_batch(&script).unwrap();
}

/// A migration rewrites or renames these. The end-to-end tests check what is then served of them.
const CONVERTED: [(&str, &str); 2] = [("turns", "setup"), ("turns", "prefix")];

/// `contents` without the tables and columns that `older` lacks, or that are converted.
fn as_far_as(older: &Contents, mut contents: Contents) -> Contents {
    contents.retain(|table, _| older.contains_key(table));
    for (table, rows) in &mut contents {
        for row in &mut *rows {
            row.retain(|column, _| older[table].first().is_none_or(|old| old.contains_key(column)));
            row.retain(|column, _| !CONVERTED.contains(&(table, column)));
        }
        rows.sort();
    }
    contents
}

#[tokio::test]
async fn every_sample_keeps_every_value_when_it_is_opened_or_restored() {
    for sample in fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path()) {
        let ((scratch, in_place), (_other, target)) = (file(), database());
        let path = |name| scratch.path().join(name);
        load(&sample, &path("test.db"));
        let stored = contents(&path("test.db"));
        assert!(stored.values().all(|rows| !rows.is_empty()), "{} leaves a table empty", sample.display());

        // A backup that is made before an upgrade must be one that the old version can read.
        backup(&in_place, &path("old.db")).await.unwrap();
        assert_eq!([&contents(&path("old.db")), &contents(&path("test.db"))], [&stored; 2]);

        restore(&target, &path("old.db"), false).await.unwrap();
        backup(&target, &path("restored.db")).await.unwrap();
        drop(Store::open(&in_place).await.unwrap());
        for upgraded in ["restored.db", "test.db"] {
            assert_eq!(
                as_far_as(&stored, contents(&path(upgraded))),
                as_far_as(&stored, stored.clone()),
                "{}",
                sample.display()
            );
        }
    }
}

#[tokio::test]
async fn this_version_has_a_sample_and_its_migrations_have_not_changed_since() {
    let scratch = tempfile::tempdir().unwrap();
    let (new, sampled) = (scratch.path().join("new.db"), scratch.path().join("sampled.db"));
    let version = Store::open(&Database::Sqlite(new.clone())).await.unwrap().version().await.unwrap();
    load(&folder().join(format!("{version}.sql")), &sampled);
    let schema = |path| {
        names(
            &Connection::open(path).unwrap(),
            "SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY name",
        )
    };
    assert_eq!(
        schema(&new),
        schema(&sampled),
        "add a migration, or make the sample again if it never shipped"
    );
}

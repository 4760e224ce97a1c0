//! A backup is a SQLite file, whatever it was made from. Its tables are read from the schema, so none can be forgotten.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use tokio::sync::mpsc;

use crate::backend::Backend;
use crate::migrate::VERSION;
use crate::sql::{Row, Statement, statement};
use crate::sqlite::Sqlite;
use crate::{Database, Store, StoreError};

/// They describe the schema and the running processes, and hold no data.
const NOT_COPIED: [&str; 4] = ["migrations", "replicas", "relays", "relay_batches"];
/// How many rows may be on their way at once. One may hold 16 MiB.
const ROWS_IN_FLIGHT: usize = 16;

/// Why a backup or a restore didn't happen. Nothing was changed.
#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("{} can't be written: {cause}", path.display())]
    File { path: PathBuf, cause: std::io::Error },
    #[error("{} exists already. Choose another name.", .0.display())]
    Exists(PathBuf),
    #[error("The database holds no Knowhow data, or can't be read: {0}")]
    NoData(StoreError),
    #[error("{} isn't a whole Knowhow backup: {cause}", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error("The database isn't empty, and a restore would replace all that it holds.")]
    NotEmpty,
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Writes `database`, as it is at one moment, to a new file that only its user can read. Gives the number of rows.
///
/// The database may be in use. One of an older version is copied as it is, and isn't upgraded.
pub async fn backup(database: &Database, path: &Path) -> Result<usize, BackupError> {
    if path.symlink_metadata().is_ok() {
        return Err(BackupError::Exists(path.into()));
    }
    let source = match database {
        Database::Sqlite(file) => Store::on(Backend::Sqlite(Sqlite::read_only(file)?)),
        _ => Store::on(Backend::connect(database).await?),
    };
    let unwritable = |cause| BackupError::File { path: path.into(), cause };
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let file = tempfile::NamedTempFile::new_in(folder).map_err(unwritable)?;
    let copy = source.copy_to_file(file.path()).await?;
    let rows = copy.rows(&copy.tables().await?).await?;
    drop(copy);
    file.persist_noclobber(path).map_err(|failed| unwritable(failed.error))?;
    #[cfg(unix)]
    std::fs::File::open(folder).and_then(|folder| folder.sync_all()).map_err(unwritable)?;
    Ok(rows)
}

/// Puts the backup at `path` in place of all that `database` holds, in one transaction. Gives the number of rows.
///
/// The database may be in use, and must be empty unless `replace` is set. The backup is only read.
pub async fn restore(database: &Database, path: &Path, replace: bool) -> Result<usize, BackupError> {
    let damaged = |error| match error {
        StoreError::Database(cause) => BackupError::Damaged { path: path.into(), cause },
        other => other.into(),
    };
    let scratch =
        tempfile::tempdir().map_err(|cause| BackupError::File { path: std::env::temp_dir(), cause })?;
    let mut source = Store::on(Backend::Sqlite(Sqlite::read_only(path)?));
    let (verdict,): (String,) =
        source.one(statement!("PRAGMA quick_check(1)")).await.map_err(damaged)?.unwrap_or_default();
    if verdict != "ok" {
        return Err(damaged(StoreError::Database(verdict)));
    }
    if source.version().await.map_err(damaged)? < VERSION {
        source = source.copy_to_file(&scratch.path().join("upgraded.db")).await?;
        source.migrate(VERSION).await?;
    }
    let empty = Store::open(&Database::Memory).await?;
    let tables = empty.tables().await?;
    let rows = source.rows(&tables).await.map_err(damaged)?;
    let target = Store::open(database).await?;
    if !replace && target.rows(&tables).await? > empty.rows(&tables).await? {
        return Err(BackupError::NotEmpty);
    }
    // Running servers keep each space's list by its version, so this must be one that none of them has seen.
    let renew = statement!("UPDATE spaces SET skills_version = ?1", Timestamp::now());
    let release =
        statement!("UPDATE conversations SET turn_id = NULL, turn_until = NULL WHERE turn_id IS NOT NULL");
    source.copy(&tables, &target, vec![renew, release]).await?;
    Ok(rows)
}

#[derive(Clone)]
pub(crate) struct Table {
    name: String,
    columns: String,
    insert: String,
}

impl Table {
    fn new(name: &str, columns: &[(String,)]) -> Self {
        let quoted = |name: &str| format!("\"{}\"", name.replace('"', "\"\""));
        let values = (1..=columns.len()).map(|n| format!("?{n}")).collect::<Vec<_>>().join(", ");
        let columns = columns.iter().map(|(column,)| quoted(column)).collect::<Vec<_>>().join(", ");
        let name = quoted(name);
        Self { insert: format!("INSERT INTO {name} ({columns}) VALUES ({values})"), name, columns }
    }

    pub(crate) fn select(&self) -> String {
        format!("SELECT {} FROM {}", self.columns, self.name)
    }

    pub(crate) fn insert(&self, row: Row) -> Statement {
        Statement { params: row.0.collect(), ..built(self.insert.clone()) }
    }
}

fn built(sql: String) -> Statement {
    Statement { sql: sql.into(), params: Vec::new(), guard: None }
}

/// A copy that breaks off before its `Commit` changes nothing.
pub(crate) enum Step {
    Run(Statement),
    Commit,
}

impl Step {
    pub(crate) fn statement(&self) -> Option<&Statement> {
        if let Self::Run(statement) = self { Some(statement) } else { None }
    }
}

impl Store {
    /// A copy with the same version.
    async fn copy_to_file(&self, path: &Path) -> Result<Self, BackupError> {
        let version = self.version().await.map_err(|error| match error {
            StoreError::Database(_) => BackupError::NoData(error),
            other => other.into(),
        })?;
        let copy = Self::on(Backend::Sqlite(Sqlite::alone(path)?));
        copy.migrate(version).await?;
        self.copy(&copy.tables().await?, &copy, Vec::new()).await?;
        Ok(copy)
    }

    async fn copy(&self, tables: &[Table], target: &Self, then: Vec<Statement>) -> Result<(), StoreError> {
        let (steps, queue) = mpsc::channel(ROWS_IN_FLIGHT);
        // A send fails only once the load has, and the load then says why.
        let dump = async move {
            for table in tables.iter().rev() {
                let _ = steps.send(Step::Run(built(format!("DELETE FROM {}", table.name)))).await;
            }
            self.db.dump(tables, &steps).await?;
            for step in then.into_iter().map(Step::Run).chain([Step::Commit]) {
                let _ = steps.send(step).await;
            }
            Ok(())
        };
        let (dumped, loaded) = tokio::join!(dump, target.db.load(queue));
        loaded.and(dumped)
    }

    /// Of a SQLite store, each after those that it refers to.
    async fn tables(&self) -> Result<Vec<Table>, StoreError> {
        let names =
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY rowid";
        let mut tables = Vec::new();
        for (name,) in self.all::<(String,)>(statement!(names)).await? {
            if !NOT_COPIED.contains(&&*name) {
                let columns = self.all(statement!("SELECT name FROM pragma_table_info(?1)", &*name)).await?;
                tables.push(Table::new(&name, &columns));
            }
        }
        Ok(tables)
    }

    async fn rows(&self, tables: &[Table]) -> Result<usize, StoreError> {
        let counts: Vec<_> =
            tables.iter().map(|table| format!("(SELECT COUNT(*) FROM {})", table.name)).collect();
        Ok(self.one::<(usize,)>(built(format!("SELECT {}", counts.join(" + ")))).await?.unwrap_or_default().0)
    }
}

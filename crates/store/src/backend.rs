//! The choice of database. PostgreSQL's futures are boxed, so that they add nothing to a turn's size on SQLite.

use std::fmt;
use std::path::PathBuf;

use tokio::sync::mpsc;

use crate::StoreError;
use crate::backup::{Step, Table};
#[cfg(feature = "postgres")]
use crate::postgres::Postgres;
use crate::sql::{Row, Statement, statement};
use crate::sqlite::Sqlite;

/// Where the data is kept.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Database {
    /// SQLite in memory: gone when the store is dropped.
    #[default]
    Memory,
    /// A SQLite file, made if it is missing. Several processes on one machine may share it.
    Sqlite(PathBuf),
    /// A PostgreSQL server, which any number of replicas may share. It needs the `postgres` feature.
    Postgres(PostgresUrl),
}

/// A `postgres://` URL. It may hold a password, so it is never shown.
#[derive(Clone, PartialEq, Eq)]
pub struct PostgresUrl(pub(crate) String);

impl Database {
    /// The PostgreSQL database at this URL.
    pub fn postgres(url: impl Into<String>) -> Self {
        Self::Postgres(PostgresUrl(url.into()))
    }
}

impl fmt::Debug for PostgresUrl {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("postgres://…")
    }
}

#[derive(Debug)]
pub(crate) enum Backend {
    Sqlite(Sqlite),
    #[cfg(feature = "postgres")]
    Postgres(Postgres),
}

impl Backend {
    /// Connects, and changes nothing that is stored.
    #[cfg_attr(not(feature = "postgres"), expect(clippy::unused_async))]
    pub(crate) async fn connect(database: &Database) -> Result<Self, StoreError> {
        match database {
            Database::Memory => Sqlite::in_memory().map(Self::Sqlite),
            Database::Sqlite(path) => Sqlite::shared(path).map(Self::Sqlite),
            #[cfg(feature = "postgres")]
            Database::Postgres(url) => Box::pin(Postgres::connect(url)).await.map(Self::Postgres),
            #[cfg(not(feature = "postgres"))]
            Database::Postgres(_) => Err(StoreError::Open {
                place: "on PostgreSQL".into(),
                cause: "this build lacks the `postgres` feature".into(),
            }),
        }
    }

    /// Makes the table of migrations, if it is missing.
    pub(crate) async fn prepare_schema(&self) -> Result<(), StoreError> {
        match self {
            Self::Sqlite(db) => {
                db.write(vec![statement!(
                    "CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)"
                )])
                .await
            }
            #[cfg(feature = "postgres")]
            Self::Postgres(db) => Box::pin(db.prepare_schema()).await,
        }
    }

    /// The rows of each query.
    pub(crate) async fn read(&self, queries: Vec<Statement>) -> Result<Vec<Vec<Row>>, StoreError> {
        match self {
            Self::Sqlite(db) => db.read(queries).await,
            #[cfg(feature = "postgres")]
            Self::Postgres(db) => Box::pin(db.read(&queries)).await,
        }
    }

    pub(crate) async fn write(&self, statements: Vec<Statement>) -> Result<(), StoreError> {
        match self {
            Self::Sqlite(db) => db.write(statements).await,
            #[cfg(feature = "postgres")]
            Self::Postgres(db) => Box::pin(db.write(&statements)).await,
        }
    }

    /// Clears what was deleted from the database's files, as far as a client can.
    pub(crate) async fn scrub(&self) -> Result<(), StoreError> {
        match self {
            Self::Sqlite(db) => db.scrub().await,
            #[cfg(feature = "postgres")]
            Self::Postgres(_) => Ok(()),
        }
    }

    /// Like [`scrub`](Self::scrub), but it neither waits for readers nor fails.
    pub(crate) async fn scrub_soon(&self) {
        match self {
            Self::Sqlite(db) => drop(db.try_scrub().await),
            #[cfg(feature = "postgres")]
            Self::Postgres(_) => {}
        }
    }

    pub(crate) async fn dump(&self, tables: &[Table], steps: &mpsc::Sender<Step>) -> Result<(), StoreError> {
        match self {
            Self::Sqlite(db) => db.dump(tables.to_vec(), steps.clone()).await,
            #[cfg(feature = "postgres")]
            Self::Postgres(db) => db.dump(tables, steps).await,
        }
    }

    pub(crate) async fn load(&self, steps: mpsc::Receiver<Step>) -> Result<(), StoreError> {
        match self {
            Self::Sqlite(db) => db.load(steps).await,
            #[cfg(feature = "postgres")]
            Self::Postgres(db) => db.load(steps).await,
        }
    }
}

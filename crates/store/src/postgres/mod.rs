//! PostgreSQL behind the SQL layer: a pool, and writes that are applied once however often they are tried.

mod address;
mod dialect;
mod failure;

use std::time::{Duration, Instant};

use address::Address;
use deadpool_postgres::{Hook, HookError, Manager, Pool, Runtime, Transaction};
use failure::{Failure, describe};
use futures_util::TryStreamExt;
use futures_util::future::join_all;
use tokio::sync::mpsc;
use tokio_postgres::types::ToSql;
use uuid::Uuid;

use crate::backup::{Step, Table};
use crate::sql::{Row, Statement, now, statement};
use crate::{PostgresUrl, StoreError};

/// How long to wait for a connection.
const PATIENCE: Duration = Duration::from_secs(10);
/// How long to keep asking whether a commit that got no answer went through.
const DOUBT: Duration = Duration::from_secs(30);
const DEADLOCK_RETRIES: usize = 5;
/// How many statements are sent before their answers are read.
const PIPELINE: usize = 16;

/// A process that freezes in a transaction mustn't hold its locks for longer than a lease. A plan that
/// was made for an empty table is kept as it grows, so every plan should use the indexes.
const SESSION: &str = "SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '10s';
    SET enable_seqscan = off; SET jit = off; SET client_min_messages = warning;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

#[derive(Debug)]
pub(crate) struct Postgres {
    pool: Pool,
    schema: String,
}

impl Postgres {
    pub(crate) async fn connect(url: &PostgresUrl) -> Result<Self, StoreError> {
        let refuse = |cause| StoreError::Open { place: "on PostgreSQL".into(), cause };
        let Address { config, tls, schema, pool_size } =
            Address::parse(&url.0).map_err(|error| refuse(describe(&*error)))?;
        let session = format!("SET search_path = \"{schema}\"; {SESSION}");
        let begin_session = Hook::async_fn(move |client, _| {
            let session = session.clone();
            Box::pin(async move { client.batch_execute(&session).await.map_err(HookError::Backend) })
        });
        let pool = Pool::builder(Manager::new(config, tls))
            .max_size(pool_size)
            .runtime(Runtime::Tokio1)
            .wait_timeout(Some(PATIENCE))
            .create_timeout(Some(PATIENCE))
            .post_create(begin_session)
            .build()
            .map_err(|error| refuse(error.to_string()))?;
        let postgres = Self { pool, schema };
        let encoding =
            statement!("SELECT 1 WHERE current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII')");
        match postgres.read(&[encoding]).await {
            Ok(rows) if rows.iter().all(Vec::is_empty) => Err(refuse("its encoding must be UTF8".into())),
            Ok(_) => Ok(postgres),
            Err(StoreError::Unavailable(cause)) if cause.contains("TLS") => Err(refuse(format!(
                "{cause}. Give its authority with sslrootcert=FILE, or on a private network sslmode=disable"
            ))),
            Err(StoreError::Unavailable(cause)) => Err(refuse(cause)),
            Err(error) => Err(error),
        }
    }

    /// Makes what a write needs. `IF NOT EXISTS` fails in a race, and replicas may start together.
    pub(crate) async fn prepare_schema(&self) -> Result<(), StoreError> {
        let schema = &self.schema;
        let script = format!(
            "DO $$ BEGIN
                 PERFORM pg_advisory_xact_lock(hashtext('{schema}'), 1);
                 IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = '{schema}') THEN CREATE SCHEMA \"{schema}\"; END IF;
                 IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = '{schema}' AND tablename = 'receipts') THEN
                     CREATE TABLE \"{schema}\".migrations (version BIGINT PRIMARY KEY);
                     CREATE TABLE \"{schema}\".receipts (id TEXT COLLATE \"C\" PRIMARY KEY, created_at BIGINT NOT NULL);
                     CREATE INDEX ON \"{schema}\".receipts (created_at);
                 END IF;
             END $$"
        );
        let run = async { Ok::<_, Failure>(self.pool.get().await?.batch_execute(&script).await?) };
        Ok(run.await?)
    }

    pub(crate) async fn read(&self, queries: &[Statement]) -> Result<Vec<Vec<Row>>, StoreError> {
        let attempt = async || {
            let (client, mut sent) = (&self.pool.get().await?, Vec::with_capacity(queries.len()));
            for query in queries {
                let prepared =
                    client.prepare_typed_cached(&dialect::translate(&query.sql), &types(query)).await?;
                sent.push(async move {
                    client.query(&prepared, &parameters(query)).await?.iter().map(values).collect()
                });
            }
            join_all(sent).await.into_iter().collect::<Result<_, Failure>>()
        };
        match attempt().await {
            Err(Failure::Lost(_)) if self.drop_idle_connections() => Ok(attempt().await?),
            rows => Ok(rows?),
        }
    }

    /// Each write stores a receipt. If the connection is lost in its commit, the receipt tells whether to try again.
    pub(crate) async fn write(&self, statements: &[Statement]) -> Result<(), StoreError> {
        let id = Uuid::now_v7();
        // One write in 256 clears out the old ones.
        if id.as_bytes()[15] == 0 {
            let old = statement!(concat!("DELETE FROM receipts WHERE created_at < ", now!(), " - 300000000"));
            self.read(&[old]).await.ok();
        }
        let receipt = statement!(
            concat!(
                "INSERT INTO receipts (id, created_at) SELECT ?1, ",
                now!(),
                " FROM pg_advisory_xact_lock_shared(hashtext(current_schema()), 0) ON CONFLICT DO NOTHING"
            ),
            id
        );
        let (mut commit_sent, mut retries) = (None, 0);
        loop {
            match (self.attempt(&receipt, statements, &mut commit_sent).await, commit_sent) {
                (Err(Failure::Deadlock), _) if retries < DEADLOCK_RETRIES => {}
                (Err(Failure::Lost(_)), None) if retries == 0 && self.drop_idle_connections() => {}
                (Err(Failure::Lost(_)), Some(sent)) if sent.elapsed() < DOUBT => {
                    self.drop_idle_connections();
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
                (Err(Failure::Lost(cause)), Some(_)) => {
                    return Err(StoreError::Database(format!(
                        "the change may or may not be stored: {cause}"
                    )));
                }
                (done, _) => return Ok(done?),
            }
            retries += 1;
        }
    }

    async fn attempt(
        &self,
        receipt: &Statement,
        statements: &[Statement],
        commit_sent: &mut Option<Instant>,
    ) -> Result<(), Failure> {
        let mut client = self.pool.get().await?;
        let transaction = client.transaction().await?;
        // The insert waits for the earlier attempt, if that is still being committed.
        if commit_sent.is_some() && execute(&transaction, &[receipt]).await? == 0 {
            return Ok(());
        }
        *commit_sent = None;
        let statements: Vec<_> = [receipt].into_iter().chain(statements).collect();
        // Nothing may run after a guard that fails.
        for run in statements.split_inclusive(|statement| statement.guard.is_some()) {
            let changed = execute(&transaction, run).await?;
            if let Some(conflict) = run.last().and_then(|last| last.guard).filter(|_| changed == 0) {
                return Err(Failure::Lasting(StoreError::Conflict(conflict)));
            }
        }
        *commit_sent = Some(Instant::now());
        Ok(transaction.commit().await?)
    }

    /// When one connection is lost the others are too, and may not know yet. Says whether there were any.
    fn drop_idle_connections(&self) -> bool {
        let had_any = self.pool.status().size > 0;
        self.pool.retain(|_, _| false);
        had_any
    }

    /// Sends every row of `tables`, as they all were at one moment.
    pub(crate) async fn dump(&self, tables: &[Table], steps: &mpsc::Sender<Step>) -> Result<(), StoreError> {
        let run = async {
            let mut client = self.pool.get().await?;
            let transaction = client.transaction().await?;
            let snapshot = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
                SET LOCAL idle_in_transaction_session_timeout = 0";
            transaction.batch_execute(snapshot).await?;
            for table in tables {
                let mut rows = std::pin::pin!(transaction.query_raw(&table.select(), [""; 0]).await?);
                while let Some(row) = rows.try_next().await? {
                    if steps.send(Step::Run(table.insert(values(&row)?))).await.is_err() {
                        return Ok(());
                    }
                }
            }
            Ok::<_, Failure>(())
        };
        Ok(run.await?)
    }

    /// Runs `steps` as one transaction, while other writes wait.
    pub(crate) async fn load(&self, mut steps: mpsc::Receiver<Step>) -> Result<(), StoreError> {
        let run = async {
            let mut client = self.pool.get().await?;
            let transaction = client.transaction().await?;
            transaction.batch_execute("SELECT pg_advisory_xact_lock(hashtext(current_schema()), 0)").await?;
            let mut some = Vec::new();
            while steps.recv_many(&mut some, PIPELINE).await > 0 {
                execute(&transaction, &some.iter().filter_map(Step::statement).collect::<Vec<_>>()).await?;
                if some.drain(..).any(|step| step.statement().is_none()) {
                    return Ok(transaction.commit().await?);
                }
            }
            Ok::<_, Failure>(())
        };
        Ok(run.await?)
    }
}

/// How many rows the last statement changed.
async fn execute(transaction: &Transaction<'_>, statements: &[&Statement]) -> Result<u64, Failure> {
    let mut changed = 0;
    // One without parameters may change the schema, so what follows it can't be prepared before it has run.
    let runs = statements.split_inclusive(|statement| statement.params.is_empty());
    for run in runs.flat_map(|run| run.chunks(PIPELINE)).collect::<Vec<_>>() {
        let mut sent = Vec::with_capacity(run.len());
        for statement in run {
            let sql = dialect::translate(&statement.sql);
            let prepared = transaction.prepare_typed_cached(&sql, &types(statement)).await?;
            sent.push(async move { transaction.execute_raw(&prepared, &statement.params).await });
        }
        for outcome in join_all(sent).await {
            changed = outcome?;
        }
    }
    Ok(changed)
}

fn types(statement: &Statement) -> Vec<tokio_postgres::types::Type> {
    statement.params.iter().map(dialect::type_of).collect()
}

fn parameters(statement: &Statement) -> Vec<&(dyn ToSql + Sync)> {
    statement.params.iter().map(|value| value as _).collect()
}

fn values(row: &tokio_postgres::Row) -> Result<Row, Failure> {
    let values: Result<Vec<_>, _> = (0..row.len()).map(|column| row.try_get(column)).collect();
    Ok(Row(values?.into_iter()))
}

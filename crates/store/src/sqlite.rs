//! SQLite behind the SQL layer: one thread writes, and commits all that is queued with one sync.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, ToSql, TransactionBehavior, params_from_iter};
use tokio::sync::oneshot;

use crate::StoreError;
use crate::backup::{Step, Table};
use crate::sql::{Row, Statement, Value};

const READERS: usize = 2;
const WRITES_PER_COMMIT: usize = 256;
/// How long to wait for another process's write.
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
const SCRUB_RETRY: Duration = Duration::from_millis(100);
/// What a large write's log is cut back to. SQLite starts the log over at about half of this.
const LOG_BYTES: i64 = 8 << 20;

type Answer<T> = oneshot::Sender<Result<T, StoreError>>;

type Task = dyn FnOnce(&mut Connection) -> Result<(), StoreError> + Send;

enum Job {
    Read(Vec<Statement>, Answer<Vec<Vec<Row>>>),
    Write(Vec<Statement>, Answer<()>),
    /// Has the writer's connection to itself.
    Alone(Box<Task>, Answer<()>),
    Scrub(Answer<bool>),
}

#[derive(Debug)]
pub(crate) struct Sqlite {
    reads: Sender<Job>,
    writes: Sender<Job>,
    /// Last, so that the queues close before the threads are joined.
    _threads: Threads,
}

#[derive(Debug, Default)]
struct Threads(Vec<JoinHandle<()>>);

impl Drop for Threads {
    fn drop(&mut self) {
        for thread in self.0.drain(..) {
            let _ = thread.join();
        }
    }
}

impl Sqlite {
    pub(crate) fn in_memory() -> Result<Self, StoreError> {
        Self::start(Connection::open_in_memory()?, Vec::new())
    }

    /// A file that other processes may use too.
    pub(crate) fn shared(path: &Path) -> Result<Self, StoreError> {
        let open = || connect(path).map_err(|cause| unopened(path, &cause));
        Self::start(open()?, (0..READERS).map(|_| open()).collect::<Result<_, _>>()?)
    }

    /// A file that is whole without a log beside it.
    pub(crate) fn alone(path: &Path) -> Result<Self, StoreError> {
        Self::start(Connection::open(path).map_err(|cause| unopened(path, &cause))?, Vec::new())
    }

    pub(crate) fn read_only(path: &Path) -> Result<Self, StoreError> {
        path.metadata().map_err(|cause| unopened(path, &cause))?;
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY);
        Self::start(connection.map_err(|cause| unopened(path, &cause))?, Vec::new())
    }

    fn start(connection: Connection, readers: Vec<Connection>) -> Result<Self, StoreError> {
        // Deleted text is overwritten, as it may be a secret that was purged.
        connection.execute_batch("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")?;
        connection.set_prepared_statement_cache_capacity(128);

        let (writes, queue) = mpsc::channel();
        let mut threads = Threads(vec![thread::spawn(move || write_loop(connection, &queue))]);
        let (reads, queue) = mpsc::channel();
        let reads = if readers.is_empty() { writes.clone() } else { reads };
        let queue = Arc::new(Mutex::new(queue));
        for reader in readers {
            let queue = Arc::clone(&queue);
            threads.0.push(thread::spawn(move || read_loop(&reader, &queue)));
        }
        Ok(Self { reads, writes, _threads: threads })
    }

    pub(crate) async fn read(&self, queries: Vec<Statement>) -> Result<Vec<Vec<Row>>, StoreError> {
        ask(&self.reads, |answer| Job::Read(queries, answer)).await
    }

    /// Empties the write-ahead log, which still holds what was deleted. It waits for readers, and other writes go on.
    pub(crate) async fn scrub(&self) -> Result<(), StoreError> {
        let started = Instant::now();
        while !self.try_scrub().await? {
            if started.elapsed() > BUSY_TIMEOUT {
                return Err(StoreError::Database(
                    "it is deleted, but its log is in use and still holds a copy".into(),
                ));
            }
            tokio::time::sleep(SCRUB_RETRY).await;
        }
        Ok(())
    }

    /// Says whether the log could be emptied at once. If not, the writer keeps trying between its writes.
    pub(crate) async fn try_scrub(&self) -> Result<bool, StoreError> {
        ask(&self.writes, Job::Scrub).await
    }

    pub(crate) async fn write(&self, statements: Vec<Statement>) -> Result<(), StoreError> {
        ask(&self.writes, |answer| Job::Write(statements, answer)).await
    }

    /// Sends every row of `tables`, as they all were at one moment.
    pub(crate) async fn dump(
        &self,
        tables: Vec<Table>,
        steps: tokio::sync::mpsc::Sender<Step>,
    ) -> Result<(), StoreError> {
        let task = move |connection: &mut Connection| {
            let snapshot = connection.transaction()?;
            for table in tables {
                for row in snapshot.prepare(&table.select())?.query_map([], values)? {
                    if steps.blocking_send(Step::Run(table.insert(row?))).is_err() {
                        return Ok(());
                    }
                }
            }
            Ok(())
        };
        ask(&self.writes, |answer| Job::Alone(Box::new(task), answer)).await
    }

    /// Runs `steps` as one transaction, while other writes wait.
    pub(crate) async fn load(&self, mut steps: tokio::sync::mpsc::Receiver<Step>) -> Result<(), StoreError> {
        let task = move |connection: &mut Connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            while let Some(step) = steps.blocking_recv() {
                let Some(statement) = step.statement() else { return Ok(transaction.commit()?) };
                execute(&transaction, statement)?;
            }
            Ok(())
        };
        ask(&self.writes, |answer| Job::Alone(Box::new(task), answer)).await
    }
}

fn unopened(path: &Path, cause: &impl ToString) -> StoreError {
    StoreError::Open { place: path.display().to_string(), cause: cause.to_string() }
}

async fn ask<T>(queue: &Sender<Job>, job: impl FnOnce(Answer<T>) -> Job) -> Result<T, StoreError> {
    let (answer, answered) = oneshot::channel();
    let _ = queue.send(job(answer));
    answered.await.map_err(|_| StoreError::Database("its thread has stopped".into()))?
}

fn connect(path: &Path) -> Result<Connection, Box<dyn std::error::Error>> {
    // Made here so that only its owner can read it. SQLite gives its side files the same mode.
    // An existing file is left alone: closing it would drop this process's locks on it.
    let mut file = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    match file.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => return Err(error.into()),
        made => drop(made),
    }

    let connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(128);
    // Switching to WAL ignores the busy timeout, and processes may start together.
    let started = Instant::now();
    while let Err(error) = connection.execute_batch("PRAGMA journal_mode = WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || started.elapsed() > BUSY_TIMEOUT {
            return Err(error.into());
        }
        thread::sleep(Duration::from_millis(5));
    }
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
    connection.pragma_update(None, "journal_size_limit", LOG_BYTES)?;
    Ok(connection)
}

fn read_loop(connection: &Connection, queue: &Mutex<Receiver<Job>>) {
    let next = || queue.lock().recv();
    while let Ok(Job::Read(queries, answer)) = next() {
        let _ = answer.send(read(connection, &queries));
    }
}

fn write_loop(mut connection: Connection, queue: &Receiver<Job>) {
    let mut scrub_at: Option<Instant> = None;
    loop {
        let patience = scrub_at.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
        let first = match queue.recv_timeout(patience) {
            Err(RecvTimeoutError::Disconnected) => return,
            received => received.ok(),
        };
        let (mut writes, mut answers, mut scrubs) = (Vec::new(), Vec::new(), Vec::new());
        for job in first.into_iter().chain(queue.try_iter()).take(WRITES_PER_COMMIT) {
            match job {
                Job::Read(queries, answer) => drop(answer.send(read(&connection, &queries))),
                Job::Alone(task, answer) => drop(answer.send(task(&mut connection))),
                Job::Scrub(answer) => scrubs.push(answer),
                Job::Write(statements, answer) => {
                    writes.push(statements);
                    answers.push(answer);
                }
            }
        }
        if !writes.is_empty() {
            let outcomes = commit(&mut connection, &writes).unwrap_or_else(|e| vec![Err(e); writes.len()]);
            for (answer, outcome) in answers.into_iter().zip(outcomes) {
                let _ = answer.send(outcome);
            }
        }
        if !scrubs.is_empty() || scrub_at.is_some_and(|at| at <= Instant::now()) {
            let emptied = empty_log(&connection);
            scrub_at = (!matches!(emptied, Ok(true))).then(|| Instant::now() + SCRUB_RETRY);
            for answer in scrubs {
                let _ = answer.send(emptied.clone());
            }
        }
    }
}

/// Gives up at once if the log is in use, since waiting would hold up every write.
fn empty_log(connection: &Connection) -> Result<bool, StoreError> {
    connection.busy_timeout(Duration::ZERO)?;
    let is_busy = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0));
    connection.busy_timeout(BUSY_TIMEOUT)?;
    Ok(!is_busy?)
}

/// Commits every write that can be applied. One that fails is undone alone.
fn commit(
    connection: &mut Connection,
    writes: &[Vec<Statement>],
) -> Result<Vec<Result<(), StoreError>>, StoreError> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let run = |sql| transaction.prepare_cached(sql)?.execute([]);
    let mut outcomes = Vec::with_capacity(writes.len());
    for statements in writes {
        run("SAVEPOINT write")?;
        let outcome = statements.iter().try_for_each(|statement| execute(&transaction, statement));
        if let Err(error) = &outcome {
            // After some errors, such as a full disk, SQLite has already undone the whole transaction.
            run("ROLLBACK TO write").map_err(|_| error.clone())?;
        }
        run("RELEASE write")?;
        outcomes.push(outcome);
    }
    transaction.commit()?;
    Ok(outcomes)
}

fn execute(connection: &Connection, statement: &Statement) -> Result<(), StoreError> {
    let changed = connection.prepare_cached(&statement.sql)?.execute(params_from_iter(&statement.params))?;
    match statement.guard {
        Some(conflict) if changed == 0 => Err(StoreError::Conflict(conflict)),
        _ => Ok(()),
    }
}

fn read(connection: &Connection, queries: &[Statement]) -> Result<Vec<Vec<Row>>, StoreError> {
    // Otherwise each would lock and unlock the file.
    let _together = (queries.len() > 1).then(|| connection.unchecked_transaction()).transpose()?;
    let rows = |query: &Statement| {
        connection.prepare_cached(&query.sql)?.query_map(params_from_iter(&query.params), values)?.collect()
    };
    Ok(queries.iter().map(rows).collect::<rusqlite::Result<_>>()?)
}

fn values(row: &rusqlite::Row) -> rusqlite::Result<Row> {
    let values = (0..row.as_ref().column_count()).map(|column| match row.get_ref(column)? {
        ValueRef::Null => Ok(Value::Null(None)),
        ValueRef::Integer(number) => Ok(Value::Integer(number)),
        ValueRef::Blob(bytes) => Ok(Value::Bytes(bytes.into())),
        _ => row.get(column).map(Value::Text),
    });
    Ok(Row(values.collect::<Result<Vec<_>, _>>()?.into_iter()))
}

impl ToSql for Value {
    fn to_sql(&self, parameter: Assign<'_>) -> rusqlite::Result<()> {
        match self {
            Self::Null(_) => parameter.assign_null(),
            Self::Integer(number) => number.to_sql(parameter),
            Self::Text(text) => text.to_sql(parameter),
            Self::Bytes(bytes) => bytes.to_sql(parameter),
        }
    }
}

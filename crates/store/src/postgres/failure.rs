//! Sorts PostgreSQL's errors by what can be done about them.

use std::error::Error;

use deadpool_postgres::{HookError, PoolError};
use tokio_postgres::error::SqlState;

use crate::{Conflict, StoreError};

pub(super) enum Failure {
    /// The transaction was undone to let another through.
    Deadlock,
    /// The connection is gone, or none could be had.
    Lost(String),
    Lasting(StoreError),
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(said) = error.as_db_error() else {
            let is_lost = error.is_closed() || error.source().is_some_and(<dyn Error>::is::<std::io::Error>);
            let cause = describe(&error);
            return if is_lost { Self::Lost(cause) } else { Self::Lasting(StoreError::Database(cause)) };
        };
        match *said.code() {
            SqlState::T_R_DEADLOCK_DETECTED => Self::Deadlock,
            SqlState::UNIQUE_VIOLATION if !said.constraint().is_some_and(|name| name.ends_with("_pkey")) => {
                Self::Lasting(StoreError::Conflict(Conflict::NameTaken))
            }
            SqlState::READ_ONLY_SQL_TRANSACTION => Self::Lost(describe(&error)),
            _ if said.parsed_severity().is_some_and(ends_session) => Self::Lost(describe(&error)),
            _ => Self::Lasting(StoreError::Database(describe(&error))),
        }
    }
}

fn ends_session(severity: tokio_postgres::error::Severity) -> bool {
    use tokio_postgres::error::Severity::{Fatal, Panic};
    matches!(severity, Fatal | Panic)
}

impl From<PoolError> for Failure {
    fn from(error: PoolError) -> Self {
        Self::Lost(match error {
            PoolError::Backend(error) | PoolError::PostCreateHook(HookError::Backend(error)) => {
                describe(&error)
            }
            _ => "no connection was free, or could be made, in time".into(),
        })
    }
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Deadlock => Self::Unavailable("other writes kept getting in its way".into()),
            Failure::Lost(cause) => Self::Unavailable(cause),
            Failure::Lasting(error) => error,
        }
    }
}

/// Leaves out the server's detail, which quotes the row.
pub(super) fn describe(error: &(dyn Error + 'static)) -> String {
    if let Some(said) = error.downcast_ref().and_then(tokio_postgres::Error::as_db_error) {
        return said.message().to_owned();
    }
    error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}

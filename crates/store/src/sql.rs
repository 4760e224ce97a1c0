//! The thin layer that queries are written against, whatever the database.

use std::borrow::Cow;
use std::sync::Arc;

use jiff::Timestamp;
use uuid::Uuid;

use crate::{Conflict, Store, StoreError};

/// More would keep a turn's own query waiting.
const QUERIES_AT_ONCE: usize = 128;
/// No name or id is longer. A longer key isn't looked up, since a query makes two copies of it.
pub(crate) const KEY_BYTES: usize = 1024;
/// How many rows one write of the upkeep changes. More would keep a turn's own write waiting.
pub(crate) const ROWS_AT_ONCE: usize = 256;

#[derive(Debug, Clone)]
pub(crate) enum Value {
    /// PostgreSQL needs to know the kind of a parameter, even of one that is absent.
    Null(#[cfg_attr(not(feature = "postgres"), expect(dead_code))] Option<Kind>),
    Integer(i64),
    Text(String),
    Bytes(Arc<[u8]>),
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Kind {
    Integer,
    Text,
    Bytes,
}

pub(crate) trait Column: Into<Value> {
    const KIND: Kind;
}

/// SQL for the database's own time, in microseconds. Leases run on it, as replicas' clocks may differ.
macro_rules! now {
    () => {
        "CAST(unixepoch('subsec') * 1000000 AS BIGINT)"
    };
}
pub(crate) use now;

/// `statement!("… ?1 … ?2", a, b)`. The SQL is static, so users' text can only be a parameter.
macro_rules! statement {
    ($sql:expr $(, $param:expr)* $(,)?) => {
        $crate::sql::Statement { sql: ::std::borrow::Cow::Borrowed($sql), params: vec![$($param.into()),*], guard: None }
    };
}
pub(crate) use statement;

#[derive(Debug)]
pub(crate) struct Statement {
    pub(crate) sql: Cow<'static, str>,
    pub(crate) params: Vec<Value>,
    pub(crate) guard: Option<Conflict>,
}

impl Statement {
    /// If this statement changes no row, its whole write is undone with `conflict`.
    pub(crate) fn or(self, conflict: Conflict) -> Self {
        Self { guard: Some(conflict), ..self }
    }
}

/// One row of a result, read from left to right.
#[derive(Debug)]
pub(crate) struct Row(pub(crate) std::vec::IntoIter<Value>);

impl Row {
    pub(crate) fn take<T: FromValue>(&mut self) -> Result<T, StoreError> {
        let unexpected = || StoreError::Database(format!("a column isn't a {}", std::any::type_name::<T>()));
        self.0.next().and_then(T::from_value).ok_or_else(unexpected)
    }
}

pub(crate) trait FromRow: Sized {
    fn from_row(row: &mut Row) -> Result<Self, StoreError>;
}

/// Declares a struct whose fields are a query's columns, in order.
macro_rules! row {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident { $($(#[$field_meta:meta])* pub $field:ident: $type:ty,)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq)]
        $visibility struct $name { $($(#[$field_meta])* $visibility $field: $type,)* }

        impl $crate::sql::FromRow for $name {
            fn from_row(row: &mut $crate::sql::Row) -> Result<Self, $crate::StoreError> {
                Ok(Self { $($field: row.take()?,)* })
            }
        }
    };
}
pub(crate) use row;

impl<T: FromValue> FromRow for (T,) {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        Ok((row.take()?,))
    }
}

impl Store {
    pub(crate) async fn all<T: FromRow>(&self, query: Statement) -> Result<Vec<T>, StoreError> {
        self.db.read(vec![query]).await?.iter_mut().flatten().map(T::from_row).collect()
    }

    /// The one row of each query, if it has any. The way to the database and back costs more than a lookup.
    pub(crate) async fn each<T: FromRow>(
        &self,
        mut queries: Vec<Statement>,
    ) -> Result<Vec<Option<T>>, StoreError> {
        let mut found = Vec::with_capacity(queries.len());
        while !queries.is_empty() {
            let some = queries.drain(..queries.len().min(QUERIES_AT_ONCE)).collect();
            for mut rows in self.db.read(some).await? {
                found.push(rows.last_mut().map(T::from_row).transpose()?);
            }
        }
        Ok(found)
    }

    pub(crate) async fn one<T: FromRow>(&self, query: Statement) -> Result<Option<T>, StoreError> {
        Ok(self.all(query).await?.pop())
    }

    /// Runs `statements` as one transaction.
    pub(crate) async fn write(&self, statements: impl Into<Vec<Statement>>) -> Result<(), StoreError> {
        self.db.write(statements.into()).await
    }
}

pub(crate) trait FromValue: Sized {
    fn from_value(value: Value) -> Option<Self>;
}

/// Says how a Rust type is kept in a column.
macro_rules! column {
    ($type:ty as $variant:ident, $to:expr, $from:expr) => {
        impl From<$type> for $crate::sql::Value {
            fn from(value: $type) -> Self {
                Self::$variant($to(value))
            }
        }

        impl $crate::sql::Column for $type {
            const KIND: $crate::sql::Kind = $crate::sql::Kind::$variant;
        }

        impl $crate::sql::FromValue for $type {
            fn from_value(value: $crate::sql::Value) -> Option<Self> {
                if let $crate::sql::Value::$variant(stored) = value { $from(stored) } else { None }
            }
        }
    };
}
pub(crate) use column as stored_as;

column!(i64 as Integer, i64::from, Some);
column!(usize as Integer, |n| i64::try_from(n).unwrap_or(i64::MAX), |n| usize::try_from(n).ok());
column!(bool as Integer, i64::from, |n| Some(n != 0));
column!(Timestamp as Integer, Timestamp::as_microsecond, |n| Timestamp::from_microsecond(n).ok());
column!(String as Text, String::from, Some);
column!(Arc<[u8]> as Bytes, Arc::from, Some);
column!(Uuid as Text, String::from, |text: String| text.parse().ok());

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl Column for &str {
    const KIND: Kind = Kind::Text;
}

impl<T: Column> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null(Some(T::KIND)), Into::into)
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> Option<Self> {
        if let Value::Null(_) = value { Some(None) } else { T::from_value(value).map(Some) }
    }
}

//! What PostgreSQL spells or stores in another way than SQLite.

use std::borrow::Cow;
use std::error::Error;

use bytes::BytesMut;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use crate::sql::{Kind, Value, now};

type Failed = Box<dyn Error + Sync + Send>;

pub(super) fn translate(sql: &str) -> String {
    sql.replace('?', "$")
        .replace(now!(), "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000000 AS BIGINT)")
        // Text sorts by its bytes, whatever the server's locale.
        .replace(" TEXT", " TEXT COLLATE \"C\"")
}

pub(super) fn type_of(value: &Value) -> Type {
    match value {
        Value::Integer(_) | Value::Null(Some(Kind::Integer)) => Type::INT8,
        Value::Text(_) | Value::Null(Some(Kind::Text)) => Type::TEXT,
        Value::Bytes(_) | Value::Null(Some(Kind::Bytes)) => Type::BYTEA,
        Value::Null(None) => Type::UNKNOWN,
    }
}

/// PostgreSQL's text can't hold NUL. This escape keeps both equality and order.
fn escape(text: &str) -> Cow<'_, str> {
    if text.contains('\0') || text.contains('\x01') {
        text.replace('\x01', "\x01\x02").replace('\0', "\x01\x01").into()
    } else {
        text.into()
    }
}

fn unescape(text: &str) -> String {
    if text.contains('\x01') {
        text.replace("\x01\x01", "\0").replace("\x01\x02", "\x01")
    } else {
        text.into()
    }
}

impl ToSql for Value {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Failed> {
        match self {
            Self::Null(_) => Ok(IsNull::Yes),
            Self::Integer(number) => number.to_sql_checked(kind, out),
            Self::Text(text) => escape(text).to_sql_checked(kind, out),
            Self::Bytes(bytes) => (&**bytes).to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl FromSql<'_> for Value {
    fn from_sql(kind: &Type, raw: &[u8]) -> Result<Self, Failed> {
        Ok(match *kind {
            Type::BOOL => Self::Integer(bool::from_sql(kind, raw)?.into()),
            Type::INT4 => Self::Integer(i32::from_sql(kind, raw)?.into()),
            Type::INT8 => Self::Integer(i64::from_sql(kind, raw)?),
            Type::BYTEA => Self::Bytes(raw.into()),
            Type::TEXT => Self::Text(unescape(str::from_utf8(raw)?)),
            _ => return Err(format!("a column of type {kind} needs a CAST").into()),
        })
    }

    fn from_sql_null(_: &Type) -> Result<Self, Failed> {
        Ok(Self::Null(None))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

//! Turns a parsed value into a type.
//!
//! `serde_json` does that too, but its error quotes the whole of a string that is out of place. With escapes, that
//! can be six times the request's size.

use std::fmt::Display;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, Error as _, IntoDeserializer, Visitor};
use serde_json::{Map, Value};

use crate::input::{shortened, wrong_field};

/// The error names the field that is wrong.
pub(crate) fn into_typed<T: DeserializeOwned>(fields: Map<String, Value>) -> Result<T, knowhow::Error> {
    serde_path_to_error::deserialize(Input(fields.into())).map_err(|error| wrong_field(&error))
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct ShortError(String);

impl de::Error for ShortError {
    fn custom<T: Display>(message: T) -> Self {
        Self(shortened(&message))
    }
}

struct Input(Value);

fn entries<'de>(
    fields: Map<String, Value>,
) -> MapDeserializer<'de, impl Iterator<Item = (String, Input)>, ShortError> {
    MapDeserializer::new(fields.into_iter().map(|(key, value)| (key, Input(value))))
}

impl<'de> Deserializer<'de> for Input {
    type Error = ShortError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ShortError> {
        match self.0 {
            Value::String(text) => visitor.visit_string(text),
            Value::Array(items) => {
                SeqDeserializer::new(items.into_iter().map(Input)).deserialize_any(visitor)
            }
            Value::Object(fields) => entries(fields).deserialize_any(visitor),
            short => short.deserialize_any(visitor).map_err(ShortError::custom),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ShortError> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, ShortError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, ShortError> {
        match self.0 {
            Value::String(variant) => visitor.visit_enum(variant.into_deserializer()),
            Value::Object(fields) => visitor.visit_enum(MapAccessDeserializer::new(entries(fields))),
            _ => self.deserialize_any(visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

impl IntoDeserializer<'_, ShortError> for Input {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

//! Counts a document's values without keeping any.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// `serde_json` parses the string under such a key as a document of its own, whose values would go uncounted.
const RESERVED_KEY: &str = "$serde_json::private::";

/// Fails with a data error at the first value past `most`, and with another kind if `text` isn't JSON.
pub(crate) fn check_count(text: &[u8], most: usize) -> serde_json::Result<()> {
    Counter { seen: 0, most }.deserialize(&mut serde_json::Deserializer::from_slice(text))
}

struct Counter {
    seen: usize,
    most: usize,
}

impl<'de> DeserializeSeed<'de> for &mut Counter {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.seen += 1;
        if self.seen > self.most {
            return Err(Error::custom(format_args!("it passes the limit of {} JSON values", self.most)));
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Counter {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(&mut *self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            if key.starts_with(RESERVED_KEY) {
                return Err(Error::custom("it has a reserved key"));
            }
            fields.next_value_seed(&mut *self)?;
        }
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        Ok(())
    }
}

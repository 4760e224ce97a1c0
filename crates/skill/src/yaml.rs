//! The only module that knows the YAML library.

use std::collections::HashMap;

use serde_json::Value;
use serde_saphyr::Spanned;

pub(crate) type Mapping = serde_json::Map<String, Value>;

pub(crate) enum YamlError {
    Invalid,
    /// Aliases or nesting would make it far larger than its text.
    Explodes,
}

pub(crate) fn read(text: &str) -> Result<Mapping, YamlError> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_nodes: 100_000,
            max_total_scalar_bytes: 1 << 20,
        },
    };
    match serde_saphyr::from_str_with_options::<Option<Mapping>>(text, options) {
        Ok(mapping) => Ok(mapping.unwrap_or_default()),
        Err(error) if error.budget_breach().is_some() => Err(YamlError::Explodes),
        Err(_) => Err(YamlError::Invalid),
    }
}

/// One top-level `key: value` entry, ending in a newline.
pub(crate) fn write_entry(key: &str, value: &Value) -> String {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    let entry = Mapping::from_iter([(key.to_owned(), value.clone())]);
    serde_saphyr::to_string_with_options(&entry, options).expect("a JSON value has a YAML form")
}

pub(crate) fn write(mapping: &Mapping) -> String {
    mapping.iter().map(|(key, value)| write_entry(key, value)).collect()
}

/// The numbers in the mapping under `metadata`, as they were typed: YAML reads `1.10` as 1.1.
pub(crate) fn metadata_numbers(text: &str) -> Mapping {
    #[derive(serde::Deserialize)]
    struct Keys {
        metadata: HashMap<String, Spanned<Value>>,
    }
    let typed = |(key, number): (String, Spanned<Value>)| {
        let span = number.defined.span();
        let start = usize::try_from(span.byte_offset()?).ok()?;
        let typed = text.get(start..start + usize::try_from(span.byte_len()?).ok()?)?;
        number.value.is_number().then(|| (key, typed.into()))
    };
    serde_saphyr::from_str::<Keys>(text)
        .map(|keys| keys.metadata.into_iter().filter_map(typed).collect())
        .unwrap_or_default()
}

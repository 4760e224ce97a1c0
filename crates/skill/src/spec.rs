//! The open Agent Skills spec, to the letter.

use serde_json::Value;

use crate::rules::check_name;
use crate::{Document, Found, Problem, Severity, Skill, limits, yaml};

const COMPATIBILITY_CHARS: usize = 500;

/// Turns what was forgiven into errors, and adds an error for all else that the spec forbids.
pub fn hold_to_spec(found: &mut Found) {
    for problem in found.problems.iter_mut().filter(|problem| problem.breaks_spec) {
        problem.severity = Severity::Error;
    }
    if let Some(skill) = &found.skill {
        found.problems.extend(violations(&skill.document));
    }
}

impl Skill {
    /// The skill with only what the spec allows: other keys are dropped, and values take the spec's form.
    #[must_use]
    pub fn within_spec(mut self) -> Self {
        let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let mut keys = yaml::read(&self.frontmatter).unwrap_or_default();
        for (key, value) in &mut keys {
            match (key.as_str(), &mut *value) {
                ("metadata", Value::Object(map)) => {
                    map.values_mut().for_each(|value| *value = as_text(value).into());
                    map.extend(yaml::metadata_numbers(&self.frontmatter));
                }
                ("allowed-tools", Value::Array(tools)) => {
                    *value = tools.iter().map(as_text).collect::<Vec<_>>().join(" ").into();
                }
                _ => {}
            }
        }
        keys.retain(|key, value| key_violation(key, value).is_none());
        self.frontmatter = yaml::write(&keys);
        self.description = self.description.chars().take(limits::DESCRIPTION_CHARS).collect();
        self
    }
}

fn violations(document: &Document) -> Vec<Problem> {
    let name = match document.name.as_deref().map(check_name) {
        None => Some(Problem::error("no-name", "The frontmatter needs a `name`.")),
        Some(checked) => checked.err().map(|rule| Problem::error("invalid-name", rule)),
    };
    let extra = yaml::read(&document.extra).unwrap_or_default();
    name.into_iter().chain(extra.iter().filter_map(|(key, value)| key_violation(key, value))).collect()
}

fn key_violation(key: &str, value: &Value) -> Option<Problem> {
    let (is_valid, form) = match key {
        "license" => (value.is_string(), "text"),
        "allowed-tools" => (value.is_string(), "one line of tool names, separated by spaces"),
        "compatibility" => (
            value.as_str().is_some_and(|text| (1..=COMPATIBILITY_CHARS).contains(&text.chars().count())),
            "text of 1 to 500 characters",
        ),
        "metadata" => {
            (value.as_object().is_some_and(|map| map.values().all(Value::is_string)), "a map of text values")
        }
        _ => {
            let message = format!("The spec has no key `{key}`. Put it under `metadata`.");
            return Some(Problem::error("unknown-key", message));
        }
    };
    (!is_valid).then(|| Problem::error("invalid-value", format!("`{key}` must be {form}.")))
}

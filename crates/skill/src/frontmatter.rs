//! Reads frontmatter one top-level entry at a time, so that a line that isn't YAML spoils only itself.

use std::collections::HashSet;

use serde_json::Value;

use crate::yaml::{self, Mapping, YamlError};
use crate::{Invocation, Problem};

const KNOWN_KEYS: [&str; 4] = ["name", "description", "disable-model-invocation", "user-invocable"];

/// A value and the line that it starts on.
pub(crate) type Located = (String, usize);

#[derive(Default)]
pub(crate) struct Frontmatter {
    pub(crate) name: Option<Located>,
    pub(crate) description: Option<Located>,
    pub(crate) extra: String,
    pub(crate) invocation: Invocation,
    pub(crate) problems: Vec<Problem>,
}

/// A top-level key with everything up to the next one.
struct Entry<'a> {
    key: &'a str,
    text: &'a str,
    value_start: usize,
    line: usize,
}

/// Reads `text`, which starts on `first_line`. Gives `None` for text that has content but no keys.
pub(crate) fn read(text: &str, first_line: usize) -> Result<Option<Frontmatter>, Problem> {
    let first = text.lines().find(|line| is_content(line)).unwrap_or_default();
    let indent = &first[..first.len() - first.trim_start().len()];
    let text: &str =
        &text.split_inclusive('\n').map(|line| line.strip_prefix(indent).unwrap_or(line)).collect::<String>();
    let whole = read_yaml(text, first_line)?;
    let rewritten: Vec<_>;
    let mut entries = split(text, first_line, whole.as_ref());
    if let Some(whole) =
        whole.as_ref().filter(|whole| !whole.keys().eq(entries.iter().map(|entry| entry.key)))
    {
        // Valid YAML in another layout, such as `{name: x}`, or with a key that isn't written as it reads.
        rewritten = whole.iter().map(|(key, value)| (key, yaml::write_entry(key, value))).collect();
        entries.clear();
        for (key, text) in &rewritten {
            let value_start = key_of(text).map_or(0, |(_, start)| start);
            entries.push(Entry { key, text, value_start, line: first_line });
        }
    }
    if whole.is_none() && entries.is_empty() {
        return Ok(None);
    }

    let mut frontmatter = Frontmatter::default();
    let stray = text.lines().take_while(|line| key_of(line).is_none()).position(is_content);
    if let (None, Some(offset)) = (&whole, stray) {
        let message = "This text is under no key, so it was left out.";
        frontmatter.problems.push(Problem::forgiven("stray-text", message).at(first_line + offset));
    }
    let entries = frontmatter.without_repeats(entries);
    for entry in &entries {
        let value = match &whole {
            Some(whole) => whole.get(entry.key).cloned(),
            None => read_alone(entry.text, entry.line)?,
        };
        // `Name` stands for `name` only where that is missing.
        let stands_for =
            |key: &&str| key.eq_ignore_ascii_case(entry.key) && entries.iter().all(|e| e.key != *key);
        let key = KNOWN_KEYS.into_iter().find(stands_for).unwrap_or(entry.key);
        frontmatter.take(key, entry, value);
    }
    if let Some(mut whole) = whole.filter(|_| text.contains('*') && yaml::read(&frontmatter.extra).is_err()) {
        // An alias has lost its anchor, which was on the name or description.
        whole.retain(|key, _| key != "name" && key != "description");
        frontmatter.extra = yaml::write(&whole);
    }
    Ok(Some(frontmatter))
}

fn read_yaml(text: &str, line: usize) -> Result<Option<Mapping>, Problem> {
    match yaml::read(text) {
        Ok(mapping) => Ok(Some(mapping)),
        Err(YamlError::Invalid) => Ok(None),
        Err(YamlError::Explodes) => {
            let message = "The frontmatter's aliases or nesting expand past the limit. Write the values out.";
            Err(Problem::error("frontmatter-too-large", message).at(line))
        }
    }
}

fn is_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#')
}

fn read_alone(entry: &str, line: usize) -> Result<Option<Value>, Problem> {
    Ok(read_yaml(entry, line)?.filter(|alone| alone.len() == 1).and_then(|alone| alone.into_values().next()))
}

/// The key that `line` seems to start, and where its value starts.
pub(crate) fn key_of(line: &str) -> Option<(&str, usize)> {
    if line.starts_with(char::is_whitespace) || line.starts_with(['#', '-']) {
        return None;
    }
    line.match_indices(':').take(8).find_map(|(colon, _)| {
        let key = line[..colon].trim_end().trim_matches(['"', '\'']);
        let spaced = line[colon + 1..].chars().next().is_none_or(char::is_whitespace);
        (spaced || KNOWN_KEYS.iter().any(|known| known.eq_ignore_ascii_case(key))).then_some((key, colon + 1))
    })
}

fn split<'a>(text: &'a str, first_line: usize, whole: Option<&Mapping>) -> Vec<Entry<'a>> {
    let mut entries: Vec<Entry> = Vec::new();
    let (mut start, mut end) = (0, 0);
    for (line, number) in text.split_inclusive('\n').zip(first_line..) {
        let in_description = entries.last().is_some_and(|e| e.key.eq_ignore_ascii_case("description"));
        let is_key = |key: &str| match whole {
            Some(whole) => whole.contains_key(key),
            // A description often runs on unindented, with `Use when:` at the start of a line.
            None => {
                key.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c) || c == ' ' && !in_description)
            }
        };
        if let Some((key, value_start)) = key_of(line).filter(|(key, _)| is_key(key)) {
            entries.push(Entry { key, text: line, value_start, line: number });
            start = end;
        }
        end += line.len();
        if let Some(entry) = entries.last_mut() {
            entry.text = &text[start..end];
        }
    }
    entries
}

impl Entry<'_> {
    fn raw_value(&self) -> &str {
        self.text[self.value_start..].trim()
    }

    /// The value as someone who doesn't know YAML would read it.
    fn plain_text(&self) -> String {
        let is_comment = |line: &str| line.starts_with('#') || line.trim_start().starts_with("# ");
        let (first, rest) = self.text[self.value_start..].split_once('\n').unwrap_or((self.raw_value(), ""));
        let lines = [first].into_iter().chain(rest.lines()).filter(|line| !is_comment(line));
        let text = lines.map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
        let unquoted = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
        let unmarked = |marker| text.strip_prefix(marker);
        let inner = ['"', '\''].into_iter().find_map(unquoted);
        inner
            .or_else(|| ["> ", ">- ", "| ", "|- "].into_iter().find_map(unmarked))
            .unwrap_or(&text)
            .to_owned()
    }
}

impl Frontmatter {
    fn without_repeats<'a>(&mut self, mut entries: Vec<Entry<'a>>) -> Vec<Entry<'a>> {
        let mut seen = HashSet::new();
        entries.reverse();
        entries.retain(|entry| {
            let is_last = seen.insert(entry.key);
            if !is_last {
                let message = format!("`{}` is given again below, and the last one counts.", entry.key);
                self.problems.push(Problem::forgiven("repeated-key", message).at(entry.line));
            }
            is_last
        });
        entries.reverse();
        entries
    }

    /// Takes in one entry. `value` is YAML's reading of it, if it has one.
    fn take(&mut self, key: &str, entry: &Entry, value: Option<Value>) {
        if key != entry.key {
            let message = format!("`{}` was read as `{key}`. Write it in lowercase.", entry.key);
            self.problems.push(Problem::forgiven("key-case", message).at(entry.line));
        }
        let located =
            |text: String| Some((text.trim().to_owned(), entry.line)).filter(|(t, _)| !t.is_empty());
        match key {
            "name" => self.name = located(self.name_text(entry, value)),
            "description" => self.description = located(self.description_text(entry, value)),
            _ => self.take_extra(key, entry, value),
        }
    }

    fn name_text(&mut self, entry: &Entry, value: Option<Value>) -> String {
        match value {
            Some(Value::String(name)) => name,
            Some(Value::Null) => String::new(),
            // As typed, since YAML would turn `1.10` into 1.1.
            Some(Value::Number(_) | Value::Bool(_)) => {
                entry.raw_value().split_whitespace().next().unwrap_or_default().to_owned()
            }
            _ => self.forgive(entry),
        }
    }

    fn description_text(&mut self, entry: &Entry, value: Option<Value>) -> String {
        let plain = entry.plain_text();
        let is_marked = entry.raw_value().starts_with(['"', '\'', '|', '>']);
        match value {
            // Unquoted, YAML drops ` #ops daily` as a comment and `!now` as a tag.
            Some(Value::String(text))
                if is_marked || text.split_whitespace().eq(plain.split_whitespace()) =>
            {
                text
            }
            Some(Value::Null) if matches!(plain.as_str(), "" | "~" | "null") => String::new(),
            Some(Value::Number(_) | Value::Bool(_)) if !plain.contains(' ') => plain,
            _ => self.forgive(entry),
        }
    }

    fn take_extra(&mut self, key: &str, entry: &Entry, value: Option<Value>) {
        let as_written = (value.is_some() && key == entry.key).then_some(entry.text);
        let value = value.or_else(|| self.read_tabbed(entry)).unwrap_or_else(|| self.forgive(entry).into());
        self.extra.push_str(&as_written.map_or_else(|| yaml::write_entry(key, &value), str::to_owned));
        // A flag that can't be read restricts the skill, as its author most likely meant.
        match key {
            "disable-model-invocation" => self.invocation.by_model = !self.flag(entry, &value, true),
            "user-invocable" => self.invocation.by_user = self.flag(entry, &value, false),
            _ => {}
        }
    }

    fn read_tabbed(&mut self, entry: &Entry) -> Option<Value> {
        let value = read_alone(&entry.text.replace('\t', "    "), entry.line).ok()??;
        let message = format!("YAML refuses the tabs under `{}`, so they were read as spaces.", entry.key);
        self.problems.push(Problem::forgiven("tab-indent", message).at(entry.line));
        Some(value)
    }

    fn flag(&mut self, entry: &Entry, value: &Value, if_unclear: bool) -> bool {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_ascii_lowercase);
        match text.trim() {
            "true" | "yes" | "on" | "1" => true,
            "false" | "no" | "off" | "0" => false,
            _ => {
                let message =
                    format!("`{}` is neither true nor false, so it counts as {if_unclear}.", entry.key);
                self.problems.push(Problem::warning("unclear-flag", message).at(entry.line));
                if_unclear
            }
        }
    }

    fn forgive(&mut self, entry: &Entry) -> String {
        let message = format!(
            "YAML would refuse or cut `{}`, so all of it was read as text. Put the value in quotes.",
            entry.key
        );
        self.problems.push(Problem::forgiven("unquoted-text", message).at(entry.line));
        entry.plain_text()
    }
}

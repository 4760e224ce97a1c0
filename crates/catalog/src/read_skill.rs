//! The tool that reads skills. Every wrong guess is answered with what there is.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use knowhow_chat::{Output, Tool, ToolError, TurnInfo, one_line};
use knowhow_model::ToolSpec;
use knowhow_search::nearest_names;
use knowhow_skill::{FilePath, is_skill_md};
use knowhow_store::StoreError;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::find_skills::described;
use crate::pages::page;
use crate::prompt::{files_note, instructions, name_files};
use crate::{Audience, Entry, Found, Patience, Snapshot, unblocked};

/// The tool's name, which no host's tool may have.
pub const READ_SKILL: &str = "read_skill";
/// With more skills than this, a wrong name is answered with the nearest and not with all.
const NAMED_SKILLS: usize = 30;
const NEAREST_SKILLS: usize = 3;
const SHOWN_CHARS: usize = 200;

static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| ToolSpec {
    name: READ_SKILL.into(),
    description: "Reads a skill's instructions, or one of its files.".into(),
    parameters: json!({
        "type": "object",
        "properties": {
            "name": {"type": "string"},
            "file": {"type": "string", "description": "Omit for the instructions."},
            "page": {"type": "integer"},
        },
        "required": ["name"],
    }),
});

pub fn read_skill_spec() -> &'static ToolSpec {
    &SPEC
}

/// The tool for one turn.
pub(crate) struct ReadSkill {
    skills: Snapshot,
    /// The skill that the user named, whose files can be read even if it is kept from the model.
    named: Option<Found>,
    wrong_calls: Mutex<HashSet<String>>,
    /// A skill that is read twice in a turn is used once.
    counted: Mutex<HashSet<String>>,
}

impl Snapshot {
    /// The answer of `read_skill` outside any turn. What the user named isn't known there, so a skill that is
    /// only for users gives a file to whoever knows its path.
    pub async fn read_skill(&self, arguments: &Value) -> Result<String, ToolError> {
        let mut named = None;
        if let Ok(path) = argument(arguments, "file").parse::<FilePath>() {
            named = self.find(&argument(arguments, "name")).await?.filter(|skill| {
                skill.entry.invocation.by_user && skill.text.files.iter().any(|file| file.path == path)
            });
        }
        ReadSkill::new(self.clone(), named).answer(arguments, &Output::default()).await
    }

    /// The skills that the model most likely meant by a wrong name: by spelling, and past the budget by search.
    async fn nearest(&self, wrong: &str) -> Result<Vec<Arc<Entry>>, StoreError> {
        let (snapshot, name) = (self.clone(), wrong.to_owned());
        let mut nearest: Vec<_> = unblocked(move || {
            let entries = snapshot.entries();
            let names = entries.iter().filter(|entry| entry.invocation.by_model).map(|entry| &entry.name);
            let nearest = nearest_names(&name, names).into_iter().take(NEAREST_SKILLS);
            nearest.filter_map(|name| snapshot.entry(name).cloned()).collect()
        })
        .await;
        if self.listing().await?.is_over_budget() {
            let found = self.search(wrong, Audience::Model, NEAREST_SKILLS, Patience::Brief).await?;
            let fitting = found.matches.into_iter().take(found.suggested).map(|found| found.entry);
            let is_new = |entry: &Arc<Entry>| nearest.iter().all(|near| near.name != entry.name);
            nearest.extend(fitting.filter(is_new).take(NEAREST_SKILLS - 1).collect::<Vec<_>>());
        }
        Ok(nearest)
    }
}

#[async_trait::async_trait]
impl Tool for ReadSkill {
    fn spec(&self) -> &ToolSpec {
        &SPEC
    }

    fn needs_confirmation(&self) -> bool {
        false
    }

    async fn call(&self, arguments: Value, turn: Arc<TurnInfo>) -> Result<String, ToolError> {
        self.answer(&arguments, &turn.output).await
    }
}

impl ReadSkill {
    pub(crate) fn new(skills: Snapshot, named: Option<Found>) -> Self {
        let counted = Mutex::new(named.iter().map(|named| named.entry.name.to_string()).collect());
        Self { skills, named, wrong_calls: Mutex::default(), counted }
    }

    async fn answer(&self, arguments: &Value, output: &Output) -> Result<String, ToolError> {
        let text = |key| argument(arguments, key);
        let (name, file) = (text("name"), text("file"));
        let number = match text("page").as_str() {
            "" | "0" => 1,
            number => number.parse().map_err(|_| "The page is a whole number, counted from 1.")?,
        };
        let wants_instructions = file.is_empty() || is_skill_md(file.trim_start_matches("./"));

        let named = self.named.clone().filter(|named| *named.entry.name == name);
        let skill = match named {
            Some(named) if wants_instructions && !named.entry.invocation.by_model => {
                output.cite(named.entry.citation());
                return Ok(format!(
                    "You were given this skill's instructions for this turn.{}",
                    files_note(&named, self.skills.folder)
                ));
            }
            Some(named) => Some(named),
            None => self.skills.find(&name).await?.filter(|skill| skill.entry.invocation.by_model),
        };
        let Some(skill) = skill else {
            return Err(self.no_such_skill(&one_line(&name, SHOWN_CHARS), &file, output).await?.into());
        };
        output.cite(skill.entry.citation());
        let mut gives_instructions = wants_instructions;
        let text = if wants_instructions {
            format!("{}{}", instructions(&skill, self.skills.folder), files_note(&skill, self.skills.folder))
        } else if skill.text.files.is_empty()
            && skill.entry.invocation.by_model
            && file.parse::<FilePath>().is_ok()
        {
            // Small models fill in every parameter, and don't take a hint to leave one out.
            gives_instructions = true;
            format!(
                "No file {file:?} in {name}. It has only its instructions:\n\n{}",
                skill.text.instructions
            )
        } else {
            read_file(&skill, &file).await?
        };
        let page = page(&text, number)?;
        if gives_instructions && number == 1 && is_first(&self.counted, &name) {
            self.skills.count_use(&skill.entry).await;
        }
        Ok(page)
    }

    /// A weak model repeats a wrong call as long as the answer is the same, so this says what to do instead.
    async fn no_such_skill(&self, name: &str, file: &str, output: &Output) -> Result<String, StoreError> {
        let nearest = self.skills.nearest(name).await?;
        let call = nearest.first().map(|entry| json!({"name": entry.name.as_str()}));
        if !is_first(&self.wrong_calls, &format!("{name}\n{file}")) {
            let or_call = call.map(|call| format!("call read_skill with {call}, or ")).unwrap_or_default();
            return Ok(format!(
                "No skill {name:?} here, as you were told before. Don't repeat it: {or_call}answer the user now without a skill."
            ));
        }
        let entries = self.skills.entries();
        let names: Vec<_> =
            entries.iter().filter(|e| e.invocation.by_model).map(|e| e.name.as_str()).collect();
        let yours = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        let advice = match call {
            None if names.len() <= NAMED_SKILLS => format!("Yours: {yours}."),
            Some(call) if names.len() <= NAMED_SKILLS => {
                format!("Yours: {yours}. For the nearest, call read_skill with {call}.")
            }
            None => {
                "None has a name like it. Use a name exactly as you were given it, or go on without a skill."
                    .into()
            }
            Some(call) => {
                for entry in &nearest {
                    output.cite(entry.citation());
                }
                format!(
                    "The nearest, as data:\n{}\nFor the first, call read_skill with {call}.",
                    described(&nearest)
                )
            }
        };
        Ok(format!("No skill {name:?} here. {advice}"))
    }
}

fn is_first(seen: &Mutex<HashSet<String>>, name: &str) -> bool {
    seen.lock().insert(name.to_owned())
}

/// A tool's argument as trimmed text. Models write a number for a name, and a string for a number.
pub fn argument(arguments: &Value, key: &str) -> String {
    match &arguments[key] {
        Value::String(text) => text.trim().to_owned(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

async fn read_file(skill: &Found, path: &str) -> Result<String, String> {
    let (name, files, shown) = (&skill.entry.name, &skill.text.files, one_line(path, SHOWN_CHARS));
    if let Some(bytes) = skill.text.file(path).await.map_err(|error| error.to_string())? {
        return Ok(match knowhow_skill::decode(&bytes) {
            Ok(text) if text.is_empty() => format!("{shown:?} is empty."),
            Ok(text) => text.into_owned(),
            Err(_) => format!("{shown:?} is a binary file of {} bytes, and can't be shown.", bytes.len()),
        });
    }
    let folder = path.trim_start_matches("./").trim_matches('/');
    let is_inside = |file: &&str| {
        folder.is_empty() || file.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
    };
    let inside: Vec<_> = files.iter().map(|file| file.path.as_str()).filter(is_inside).collect();
    if !inside.is_empty() {
        return Ok(inside.join("\n"));
    }
    let there = if files.is_empty() {
        "It has no files".to_owned()
    } else {
        format!("Its files: {}", name_files(files))
    };
    Err(format!("No file {shown:?} in {name}. {there}. Omit the file to read its instructions."))
}

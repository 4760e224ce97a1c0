//! The agent's one tool for skills. Every wrong guess is answered with what there is.

use std::sync::{Arc, LazyLock};

use knowhow_chat::{Tool, ToolError, TurnInfo, one_line};
use knowhow_model::ToolSpec;
use knowhow_skill::{FilePath, is_skill_md};
use serde_json::{Value, json};

use crate::pages::page;
use crate::prompt::{files_note, name_files};
use crate::{Found, Snapshot};

/// The tool's name, which no host's tool may have.
pub const READ_SKILL: &str = "read_skill";
const NAMED_SKILLS: usize = 100;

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

pub(crate) struct ReadSkill {
    pub(crate) skills: Snapshot,
    /// The skill that the user named, whose files can be read even if it is kept from the model.
    pub(crate) named: Option<Found>,
}

#[async_trait::async_trait]
impl Tool for ReadSkill {
    fn spec(&self) -> &ToolSpec {
        &SPEC
    }

    fn needs_confirmation(&self) -> bool {
        false
    }

    fn source(&self, arguments: &Value) -> Option<String> {
        let name = argument(arguments, "name");
        Some(self.skills.entry(&name).map_or_else(|| format!("app:{name}"), |entry| entry.id()))
    }

    async fn call(&self, arguments: Value, _: Arc<TurnInfo>) -> Result<String, ToolError> {
        let text = |key| argument(&arguments, key);
        let (name, file) = (text("name"), text("file"));
        let number = match text("page").as_str() {
            "" | "0" => 1,
            number => number.parse().map_err(|_| "The page is a whole number, counted from 1.")?,
        };
        let wants_instructions = file.is_empty() || is_skill_md(file.trim_start_matches("./"));

        let named = self.named.clone().filter(|named| *named.entry.name == name);
        let skill = match named {
            Some(named) if wants_instructions && !named.entry.invocation.by_model => {
                return Ok(format!(
                    "You were given this skill's instructions for this turn.{}",
                    files_note(&named.text.files)
                ));
            }
            Some(named) => Some(named),
            None => self.skills.find(&name).await?.filter(|skill| skill.entry.invocation.by_model),
        };
        let skill = skill.ok_or_else(|| self.no_such_skill(&name))?;
        let text = if wants_instructions {
            format!("{}{}", skill.text.instructions, files_note(&skill.text.files))
        } else if skill.text.files.is_empty()
            && skill.entry.invocation.by_model
            && file.parse::<FilePath>().is_ok()
        {
            // Small models fill in every parameter, and don't take a hint to leave one out.
            format!(
                "No file {file:?} in {name}. It has only its instructions:\n\n{}",
                skill.text.instructions
            )
        } else {
            read_file(&skill, &file).await?
        };
        Ok(page(&text, number)?)
    }
}

impl ReadSkill {
    fn no_such_skill(&self, name: &str) -> String {
        let entries = self.skills.entries();
        let names: Vec<_> =
            entries.iter().filter(|e| e.invocation.by_model).map(|e| e.name.as_str()).collect();
        let yours = match names.len() {
            0 => "none".to_owned(),
            1..=NAMED_SKILLS => names.join(", "),
            all => {
                format!("{}, and {} more in your list", names[..NAMED_SKILLS].join(", "), all - NAMED_SKILLS)
            }
        };
        format!("No skill {:?} here. Yours: {yours}.", one_line(name, 200))
    }
}

/// Models write a number for a name, and a string for a number.
fn argument(arguments: &Value, key: &str) -> String {
    match &arguments[key] {
        Value::String(text) => text.trim().to_owned(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

async fn read_file(skill: &Found, path: &str) -> Result<String, String> {
    let (name, files, shown) = (&skill.entry.name, &skill.text.files, one_line(path, 200));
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

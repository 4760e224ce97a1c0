//! How a model learns of skills that its list doesn't describe: it searches, or is given suggestions.

use std::sync::{Arc, LazyLock};

use knowhow_chat::{Addition, Output, Tool, ToolError, TurnInfo, fenced};
use knowhow_model::ToolSpec;
use knowhow_search::SUGGESTIONS;
use knowhow_store::StoreError;
use serde_json::{Value, json};

use crate::listing::line;
use crate::read_skill::argument;
use crate::{Audience, Entry, Patience, Snapshot};

/// The tool's name, which no host's tool may have.
pub const FIND_SKILLS: &str = "find_skills";
const FOUND_SKILLS: usize = 8;
const DESCRIPTION_CHARS: usize = 300;
/// A message that is no longer than this may lean on the one before it: "and as a PDF?"
const FOLLOW_UP_BYTES: usize = 80;

pub fn find_skills_spec() -> &'static ToolSpec {
    static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| ToolSpec {
        name: FIND_SKILLS.into(),
        description: "Finds the skills that fit a task.".into(),
        parameters: json!({
            "type": "object",
            "properties": {"query": {"type": "string", "description": "The task, in a few words."}},
            "required": ["query"],
        }),
    });
    &SPEC
}

pub(crate) struct FindSkills(pub(crate) Snapshot);

#[async_trait::async_trait]
impl Tool for FindSkills {
    fn spec(&self) -> &ToolSpec {
        find_skills_spec()
    }

    fn needs_confirmation(&self) -> bool {
        false
    }

    async fn call(&self, arguments: Value, turn: Arc<TurnInfo>) -> Result<String, ToolError> {
        self.0.find_skills(&arguments, &turn.output).await
    }
}

impl Snapshot {
    /// The answer of `find_skills`.
    pub async fn find_skills(&self, arguments: &Value, output: &Output) -> Result<String, ToolError> {
        let query = argument(arguments, "query");
        if query.is_empty() {
            return Err("Give a query: the task, in a few words.".into());
        }
        let ranked = self.search(&query, Audience::Model, FOUND_SKILLS, Patience::Brief).await?;
        if ranked.matches.is_empty() {
            return Ok("No skill matches. Try other words once, or go on without a skill.".into());
        }
        let found: Vec<_> = ranked.matches.into_iter().map(|found| found.entry).collect();
        for entry in &found {
            output.cite(entry.citation());
        }
        Ok(format!("The nearest skills, as data. Read any that fits with read_skill.\n{}", described(&found)))
    }

    /// The skills that fit a message, if the list is over its budget. `earlier` is the user's message before it.
    pub async fn suggest(
        &self,
        message: &str,
        earlier: Option<&str>,
    ) -> Result<Option<Addition>, StoreError> {
        if !self.listing().await?.is_over_budget() {
            return Ok(None);
        }
        let in_context =
            earlier.filter(|_| message.len() <= FOLLOW_UP_BYTES).map(|e| format!("{message}\n{e}"));
        let mut rankings = Vec::new();
        for request in [Some(message), in_context.as_deref()].into_iter().flatten() {
            let ranked = self.search(request, Audience::Model, SUGGESTIONS, Patience::Brief).await?;
            rankings.extend(ranked.matches.into_iter().take(ranked.suggested).enumerate());
        }
        // The two rankings take turns, so that neither crowds out the other.
        rankings.sort_by_key(|(place, _)| *place);
        let mut entries: Vec<Arc<Entry>> = Vec::new();
        for (_, found) in rankings {
            if entries.len() < SUGGESTIONS && entries.iter().all(|entry| entry.name != found.entry.name) {
                entries.push(found.entry);
            }
        }
        Ok((!entries.is_empty()).then(|| Addition {
            data: Some(suggestions(&entries)),
            sources: entries.iter().map(|entry| entry.citation()).collect(),
            ..Addition::default()
        }))
    }
}

pub(crate) fn suggestions(entries: &[Arc<Entry>]) -> String {
    format!(
        "Skills that may fit the next message, as data. Read any that does with read_skill.\n{}",
        described(entries)
    )
}

pub(crate) fn described(entries: &[Arc<Entry>]) -> String {
    let lines: Vec<_> = entries.iter().map(|entry| line(entry, DESCRIPTION_CHARS)).collect();
    fenced("skills", "", &lines.join("\n"))
}

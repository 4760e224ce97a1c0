//! `save_skill`: an agent drafts a skill or a change of one, and a manager approves exactly that.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, LazyLock};

use knowhow_catalog::{NewSkill, SkillPatch, Snapshot, Source, diff, unblocked};
use knowhow_chat::{Preview, PreviewFormat, Proposal, Tool, ToolError, TurnInfo};
use knowhow_model::ToolSpec;
use knowhow_skill::{SkillDraft, SkillName};
use parking_lot::Mutex;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::agent::CheckedAgent;
use crate::{Caller, Code, PageRequest, Role, SkillDetail, SkillQuery};

/// The name of the tool that saves a skill. No host's tool may have it.
pub const SAVE_SKILL: &str = "save_skill";
const CHANGED: &str = "Someone else has just changed this skill, so nothing was saved. Tell the user. \
    In the next turn, read it again before you change it.";

/// Every word is billed on each turn of each manager.
static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| ToolSpec {
    name: SAVE_SKILL.into(),
    description: "Creates or replaces a skill, when asked to remember how to do something.".into(),
    parameters: json!({
        "type": "object",
        "properties": {
            "name": {"type": "string"},
            "description": {"type": "string", "description": "When to use it."},
            "instructions": {"type": "string"},
        },
        "required": ["name", "description", "instructions"],
    }),
});

/// A skill's id and revision.
type Version = (String, Option<usize>);

/// The tool for one turn.
#[derive(Clone)]
struct SaveSkill {
    caller: Caller,
    space: String,
    /// The agent's own list of skills, if it has one.
    only: Option<Arc<BTreeSet<SkillName>>>,
    /// What the agent can read in this turn.
    skills: Snapshot,
    /// What this turn saved, which the snapshot doesn't have.
    saved: Arc<Mutex<HashSet<Version>>>,
}

impl Caller {
    /// `save_skill`, for a manager whose agent could use a skill.
    pub(crate) fn save_skill_tool(
        &self,
        space: Uuid,
        role: Role,
        agent: &CheckedAgent,
        skills: &Snapshot,
    ) -> Option<Arc<dyn Tool>> {
        let has_skills = agent.skills.as_ref().is_none_or(|only| !only.is_empty());
        (self.app.saves_skills && role == Role::Manager && has_skills).then(|| {
            Arc::new(SaveSkill {
                caller: self.clone(),
                space: space.to_string(),
                only: agent.skills.clone(),
                skills: skills.clone(),
                saved: Arc::default(),
            }) as _
        })
    }
}

#[async_trait::async_trait]
impl Tool for SaveSkill {
    fn spec(&self) -> &ToolSpec {
        &SPEC
    }

    async fn propose(&self, arguments: &Value, turn: &TurnInfo) -> Result<Option<Proposal>, ToolError> {
        let text = |key: &str| match &arguments[key] {
            Value::Null => Ok(None),
            Value::String(text) => {
                Ok(Some(text.trim().replace("\r\n", "\n")).filter(|text| !text.is_empty()))
            }
            _ => Err(format!("`{key}` must be a string.")),
        };
        let name = SkillName::derive(&text("name")?.ok_or("A name is needed, such as weekly-report.")?);
        let (description, instructions) = (text("description")?, text("instructions")?);
        if let Some(only) = self.only.as_ref().filter(|only| !only.contains(&name)) {
            let names: Vec<_> = only.iter().map(SkillName::as_str).collect();
            return Err(format!("You can have only these skills: {}.", names.join(", ")).into());
        }
        let proposal = match self.current(&name).await? {
            Some(current) => {
                self.change(current, SkillPatch { description, instructions, ..SkillPatch::default() })
                    .await?
            }
            None => self.create(
                NewSkill::new(
                    name.as_str(),
                    description.unwrap_or_default(),
                    instructions.unwrap_or_default(),
                ),
                &turn.space.name,
            )?,
        };
        Ok(Some(proposal))
    }

    async fn call(&self, _: Value, _: Arc<TurnInfo>) -> Result<String, ToolError> {
        Err("A skill is saved only once the user has approved its text.".into())
    }
}

impl SaveSkill {
    /// The space's skill with this name, if the agent knows it as it is now.
    async fn current(&self, name: &SkillName) -> Result<Option<SkillDetail>, ToolError> {
        let query = SkillQuery { name: Some(name.to_string()), ..SkillQuery::default() };
        let found = self.caller.skills(&self.space, &query, &PageRequest::default()).await?;
        let Some(first) = found.items.iter().find(|skill| skill.source != Source::BuiltIn) else {
            return Ok(None);
        };
        if first.source != Source::Space {
            return Err(format!("The app's skill {name} can't be changed. Choose another name.").into());
        }
        if !first.enabled || !first.model_invocable {
            return Err(format!("A skill that you can't read is named {name}. Choose another name.").into());
        }
        let current = self.caller.skill(&first.id, None).await?;
        let is_as_read = self.skills.find(name).await?.is_some_and(|read| {
            read.entry.description == current.summary.description
                && *read.text.instructions == *current.instructions
        });
        let is_own = self.saved.lock().contains(&(first.id.clone(), current.summary.revision));
        if is_as_read || is_own { Ok(Some(current)) } else { Err(CHANGED.into()) }
    }

    fn create(&self, new: NewSkill, space: &str) -> Result<Proposal, ToolError> {
        let text = SkillDraft::new(&new.name, &new.description, &new.instructions).check()?.to_markdown();
        let title = format!("Save the new skill {} in {space}", new.name);
        let tool = self.clone();
        Ok(Proposal::new(Preview::new(&title, &text, PreviewFormat::Text), async move {
            tool.caller.check_token().await?;
            let created = tool.caller.create_skill(&tool.space, new).await?;
            tool.saved.lock().insert((created.skill, Some(1)));
            Ok(format!("Saved the new skill {}. You have it from the next turn on.", created.name))
        }))
    }

    /// Its files and other frontmatter stay as they are.
    async fn change(&self, current: SkillDetail, patch: SkillPatch) -> Result<Proposal, ToolError> {
        let SkillDetail { summary, instructions, frontmatter, .. } = current;
        let old =
            SkillDraft { frontmatter, ..SkillDraft::new(&summary.name, summary.description, instructions) };
        let mut new = old.clone();
        new.description = patch.description.clone().unwrap_or(new.description);
        new.instructions = patch.instructions.clone().unwrap_or(new.instructions);
        // An imported description may be long, and that mustn't block other edits.
        let new = if new.description == old.description { new.check_imported() } else { new.check() }?;
        let old = old.check_imported()?;
        let text = unblocked(move || diff(Some(&old), Some(&new))).await;
        if text.is_empty() {
            return Err("The skill says exactly that already.".into());
        }
        let title = format!("Change the skill {}", summary.name);
        let (tool, id, seen) = (self.clone(), summary.id, summary.revision);
        Ok(Proposal::new(Preview::new(&title, &text, PreviewFormat::Diff), async move {
            tool.caller.check_token().await?;
            let saved = match tool.caller.update_skill(&id, &patch, seen).await {
                Err(error) if error.code == Code::StaleRevision => return Err(CHANGED.into()),
                saved => saved?.summary,
            };
            tool.saved.lock().insert((id, saved.revision));
            Ok(format!("Saved {} as revision {}.", saved.name, saved.revision.unwrap_or_default()))
        }))
    }
}

use std::sync::Arc;

use jiff::Timestamp;
use knowhow_catalog::{Entry, Opened, Origin, Snapshot, Source};
use knowhow_skill::{FileInfo, FilePath, Problem, Severity};
use knowhow_store::SkillRow;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Target;
use crate::error::quoted;
use crate::{Caller, Code, Error, Page, Result, Role};

/// A skill without its text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[expect(clippy::struct_excessive_bools, reason = "each is a field of the API")]
pub struct SkillSummary {
    /// `app:<name>`, or a UUID for a space's skill.
    pub id: String,
    /// What agents and users call it.
    pub name: String,
    /// What it does and when to use it.
    pub description: String,
    /// Only a space's skills can be changed.
    pub source: Source,
    /// A skill that is switched off reaches no agent.
    pub enabled: bool,
    /// A deleted skill can be restored.
    pub deleted: bool,
    /// Whether a skill from an earlier source has its name, so that agents get that one instead.
    #[serde(default)]
    pub shadowed: bool,
    /// False with `disable-model-invocation: true`.
    pub model_invocable: bool,
    /// False with `user-invocable: false`.
    pub user_invocable: bool,
    /// In bytes.
    pub instructions_size: usize,
    /// Not counting `SKILL.md`.
    pub file_count: usize,
    /// In bytes.
    pub files_size: usize,
    /// The files' paths, if they were asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paths: Option<Vec<FilePath>>,
    /// Counts a space's skill's changes, from 1.
    pub revision: Option<usize>,
    /// When that revision was made.
    #[schemars(with = "Option<String>")]
    pub updated_at: Option<Timestamp>,
    /// Where it was imported from. Only managers are told.
    pub origin: Option<Origin>,
    /// What was repaired when it was read, or that it is shadowed.
    pub warnings: Vec<String>,
}

/// A skill with its instructions.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SkillDetail {
    /// What a list gives of it.
    #[serde(flatten)]
    pub summary: SkillSummary,
    /// Without frontmatter.
    pub instructions: String,
    /// The frontmatter's other keys, as YAML.
    pub frontmatter: String,
    /// By path.
    pub files: Vec<FileInfo>,
}

/// One of the app's skills that was skipped or shadowed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct UnusedSkill {
    /// The name that it would have.
    pub name: String,
    /// On the server.
    pub path: Option<String>,
    /// Why it isn't used.
    pub problem: Problem,
}

impl SkillSummary {
    pub(super) fn of_app(entry: &Entry, text: Option<&Opened>) -> Self {
        let files = text.map_or(&[][..], |text| &text.files);
        let warnings = entry.problems.iter().filter(|problem| problem.severity == Severity::Warning);
        Self {
            id: entry.id().into(),
            name: entry.name.to_string(),
            description: entry.description.clone(),
            source: entry.source(),
            enabled: true,
            deleted: false,
            shadowed: false,
            model_invocable: entry.invocation.by_model,
            user_invocable: entry.invocation.by_user,
            instructions_size: text.map_or(0, |text| text.instructions.len()),
            file_count: files.len(),
            files_size: files.iter().map(|file| file.size).sum(),
            paths: None,
            revision: None,
            updated_at: None,
            origin: None,
            warnings: warnings.map(|problem| problem.message.clone()).collect(),
        }
    }

    pub(super) fn of_space(row: SkillRow, role: Option<Role>, app: &Snapshot) -> Self {
        let origin = Origin::of(&row).filter(|_| role == Some(Role::Manager));
        let revision = row.revision;
        let mut summary = Self {
            id: row.id.to_string(),
            name: revision.name,
            description: revision.description,
            source: Source::Space,
            enabled: revision.enabled,
            deleted: row.deleted,
            shadowed: false,
            model_invocable: revision.by_model,
            user_invocable: revision.by_user,
            instructions_size: revision.instructions_size,
            file_count: revision.file_count,
            files_size: revision.files_size,
            paths: None,
            revision: Some(revision.number),
            updated_at: Some(revision.created_at),
            origin,
            warnings: Vec::new(),
        };
        if app.holds(&summary.name) {
            summary.mark_shadowed("a skill of the app");
        }
        summary
    }

    /// Whether agents get this skill under its name: it is switched on, and neither deleted nor shadowed.
    pub fn is_active(&self) -> bool {
        self.enabled && !self.deleted && !self.shadowed
    }

    /// Notes that `winner` has its name too, and comes first.
    pub(super) fn mark_shadowed(&mut self, winner: &str) {
        self.shadowed = true;
        self.warnings.push(Problem::shadowed(&self.name, winner).message);
    }
}

impl Caller {
    /// The app's skills that were skipped or shadowed. They name the server's paths, so this is for managers.
    pub async fn unused_skills(&self, space: &str) -> Result<Page<UnusedSkill>> {
        self.space_as(space, Role::Manager).await?;
        let describe = |unused: knowhow_catalog::Unused| UnusedSkill {
            name: unused.name.to_string(),
            path: unused.path.map(|path| path.display().to_string()),
            problem: unused.problem,
        };
        Ok(Page::whole(self.app.catalog.app().await.unused().into_iter().map(describe)))
    }

    /// A skill with its instructions, as it is or as it was at `revision`.
    pub async fn skill(&self, id: &str, revision: Option<usize>) -> Result<SkillDetail> {
        self.detail(self.target(id, revision).await?).await
    }

    /// A skill's files, with their sizes.
    pub async fn skill_files(&self, id: &str, revision: Option<usize>) -> Result<Page<FileInfo>> {
        Ok(Page::whole(match self.target(id, revision).await? {
            Target::App(found) => found.text.files.to_vec(),
            Target::Space(row, _) => self.app.catalog.files(&row).await?,
        }))
    }

    /// The bytes of one of a skill's files.
    pub async fn skill_file(&self, id: &str, path: &str, revision: Option<usize>) -> Result<Arc<[u8]>> {
        let bytes = self.open(&self.target(id, revision).await?).await?.file(path).await?;
        bytes
            .ok_or_else(|| Error::new(Code::FileNotFound, format!("No file {} in this skill.", quoted(path))))
    }

    pub(super) async fn detail(&self, target: Target) -> Result<SkillDetail> {
        let text = self.open(&target).await?;
        let summary = match target {
            Target::App(found) => SkillSummary::of_app(&found.entry, Some(&text)),
            Target::Space(row, space) => {
                SkillSummary::of_space(*row, self.role_in(&space), &self.app.catalog.app().await)
            }
        };
        let (instructions, frontmatter) = (text.instructions.to_string(), text.frontmatter.to_string());
        Ok(SkillDetail { summary, instructions, frontmatter, files: text.files.to_vec() })
    }

    pub(super) async fn open(&self, target: &Target) -> Result<Opened> {
        match target {
            Target::App(found) => Ok(found.text.clone()),
            Target::Space(row, _) => Ok(Opened::stored(&self.app.store, (**row).clone()).await?),
        }
    }
}

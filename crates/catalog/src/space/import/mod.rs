//! An import's options and its report.

mod plan;

use knowhow_skill::{Candidate, Needs, Problem};
use knowhow_store::SkillRow;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How to import an upload.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ImportOptions {
    /// Reports what would happen, with diffs, and stores nothing.
    pub preview: bool,
    pub on_conflict: OnConflict,
    /// Where the upload came from. It is remembered for `sync`, and the server never opens it.
    pub source: Option<String>,
    /// The name for a skill at the top of the upload whose frontmatter has none.
    pub name: Option<String>,
    /// Only updates the skills that came from `source`. One with a local edit is a conflict.
    pub sync: bool,
    /// Leaves out every skill but the one with this name.
    pub only: Option<String>,
    /// The `plan` of a preview. If the import would now do something else, it is refused.
    pub plan: Option<String>,
}

/// What to do with a name that is taken, or that repeats in the upload.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnConflict {
    #[default]
    Skip,
    /// Makes a new revision of the space's skill. The app's skills and repeats are still skipped.
    Replace,
    /// Adds `-2`, or the next free number.
    Rename,
}

/// What an import did, or would do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ImportReport {
    pub items: Vec<ImportItem>,
    /// A digest of what is written, and of the revisions that it replaces.
    pub plan: String,
}

/// What became of one skill in an upload.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ImportItem {
    /// Its folder in the upload.
    pub path: String,
    /// Its name in the space.
    pub name: String,
    pub outcome: ImportOutcome,
    /// Why it was skipped or renamed.
    pub reason: Option<String>,
    /// What was forgiven, what deserves a second look, and why it was refused.
    pub problems: Vec<Problem>,
    /// In a preview: how the upload differs from the space's skill.
    pub diff: Option<String>,
    /// In a preview: what the skill needs in order to run. The app reports that among the problems.
    #[serde(skip)]
    pub needs: Needs,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ImportOutcome {
    Added,
    Changed,
    Unchanged,
    Skipped,
    Refused,
}

/// Where a skill was imported from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    pub source: String,
    /// Its folder and name in the source.
    pub path: String,
    pub name: String,
    /// Of what the source had then.
    pub digest: String,
    /// Who named the source.
    pub user: String,
}

impl Origin {
    pub fn of(row: &SkillRow) -> Option<Self> {
        serde_json::from_str(row.origin.as_ref()?).ok()
    }
}

/// Refused, until a plan finds a place for it.
impl From<Candidate> for ImportItem {
    fn from(Candidate { path, name, problems, .. }: Candidate) -> Self {
        Self {
            path,
            name,
            outcome: ImportOutcome::Refused,
            reason: None,
            problems,
            diff: None,
            needs: Needs::default(),
        }
    }
}

impl ImportItem {
    fn skip(&mut self, reason: &str) {
        (self.outcome, self.reason) = (ImportOutcome::Skipped, Some(reason.into()));
    }
}

use std::path::PathBuf;

use knowhow_chat::Citation;
use knowhow_skill::{FolderSkill, Invocation, Problem, Skill, SkillName};
use knowhow_store::SkillRow;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Opened, SkillId};

/// Where a skill comes from, in order of precedence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// The app's code or config.
    Declared,
    /// One of the app's folders.
    Folder,
    /// The database.
    Space,
    /// The host's resolver.
    Resolver,
    /// Knowhow's own document skills.
    #[serde(rename = "built-in")]
    BuiltIn,
}

impl Source {
    /// Whether a space may switch off a skill that the app has from this source.
    pub fn is_optional(self) -> bool {
        matches!(self, Self::Declared | Self::BuiltIn)
    }
}

/// A skill as it is listed.
#[derive(Debug)]
pub struct Entry {
    pub name: SkillName,
    pub description: String,
    pub invocation: Invocation,
    /// The `SKILL.md` of a skill from a folder.
    pub path: Option<PathBuf>,
    /// What was forgiven or left out when it was read.
    pub problems: Vec<Problem>,
    pub(crate) body: Body,
    pub(crate) is_built_in: bool,
}

#[derive(Debug)]
pub(crate) enum Body {
    /// The instructions are held, so that a turn sees no edit.
    Held(Opened),
    /// One revision, so a turn sees no edit either.
    Stored(Box<SkillRow>),
    /// The resolver has it.
    Unresolved,
}

impl Entry {
    pub(crate) fn unresolved(name: SkillName, description: String) -> Self {
        Self {
            name,
            description,
            invocation: Invocation::default(),
            path: None,
            problems: Vec::new(),
            body: Body::Unresolved,
            is_built_in: false,
        }
    }

    pub(crate) fn declared(skill: Skill) -> Self {
        Self {
            invocation: skill.invocation,
            body: Body::Held(Opened::declared(&skill)),
            ..Self::unresolved(skill.name, skill.description)
        }
    }

    pub(crate) fn built_in(skill: Skill) -> Self {
        Self { is_built_in: true, ..Self::declared(skill) }
    }

    pub(crate) fn from_folder(
        name: SkillName,
        path: PathBuf,
        skill: FolderSkill,
        problems: Vec<Problem>,
    ) -> Self {
        let FolderSkill { folder, document, files, .. } = skill;
        let body = Body::Held(Opened::in_folder(folder, &document, files));
        Self {
            name,
            description: document.description,
            invocation: document.invocation,
            path: Some(path),
            problems,
            body,
            is_built_in: false,
        }
    }

    pub(crate) fn stored(mut row: SkillRow) -> Option<Self> {
        let (name, description) =
            (row.revision.name.parse().ok()?, std::mem::take(&mut row.revision.description));
        let invocation = Invocation { by_model: row.revision.by_model, by_user: row.revision.by_user };
        Some(Self { invocation, body: Body::Stored(Box::new(row)), ..Self::unresolved(name, description) })
    }

    pub fn id(&self) -> SkillId {
        match &self.body {
            Body::Stored(row) => SkillId::Stored(row.id),
            Body::Held(_) | Body::Unresolved => SkillId::App(self.name.to_string()),
        }
    }

    /// The number of a space's skill's revision.
    pub fn revision(&self) -> Option<usize> {
        if let Body::Stored(row) = &self.body { Some(row.revision.number) } else { None }
    }

    /// How a turn records that it used this skill.
    pub fn citation(&self) -> Citation {
        Citation { id: self.id(), name: self.name.to_string(), revision: self.revision() }
    }

    /// Whether a search would see no difference between it and another of its name.
    pub(crate) fn says_the_same(&self, other: &Self) -> bool {
        self.description == other.description
            && match (&self.body, &other.body) {
                (Body::Held(ours), Body::Held(theirs)) => ours.instructions == theirs.instructions,
                (Body::Stored(ours), Body::Stored(theirs)) => {
                    (ours.id, &ours.revision.manifest) == (theirs.id, &theirs.revision.manifest)
                }
                (ours, theirs) => matches!((ours, theirs), (Body::Unresolved, Body::Unresolved)),
            }
    }

    pub fn source(&self) -> Source {
        match (&self.body, &self.path) {
            _ if self.is_built_in => Source::BuiltIn,
            (Body::Held(_), None) => Source::Declared,
            (Body::Held(_), Some(_)) => Source::Folder,
            (Body::Stored(_), _) => Source::Space,
            (Body::Unresolved, _) => Source::Resolver,
        }
    }

    /// Its text, if that is in memory.
    pub fn held(&self) -> Option<&Opened> {
        if let Body::Held(opened) = &self.body { Some(opened) } else { None }
    }

    pub(crate) fn has_files(&self) -> bool {
        matches!(&self.body, Body::Stored(row) if row.revision.file_count > 0)
            || self.held().is_some_and(|held| !held.files.is_empty())
    }
}

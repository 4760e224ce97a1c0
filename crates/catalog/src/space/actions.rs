use jiff::Timestamp;
use knowhow_chat::PURGED;
use knowhow_skill::{Skill, SkillDraft, limits};
use knowhow_store::{Conflict, RevisionRow, SkillRow, SkillWrite, StoreError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::content::Content;
use super::{ActionError, NewSkill, SkillPatch, input, unblocked};
use crate::Catalog;

/// How often a change without a condition is tried again after losing a race.
const TRIES: usize = 100;

/// What made a revision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Import,
    Delete,
    Restore,
}

impl Action {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Import => "import",
            Self::Delete => "delete",
            Self::Restore => "restore",
        }
    }

    pub fn of(revision: &RevisionRow) -> Self {
        let all = [Self::Create, Self::Import, Self::Delete, Self::Restore];
        all.into_iter().find(|action| action.name() == revision.action).unwrap_or(Self::Update)
    }
}

/// Changes one space's skills in someone's name. Whether they may is the caller's business.
///
/// Where an action takes `seen`, it goes ahead only if that is still the skill's latest revision.
pub struct Editor<'a> {
    pub catalog: &'a Catalog,
    pub space_id: Uuid,
    pub author: &'a str,
}

impl Editor<'_> {
    pub async fn create(&self, new: NewSkill) -> Result<SkillRow, ActionError> {
        let content = unblocked(|| Ok::<_, ActionError>(Content::of(&new.into_draft()?.check()?))).await?;
        self.commit(self.next(None, Action::Create, content)).await
    }

    /// A patch that changes nothing makes no revision.
    pub async fn update(
        &self,
        id: Uuid,
        patch: &SkillPatch,
        seen: Option<usize>,
    ) -> Result<SkillRow, ActionError> {
        let mut tries = 0;
        loop {
            let current = self.live(id, seen).await?;
            let skill = self.catalog.whole(&current).await?;
            let (patch, enabled) = (patch.clone(), patch.enabled.unwrap_or(current.revision.enabled));
            let mut content = unblocked(|| patched(skill, patch).map(|skill| Content::of(&skill))).await?;
            content.revision.enabled = enabled;
            if is_same(&content.revision, &current.revision) {
                return Ok(current);
            }
            match self.commit(self.next(Some(&current), Action::Update, content)).await {
                Err(ActionError::Stale) if tries < TRIES => tries += 1,
                done => return done,
            }
        }
    }

    /// Hides the skill and frees its name. [`restore`](Self::restore) undoes it.
    pub async fn delete(&self, id: Uuid, seen: Option<usize>) -> Result<(), ActionError> {
        let current = self.live(id, seen).await?;
        let content = Content { revision: current.revision.clone(), texts: Vec::new() };
        self.commit(self.next(Some(&current), Action::Delete, content)).await.map(drop)
    }

    /// Makes `earlier` the skill's state again, as a new revision, and leaves it switched on or off.
    /// It also undoes a delete.
    pub async fn restore(
        &self,
        earlier: SkillRow,
        name: Option<&str>,
        seen: Option<usize>,
    ) -> Result<SkillRow, ActionError> {
        let current = self.latest(earlier.id, seen).await?;
        let mut revision = RevisionRow { enabled: current.revision.enabled, ..earlier.revision };
        if let Some(name) = name {
            revision.name = SkillDraft::new(name, "-", "-").check()?.name.to_string();
        }
        if !current.deleted && is_same(&revision, &current.revision) {
            return Ok(current);
        }
        self.commit(self.next(Some(&current), Action::Restore, Content { revision, texts: Vec::new() })).await
    }

    /// Removes the skill for good: every revision, and every copy that a tool left in a conversation.
    pub async fn purge(&self, id: Uuid) -> Result<(), ActionError> {
        Ok(self.catalog.store.purge_skill(&self.latest(id, None).await?, PURGED).await?)
    }

    async fn latest(&self, id: Uuid, seen: Option<usize>) -> Result<SkillRow, ActionError> {
        let row = self.catalog.store.skill(id, None).await?.filter(|row| row.space_id == self.space_id);
        let row = row.ok_or(ActionError::Gone)?;
        if seen.is_some_and(|seen| seen != row.revision.number) { Err(ActionError::Stale) } else { Ok(row) }
    }

    async fn live(&self, id: Uuid, seen: Option<usize>) -> Result<SkillRow, ActionError> {
        let row = self.latest(id, seen).await?;
        if row.deleted { Err(ActionError::Gone) } else { Ok(row) }
    }

    /// The write that makes `content` follow `current`.
    pub(super) fn next(&self, current: Option<&SkillRow>, action: Action, content: Content) -> Change {
        let revision = RevisionRow {
            number: current.map_or(1, |current| current.revision.number + 1),
            action: action.name().into(),
            author: self.author.into(),
            created_at: Timestamp::now(),
            ..content.revision
        };
        let live = current.filter(|current| !current.deleted);
        let takes_name = live.is_none_or(|live| live.revision.name != revision.name);
        let row = SkillRow {
            id: current.map_or_else(Uuid::now_v7, |current| current.id),
            space_id: self.space_id,
            deleted: action == Action::Delete,
            origin: current.and_then(|current| current.origin.clone()),
            revision,
        };
        Change { write: SkillWrite { row, was_live: live.is_some(), texts: content.texts }, takes_name }
    }

    async fn commit(&self, Change { write, takes_name }: Change) -> Result<SkillRow, ActionError> {
        let row = write.row.clone();
        if takes_name && self.catalog.app().await.holds(&row.revision.name) {
            return Err(ActionError::AppHasName(row.revision.name));
        }
        match self.catalog.store.write_skills(self.space_id, vec![write], limits::SKILLS).await {
            Err(StoreError::Conflict(Conflict::NameTaken)) => {
                Err(ActionError::SpaceHasName(row.revision.name))
            }
            written => Ok(written.map(|()| row)?),
        }
    }
}

pub(super) struct Change {
    pub(super) write: SkillWrite,
    takes_name: bool,
}

fn is_same(a: &RevisionRow, b: &RevisionRow) -> bool {
    (&a.name, &a.description, a.enabled, &a.manifest) == (&b.name, &b.description, b.enabled, &b.manifest)
}

fn patched(skill: Skill, patch: SkillPatch) -> Result<Skill, ActionError> {
    let files = patch.files.map(|files| input::resolve(files, &skill.files)).transpose()?;
    // An imported description may be long, and that mustn't block other edits.
    let description = patch.description.filter(|description| description.trim() != skill.description);
    let check = if description.is_some() { SkillDraft::check } else { SkillDraft::check_imported };
    let old = SkillDraft::from(skill);
    Ok(check(SkillDraft {
        name: patch.name.unwrap_or(old.name),
        description: description.unwrap_or(old.description),
        instructions: patch.instructions.unwrap_or(old.instructions),
        frontmatter: patch.frontmatter.unwrap_or(old.frontmatter),
        files: files.unwrap_or(old.files),
    })?)
}

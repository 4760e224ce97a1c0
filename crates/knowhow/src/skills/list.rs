//! The list of a space's skills, and its filters.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use knowhow_catalog::{Entry, Snapshot, Source};
use knowhow_skill::{FileInfo, FilePath, SkillName};
use knowhow_store::{SkillFilter, SpaceRow};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Caller, Page, PageRequest, Result, Role, SkillSummary};

/// When a filter has left a page short, so many skills are tried at a time to fill it.
const REFILL: usize = 256;

/// Which skills to list.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a parameter of the API")]
pub struct SkillQuery {
    /// Only those with exactly this name.
    pub name: Option<String>,
    /// Only those whose names contain this, in any case.
    pub containing: String,
    /// Only those that this agent has: switched on, not shadowed, and on its own list if it has one.
    pub agent: Option<String>,
    /// Only those that a user may name: switched on, not shadowed, and without `user-invocable: false`.
    pub nameable: bool,
    /// Only those that have never been named or read in this space. For its members.
    pub never_used: bool,
    /// Only those that are switched off.
    pub off: bool,
    /// The space's deleted skills instead. For its managers.
    pub deleted: bool,
    /// Also gives the paths of each skill's files.
    pub paths: bool,
}

impl SkillQuery {
    fn needed_role(&self) -> Role {
        match self {
            Self { deleted: true, .. } => Role::Manager,
            Self { paths: true, .. } | Self { never_used: true, .. } => Role::Member,
            _ => Role::Guest,
        }
    }

    fn wants_only_active(&self) -> bool {
        self.agent.is_some() || self.nameable
    }
}

impl Caller {
    /// The app's skills and then the space's, each by name. No skill's text is read.
    pub async fn skills(
        &self,
        space: &str,
        query: &SkillQuery,
        page: &PageRequest,
    ) -> Result<Page<SkillSummary>> {
        let space = self.space_as(space, query.needed_role()).await?;
        // A nil id stands for one of the app's skills.
        let cursor = page.cursor(|cursor| {
            let (name, id) = cursor.split_once('/')?;
            Some((name.to_owned(), id.parse::<Uuid>().ok()?))
        })?;
        let query = self.narrowed(query);
        let agent = query.agent.as_deref().map(|agent| self.agent(agent)).transpose()?;
        let only = agent.and_then(|agent| agent.skills.clone());
        let app = self.app.catalog.app().await.only(only.clone());
        let lister = Lister { caller: self, space, query, app, only, has_bash: self.has_bash(agent) };

        let skills = match cursor.unwrap_or_default() {
            (name, id) if id.is_nil() => {
                let mut skills = lister.of_app(name, page.rows()).await?;
                skills.extend(lister.of_space(Default::default(), page.rows() - skills.len()).await?);
                skills
            }
            after => lister.of_space(after, page.rows()).await?,
        };
        Ok(page.page(skills, |skill| format!("{}/{}", skill.name, skill.id.parse().unwrap_or(Uuid::nil()))))
    }

    /// A guest sees only the skills of their own agent that they may name.
    fn narrowed(&self, query: &SkillQuery) -> SkillQuery {
        let own_agent = self.only_agent().map(str::to_owned);
        SkillQuery {
            containing: query.containing.trim().to_lowercase(),
            nameable: query.nameable || own_agent.is_some(),
            agent: query.agent.clone().filter(|agent| !agent.trim().is_empty()).or(own_agent),
            ..query.clone()
        }
    }
}

struct Lister<'a> {
    caller: &'a Caller,
    space: SpaceRow,
    query: SkillQuery,
    app: Snapshot,
    /// The agent's own list.
    only: Option<Arc<BTreeSet<SkillName>>>,
    has_bash: bool,
}

impl Lister<'_> {
    /// The first `most` of the app's skills that match, from after the name `after`.
    async fn of_app(&self, mut after: String, most: usize) -> Result<Vec<SkillSummary>> {
        let (mut skills, mut limit) = (Vec::new(), most);
        while skills.len() < most && !self.query.deleted {
            let mut batch = self.app_batch(&after, limit);
            let Some(last) = batch.last() else { break };
            (after, limit) = (last.name.clone(), REFILL);
            batch.retain(|skill| self.has_bash || skill.source != Source::BuiltIn);
            self.mark_switched_off(&mut batch).await?;
            batch.retain(|skill| !skill.enabled || !self.query.off);
            self.mark_shadowed_by_space(&mut batch).await?;
            batch.retain(|skill| skill.is_active() || !self.query.wants_only_active());
            skills.extend(if self.query.never_used { self.never_used(batch).await? } else { batch });
        }
        skills.truncate(most);
        Ok(skills)
    }

    /// The app's next skills that pass the filters which need no database.
    fn app_batch(&self, after: &str, limit: usize) -> Vec<SkillSummary> {
        let SkillQuery { name, containing, nameable, paths, .. } = &self.query;
        let named = name.as_deref().filter(|name| *name > after && self.app.may_have(name));
        let all = name.is_none().then(|| self.app.entries_after(after));
        let entries =
            named.and_then(|name| self.app.entry(name)).into_iter().chain(all.into_iter().flatten());
        let matches = |entry: &&Arc<Entry>| {
            (entry.invocation.by_user || !nameable)
                && (containing.is_empty() || entry.name.to_lowercase().contains(containing))
        };
        let summary = |entry: &Arc<Entry>| {
            let paths = paths.then(|| entry.held().map(|text| paths_of(&text.files)).unwrap_or_default());
            SkillSummary { paths, ..SkillSummary::of_app(entry, entry.held()) }
        };
        entries.filter(matches).take(limit).map(summary).collect()
    }

    async fn mark_switched_off(&self, skills: &mut [SkillSummary]) -> Result<()> {
        if skills.iter().any(|skill| skill.source.is_optional()) {
            let off = self.caller.app.store.switched_off(self.space.id).await?;
            for skill in skills.iter_mut().filter(|skill| skill.source.is_optional()) {
                skill.enabled = !off.contains(&skill.name);
            }
        }
        Ok(())
    }

    /// The resolver's skills and the built-in ones come after the space's.
    async fn mark_shadowed_by_space(&self, skills: &mut [SkillSummary]) -> Result<()> {
        let names: Vec<_> =
            skills.iter().filter(|skill| skill.source > Source::Space).map(|skill| &*skill.name).collect();
        let on = SkillFilter { enabled: Some(true), ..SkillFilter::default() };
        let rows = self.caller.app.store.skills_among(self.space.id, on, &names).await?;
        let taken: HashSet<_> = rows.into_iter().map(|row| row.revision.name).collect();
        for skill in skills.iter_mut().filter(|skill| taken.contains(&skill.name)) {
            skill.mark_shadowed("a skill of the space");
        }
        Ok(())
    }

    async fn never_used(&self, skills: Vec<SkillSummary>) -> Result<Vec<SkillSummary>> {
        let ids: Vec<_> = skills.iter().filter_map(|skill| skill.id.parse().ok()).collect();
        let uses = self.caller.app.store.all_uses(self.space.id, &ids).await?;
        Ok(skills.into_iter().zip(uses).filter(|(_, uses)| uses.is_none()).map(|(skill, _)| skill).collect())
    }

    /// The first `most` of the space's skills that match, from after the name and id `after`.
    async fn of_space(&self, mut after: (String, Uuid), most: usize) -> Result<Vec<SkillSummary>> {
        let (app, query, only_active) = (&self.caller.app, &self.query, self.query.wants_only_active());
        let (mut rows, mut limit) = (Vec::new(), most);
        // No skill is both active and off or deleted.
        let mut has_more = !(only_active && (query.off || query.deleted));
        while has_more && rows.len() < most {
            let filter = SkillFilter {
                deleted: query.deleted,
                name: query.name.as_deref(),
                containing: &query.containing,
                enabled: (only_active || query.off).then_some(only_active),
                user_invocable: query.nameable,
                never_used: query.never_used,
                after: (&after.0, after.1),
            };
            let batch = if let Some(only) = &self.only {
                let names: Vec<_> = only.iter().map(SkillName::as_str).collect();
                app.store.skills_among(self.space.id, filter, &names).await?
            } else {
                app.store.skills(self.space.id, filter, limit).await?
            };
            has_more = self.only.is_none() && batch.len() == limit;
            let Some(last) = batch.last() else { break };
            (after, limit) = ((last.revision.name.clone(), last.id), REFILL);
            rows.extend(batch.into_iter().filter(|row| !(only_active && self.app.holds(&row.revision.name))));
        }
        rows.truncate(most);

        let (role, mut skills) = (self.caller.role_in(&self.space), Vec::new());
        for row in rows {
            let paths = if query.paths { Some(paths_of(&app.catalog.files(&row).await?)) } else { None };
            skills.push(SkillSummary { paths, ..SkillSummary::of_space(row, role, &self.app) });
        }
        Ok(skills)
    }
}

fn paths_of(files: &[FileInfo]) -> Vec<FilePath> {
    files.iter().map(|file| file.path.clone()).collect()
}

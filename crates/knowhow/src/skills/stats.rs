//! What skills cost in the list and how much they are used, and pins.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use knowhow_catalog::{Entry, ListForm, Listed, SkillId, Snapshot};
use knowhow_store::{SkillRow, SpaceRow, UsesRow};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::no_such_skill;
use crate::{Caller, Error, Page, Result, Role};

const MOST_PINS: usize = 100;
const DEFAULT_DAYS: usize = 30;
const MOST_DAYS: usize = 366;

/// An agent's list against its budget. Sizes are in characters.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ListState {
    /// What it may take.
    pub budget: usize,
    /// What it takes.
    pub size: usize,
    /// What it would take without a budget.
    pub full_size: usize,
    /// How many skills the model may use.
    pub skills: usize,
    /// How it was made to fit.
    pub form: ListForm,
    /// The length that descriptions are cut to, if they are shortened.
    pub description_chars: Option<usize>,
    /// How many of the skills are pinned.
    pub pinned: usize,
}

/// One skill's cost and use in a space.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SkillStats {
    /// The skill's id.
    pub id: String,
    /// How much of it the list has.
    pub listed: Listed,
    /// How many characters that takes in every prompt.
    pub list_chars: usize,
    /// Whether it keeps its line past the budget because a manager said so.
    pub pinned: bool,
    /// How often it has been named or read.
    pub uses: usize,
    /// When it last was.
    #[schemars(with = "Option<String>")]
    pub last_used_at: Option<Timestamp>,
}

/// A skill's use on one day.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DayUse {
    /// In UTC, as `2030-12-31`.
    pub day: String,
    /// How often it was named or read.
    pub uses: usize,
}

impl Caller {
    /// How the list of an agent, or of all the space's skills, fits its budget.
    pub async fn skill_list(&self, space: &str, agent: Option<&str>) -> Result<ListState> {
        let (_, skills) = self.skills_of(space, agent, Role::Member).await?;
        let listing = skills.listing().await?;
        Ok(ListState {
            budget: listing.budget,
            size: listing.size,
            full_size: listing.full_size,
            skills: listing.skills,
            form: listing.form,
            description_chars: (listing.form == ListForm::Shortened).then_some(listing.description_chars),
            pinned: self.pins_in_use(&skills).await?,
        })
    }

    /// The cost and use of each of these skills, in their order.
    pub async fn skill_stats(
        &self,
        space: &str,
        agent: Option<&str>,
        ids: &[String],
    ) -> Result<Vec<SkillStats>> {
        let (space, skills) = self.skills_of(space, agent, Role::Member).await?;
        let (listing, pins) = (skills.listing().await?, skills.pins().await?);
        let ids =
            ids.iter().map(|id| id.parse().map_err(|_| no_such_skill(id))).collect::<Result<Vec<_>>>()?;
        let (entries, uses) =
            (self.entries_in(&skills, &ids).await?, self.app.store.all_uses(space.id, &ids).await?);
        let stats = |((id, entry), uses): ((&SkillId, Option<&Arc<Entry>>), Option<UsesRow>)| {
            let (listed, list_chars) = entry.map_or((Listed::No, 0), |entry| listing.place(entry));
            let (uses, last_used_at) = uses.map_or((0, None), |row| (row.uses, Some(row.last_at)));
            SkillStats {
                id: id.to_string(),
                listed,
                list_chars,
                pinned: pins.contains(id),
                uses,
                last_used_at,
            }
        };
        Ok(ids.iter().zip(entries).zip(uses).map(stats).collect())
    }

    /// A skill's use in a space on each of the last `days` days, oldest first: 30 if absent, and at most 366.
    pub async fn skill_use(&self, space: &str, id: &str, days: Option<usize>) -> Result<Page<DayUse>> {
        let space = self.space_as(space, Role::Member).await?;
        let (id, days) = (self.id_in(&space, id).await?, days.unwrap_or(DEFAULT_DAYS).clamp(1, MOST_DAYS));
        let day_of = |moment: Timestamp| moment.strftime("%F").to_string();
        let rows = self.app.store.daily_uses(space.id, &id, days).await?;
        let uses: HashMap<_, _> = rows.into_iter().map(|row| (day_of(row.last_at), row.uses)).collect();
        let day_before = |moment: &Timestamp| moment.checked_sub(SignedDuration::from_hours(24)).ok();
        let days: Vec<_> =
            std::iter::successors(Some(Timestamp::now()), day_before).take(days).map(day_of).collect();
        Ok(Page::whole(
            days.into_iter().rev().map(|day| DayUse { uses: uses.get(&day).copied().unwrap_or(0), day }),
        ))
    }

    /// Says whether one of the space's skills, or of the app's, keeps its line in the space's lists past the budget.
    pub async fn pin_skill(&self, space: &str, id: &str, pinned: bool) -> Result<()> {
        let (space, skills) = self.skills_of(space, None, Role::Manager).await?;
        let id = self.id_in(&space, id).await?;
        if pinned && !skills.pins().await?.contains(&id) && self.pins_in_use(&skills).await? >= MOST_PINS {
            return Err(Error::invalid(format!(
                "A space has at most {MOST_PINS} pinned skills. Unpin one first."
            )));
        }
        Ok(self.app.store.set_pin(space.id, &id, pinned).await.map_err(knowhow_catalog::ActionError::from)?)
    }

    /// A skill's id, if the skill is the app's or this space's.
    pub(crate) async fn id_in(&self, space: &SpaceRow, id: &str) -> Result<SkillId> {
        if let Ok(SkillId::App(_)) = id.parse()
            && let super::Target::App(found) = self.target(id, None).await?
        {
            return Ok(found.entry.id());
        }
        let (row, _) = self.space_skill(id, None, Role::Member).await?;
        if row.space_id == space.id { Ok(SkillId::Stored(row.id)) } else { Err(no_such_skill(id)) }
    }

    /// The skill with each id, unless it is off, shadowed or not the agent's.
    async fn entries_in<'a>(
        &self,
        skills: &'a Snapshot,
        ids: &[SkillId],
    ) -> Result<Vec<Option<&'a Arc<Entry>>>> {
        let uuids: Vec<_> = ids.iter().map(|id| id.stored().unwrap_or_default()).collect();
        let entry = |(id, row): (&SkillId, Option<SkillRow>)| {
            let name = match id {
                SkillId::App(name) => name,
                SkillId::Stored(_) => &row.as_ref()?.revision.name,
            };
            skills.entry(name).filter(|entry| entry.id() == *id && skills.may_have(name))
        };
        Ok(ids.iter().zip(self.app.store.latest_skills(&uuids).await?).map(entry).collect())
    }

    async fn pins_in_use(&self, skills: &Snapshot) -> Result<usize> {
        Ok(self.entries_in(skills, &Vec::from_iter(skills.pins().await?)).await?.iter().flatten().count())
    }
}

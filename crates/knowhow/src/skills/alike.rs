//! Skills that are hard to tell apart.

use knowhow_catalog::{Audience, Patience, unblocked};
use knowhow_search::likeness;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Caller, Error, Page, Result, Role};

/// Past the budget, only so many of a search's best are compared.
const COMPARED: usize = 100;
/// The share of their words from which two descriptions are alike.
const ALIKE: f32 = 0.75;
const LOOK_ALIKES: usize = 3;

/// A description to compare with those of a space's skills.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Likeness {
    /// The name of the skill that has it, which is left out.
    #[serde(default)]
    pub name: String,
    /// What it does and when to use it.
    pub description: String,
}

/// A skill that a model could take for another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LookAlike {
    /// The skill's id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// Its description.
    pub description: String,
    /// The share of their words that the two descriptions have in common.
    pub likeness: f32,
    /// What to tell the author.
    pub warning: String,
}

impl Caller {
    /// The skills whose descriptions can hardly be told from this one, the most alike first.
    pub async fn look_alikes(&self, space: &str, of: &Likeness) -> Result<Page<LookAlike>> {
        let (_, skills) = self.skills_of(space, None, Role::Member).await?;
        if of.description.len() > knowhow_skill::limits::FRONTMATTER_BYTES {
            return Err(Error::invalid("A description has at most 64 KiB."));
        }
        let mut others: Vec<_> = if skills.listing().await?.is_over_budget() {
            let ranked = skills.search(&of.description, Audience::Model, COMPARED, Patience::Brief).await?;
            ranked.matches.into_iter().map(|found| found.entry).collect()
        } else {
            skills.entries().into_iter().filter(|entry| entry.invocation.by_model).cloned().collect()
        };
        others.retain(|other| *other.name != *of.name.trim());
        let description = of.description.clone();
        let mut alike: Vec<_> = unblocked(move || {
            let mut shared = likeness(&description);
            others
                .into_iter()
                .map(|other| (shared(&other.description), other))
                .filter(|(share, _)| *share >= ALIKE)
                .collect()
        })
        .await;
        alike.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(Page::whole(alike.into_iter().take(LOOK_ALIKES).map(|(likeness, other)| LookAlike {
            id: other.id().into(),
            name: other.name.to_string(),
            description: other.description.clone(),
            likeness,
            warning: format!(
                "The description can hardly be told from that of {}, so agents may pick the wrong one. Say when to use each.",
                other.name
            ),
        })))
    }
}

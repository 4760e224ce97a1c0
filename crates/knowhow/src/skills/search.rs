//! Finding the skills for a request.

use std::sync::Arc;

use knowhow_catalog::{Audience, Entry, Match, Patience, Progress, Snapshot};
use knowhow_store::SpaceRow;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::CheckedAgent;
use crate::{Caller, Result, Right, Role};

const DEFAULT_RESULTS: usize = 10;
const MOST_RESULTS: usize = 100;

/// What to find skills for.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SearchRequest {
    /// A task or some keywords. Of a long one, only the start and the end count.
    pub query: String,
    /// Only among this agent's skills.
    pub agent: Option<String>,
    /// Among the skills that a user may name, and not those that a model may read. Matching names come first.
    pub nameable: bool,
    /// Also among the skills that are kept from the model. Matching names come first.
    pub as_typed: bool,
    /// 10 if absent, and never over 100.
    pub limit: Option<usize>,
    /// Waits until every skill is embedded, which may mean fetching the model.
    pub wait: bool,
}

/// The skills that fit a request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SearchResults {
    /// The best first.
    pub results: Vec<SearchHit>,
    /// What an agent whose list is over its budget would be suggested.
    pub suggested: Vec<String>,
    /// What they were ranked with.
    pub status: SearchStatus,
}

/// A skill, and how well it fits.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SearchHit {
    /// The skill's id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// Its description.
    pub description: String,
    /// From about 0.5 on, it is a good fit. One that was found only by its name has 0.
    pub score: f32,
    /// The part of the score that comes from words.
    pub keywords: f32,
    /// The part that comes from embeddings, if they were used.
    pub meaning: Option<f32>,
}

/// What skills are ranked with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Ranking {
    /// Some skills or all are ranked only by their words.
    Keywords,
    /// By keywords and by meaning.
    Full,
}

/// The state of a space's search.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SearchStatus {
    /// What is in use.
    pub ranking: Ranking,
    /// The app's and the space's.
    pub skills: usize,
    /// How many of them have their embedding.
    pub embedded: usize,
    /// Whether the embedding model's last call failed.
    pub failed: bool,
    /// The same, and why, as a sentence.
    pub note: String,
}

impl SearchHit {
    fn of(entry: &Entry) -> Self {
        let (name, description) = (entry.name.to_string(), entry.description.clone());
        Self { id: entry.id().into(), name, description, score: 0.0, keywords: 0.0, meaning: None }
    }

    fn scored(Match { entry, hit }: &Match) -> Self {
        Self { score: hit.score, keywords: hit.keywords, meaning: hit.meaning, ..Self::of(entry) }
    }
}

impl SearchStatus {
    fn of(progress: Progress) -> Self {
        let Progress { skills, embedded, has_embedder, is_wanted, busy, failure } = progress;
        let failed = failure.is_some();
        let why = match (failure, busy) {
            _ if !has_embedder => Some("embeddings are switched off.".to_owned()),
            (Some(failure), _) => {
                Some(format!("the embedding model failed: {}.", failure.trim_end_matches(['.', ' '])))
            }
            _ if embedded == skills => None,
            (_, Some(busy)) => Some(format!("the embedding model isn't ready. {busy}")),
            _ if is_wanted => Some(format!("{embedded} of {skills} skills are embedded so far.")),
            _ => {
                Some("the list is within its budget, so agents see every skill and none is embedded.".into())
            }
        };
        let ranking = if why.is_some() { Ranking::Keywords } else { Ranking::Full };
        let note = why
            .map_or_else(|| "Ranked by keywords and meaning.".into(), |why| format!("Keywords only: {why}"));
        Self { ranking, skills, embedded, failed, note }
    }

    /// For a search that used no embeddings, though there may be some.
    fn without_meaning(self) -> Self {
        match self.ranking {
            Ranking::Full => Self { ranking: Ranking::Keywords, note: "Keywords only.".into(), ..self },
            Ranking::Keywords => self,
        }
    }
}

impl Caller {
    /// Ranks a space's skills for a request. A guest finds only what they may name, and only by name and description.
    pub async fn search_skills(&self, space: &str, request: &SearchRequest) -> Result<SearchResults> {
        let (_, skills) = self.skills_of(space, request.agent.as_deref(), Role::Guest).await?;
        let reads_skills = self.may(Right::ReadSkills);
        let audience = match request {
            _ if request.nameable || !reads_skills => Audience::User,
            SearchRequest { as_typed: true, .. } => Audience::All,
            _ => Audience::Model,
        };
        let (query, most) =
            (request.query.trim(), request.limit.unwrap_or(DEFAULT_RESULTS).clamp(1, MOST_RESULTS));
        let patience = if request.wait && reads_skills { Patience::Endless } else { Patience::Brief };
        let by_name =
            if audience == Audience::Model { Vec::new() } else { skills.named_like(query, audience, most) };
        // A picker that has only just opened needs no index.
        let ranked = if query.is_empty() && patience == Patience::Brief {
            None
        } else if !reads_skills {
            Some(skills.search_listed(query, audience, most).await)
        } else {
            Some(skills.search(query, audience, most, patience).await?)
        };
        let matches = ranked.as_ref().map_or(&[][..], |ranked| &ranked.matches);
        let named = |entry: &&Arc<Entry>| {
            matches
                .iter()
                .find(|m| m.entry.name == entry.name)
                .map_or_else(|| SearchHit::of(entry), SearchHit::scored)
        };
        let others =
            matches.iter().filter(|found| by_name.iter().all(|entry| entry.name != found.entry.name));
        let results = by_name.iter().map(named).chain(others.map(SearchHit::scored)).take(most).collect();
        let suggested =
            ranked.as_ref().filter(|_| audience == Audience::Model).map_or(0, |ranked| ranked.suggested);
        let mut status = self.status(&skills).await?;
        if !query.is_empty() && ranked.as_ref().is_some_and(|ranked| !ranked.used_meaning) {
            status = status.without_meaning();
        }
        let suggested = matches.iter().take(suggested).map(|found| found.entry.name.to_string()).collect();
        Ok(SearchResults { results, suggested, status })
    }

    /// What a space's skills are ranked with. Past the budget, asking also starts to index and embed them.
    pub async fn search_status(&self, space: &str) -> Result<SearchStatus> {
        self.status(&self.skills_of(space, None, Role::Member).await?.1).await
    }

    /// A space's skills as an agent has them, or all of them. A guest has only their own agent's.
    pub(super) async fn skills_of(
        &self,
        space: &str,
        agent: Option<&str>,
        role: Role,
    ) -> Result<(SpaceRow, Snapshot)> {
        let space = self.space_as(space, role).await?;
        let agent = agent.filter(|agent| !agent.trim().is_empty()).or(self.only_agent());
        let skills = self.snapshot(&space, agent.map(|agent| self.agent(agent)).transpose()?).await?;
        Ok((space, skills))
    }

    /// Without an agent, the budget is that of the default agent's model.
    pub(crate) async fn snapshot(&self, space: &SpaceRow, agent: Option<&CheckedAgent>) -> Result<Snapshot> {
        Ok(self.snapshot_without_built_in(space, agent).await?.with_built_in(self.has_bash(agent)))
    }

    pub(crate) async fn snapshot_without_built_in(
        &self,
        space: &SpaceRow,
        agent: Option<&CheckedAgent>,
    ) -> Result<Snapshot> {
        let skills =
            self.app.catalog.space(space.id).await?.only(agent.and_then(|agent| agent.skills.clone()));
        let budgeted = agent.or_else(|| self.app.agents.get_or_default(None).ok());
        Ok(budgeted.into_iter().fold(skills, |skills, agent| skills.for_model(&*agent.model)))
    }

    /// A guest learns nothing of the library's size, or of the server.
    async fn status(&self, skills: &Snapshot) -> Result<SearchStatus> {
        let status = SearchStatus::of(skills.progress().await?);
        if self.may(Right::ReadSkills) {
            return Ok(status);
        }
        Ok(SearchStatus { skills: 0, embedded: 0, note: String::new(), ..status })
    }
}

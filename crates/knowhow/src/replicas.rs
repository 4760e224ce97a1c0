//! Replicas compare what they should have alike, through their database.

use std::sync::Arc;
use std::time::Duration;

use knowhow_catalog::Entry;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::{Knowhow, Result};

/// An app as one of several that share a database.
pub struct Replica {
    app: Knowhow,
    id: Uuid,
    /// The app's skills when they were last digested.
    skills: Option<(Vec<Arc<Entry>>, String)>,
}

/// How the other live replicas compare with this one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Comparison {
    /// How many there are.
    pub others: usize,
    /// How many have other app skills. Turns then differ by replica, and lose the provider's cache.
    pub other_skills: usize,
    /// How many take another token for the owner.
    pub other_token: usize,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Setup {
    skills: String,
    /// Too little of its hash to find it by.
    token: String,
}

#[derive(Default)]
pub(crate) struct ReplicaGauges {
    others: Gauge,
    differing: Gauge,
}

impl ReplicaGauges {
    pub(crate) fn new(registry: &mut Registry) -> Self {
        let gauges = Self::default();
        registry.register("other_replicas", "Live replicas besides this one", gauges.others.clone());
        registry.register("differing_replicas", "Those with other app skills", gauges.differing.clone());
        gauges
    }
}

impl Knowhow {
    /// This app as a replica. The others know of it for as long as it keeps comparing.
    pub fn replica(&self) -> Replica {
        Replica { app: self.clone(), id: Uuid::now_v7(), skills: None }
    }
}

impl Replica {
    /// How often to [`compare`](Self::compare). One that misses three in a row counts as gone.
    pub const INTERVAL: Duration = Duration::from_secs(4);

    /// Tells the others of this replica, and compares it with them.
    pub async fn compare(&mut self) -> Result<Comparison> {
        let skills = self.skills_digest().await;
        let app = &self.app.0;
        let ours =
            Setup { skills, token: format!("{:.6}", app.owner_token_hash.as_deref().unwrap_or_default()) };
        let others = app
            .store
            .greet_replicas(self.id, &serde_json::json!(ours).to_string(), Self::INTERVAL * 3)
            .await?;
        let others: Vec<Setup> =
            others.iter().map(|setup| serde_json::from_str(setup).unwrap_or_default()).collect();
        let comparison = Comparison {
            others: others.len(),
            other_skills: others.iter().filter(|other| other.skills != ours.skills).count(),
            other_token: others.iter().filter(|other| other.token != ours.token).count(),
        };
        app.replicas.others.set(comparison.others.try_into().unwrap_or(i64::MAX));
        app.replicas.differing.set(comparison.other_skills.try_into().unwrap_or(i64::MAX));
        Ok(comparison)
    }

    /// Tells the others that this replica is gone.
    pub async fn leave(self) -> Result<()> {
        Ok(self.app.0.store.leave_replicas(self.id).await?)
    }

    async fn skills_digest(&mut self) -> String {
        let entries: Vec<_> = self.app.skills().await.entries().into_iter().cloned().collect();
        let is_current = |(known, _): &(Vec<Arc<Entry>>, String)| {
            known.iter().map(Arc::as_ptr).eq(entries.iter().map(Arc::as_ptr))
        };
        let digest =
            self.skills.take().filter(is_current).map_or_else(|| digest(&entries), |(_, digest)| digest);
        self.skills = Some((entries, digest.clone()));
        digest
    }
}

/// Of all but the files' contents, which aren't in memory.
fn digest(entries: &[Arc<Entry>]) -> String {
    let mut hasher = Sha256::new();
    for entry in entries {
        let held = entry.held().map(|held| {
            let files: Vec<_> = held.files.iter().map(|file| (file.path.as_str(), file.size)).collect();
            (&*held.instructions, &*held.frontmatter, files)
        });
        hasher.update(serde_json::json!((entry.name.as_str(), &entry.description, held)).to_string());
    }
    hex::encode(hasher.finalize())
}

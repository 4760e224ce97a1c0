use std::sync::Arc;

use knowhow_catalog::{Catalog, Snapshot};
use knowhow_chat::{Chat, Context, Named, Seats, Tool};
use knowhow_model::{Model, Placement};
use knowhow_store::{OWNER, Store};
use knowhow_workspace::Workspaces;
use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use tokio::task::JoinSet;

use crate::agent::Agents;
use crate::replicas::ReplicaGauges;
use crate::tokens::hash_token;
use crate::workspaces::CheckedSandbox;
use crate::{Builder, Caller, Error, Result};

pub(crate) struct App {
    pub(crate) store: Store,
    pub(crate) chat: Arc<Chat>,
    pub(crate) connections: Arc<Seats>,
    pub(crate) replicas: ReplicaGauges,
    pub(crate) registry: Registry,
    pub(crate) catalog: Catalog,
    pub(crate) agents: Agents,
    /// Those that a turn may name, besides the agents' own.
    pub(crate) models: Vec<Arc<dyn Model>>,
    pub(crate) placement: Option<Placement>,
    pub(crate) tools: Vec<Arc<dyn Tool>>,
    pub(crate) saves_skills: bool,
    pub(crate) sandbox: CheckedSandbox,
    pub(crate) workspaces: Option<Arc<Workspaces>>,
    pub(crate) contexts: Vec<Arc<dyn Context>>,
    pub(crate) owner_token_hash: Option<String>,
    pub(crate) upkeep: Mutex<JoinSet<()>>,
}

/// A running app. Clones share it.
#[derive(Clone)]
pub struct Knowhow(pub(crate) Arc<App>);

impl Knowhow {
    /// Starts to describe an app.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The owner, who adds users and manages every space.
    pub fn owner(&self) -> Caller {
        self.caller(Named { id: OWNER, name: "owner".into() })
    }

    /// The user whose token this is.
    pub async fn authenticate(&self, token: &str) -> Result<Caller> {
        // Hashes are compared, so the time taken says nothing of the token.
        let hash = hash_token(token);
        if self.0.owner_token_hash.as_ref() == Some(&hash) {
            return Ok(self.owner());
        }
        let token = self.0.store.token_by_hash(&hash).await?.ok_or_else(Error::unauthorized)?;
        Ok(Caller::with_token(&self.0, token))
    }

    /// The user with this name or id, for a host that has authenticated them itself.
    pub async fn user(&self, key: &str) -> Result<Caller> {
        let user = self.owner().find_user(key).await?;
        Ok(self.caller(Named { id: user.id, name: user.name }))
    }

    /// One of the host's own end users, limited to a space and an agent. They are made on first use.
    pub async fn guest(&self, name: &str, space: &str, agent: &str) -> Result<Caller> {
        let (user, guest) = self.owner().admit_guest(name, space, Some(agent)).await?;
        Ok(Caller::new(&self.0, Named { id: user.id, name: user.name }, Some(guest)))
    }

    /// The skills that are no space's, as they are now.
    pub async fn skills(&self) -> Snapshot {
        self.0.catalog.app().await
    }

    fn caller(&self, user: Named) -> Caller {
        Caller::new(&self.0, user, None)
    }
}

use std::sync::Arc;
use std::time::Duration;

use knowhow_catalog::{Catalog, Snapshot};
use knowhow_chat::{Chat, Context, Named, Tool};
use knowhow_model::Placement;
use knowhow_store::{OWNER, Store};
use sha2::{Digest, Sha256};

use crate::agent::Agents;
use crate::{Builder, Code, Error, Result};

pub(crate) struct App {
    pub(crate) store: Store,
    pub(crate) chat: Chat,
    pub(crate) catalog: Catalog,
    pub(crate) agents: Agents,
    pub(crate) placement: Option<Placement>,
    pub(crate) tools: Vec<Arc<dyn Tool>>,
    pub(crate) contexts: Vec<Arc<dyn Context>>,
    pub(crate) owner_token_hash: Option<[u8; 32]>,
}

/// A running app. Clones share it.
#[derive(Clone)]
pub struct Knowhow(pub(crate) Arc<App>);

/// The app as one user may use it. Every front end calls these operations.
#[derive(Clone)]
pub struct Caller {
    pub(crate) app: Arc<App>,
    pub(crate) user: Named,
}

impl Knowhow {
    /// Starts to describe an app.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The owner, who may do everything.
    pub fn owner(&self) -> Caller {
        Caller { app: Arc::clone(&self.0), user: Named { id: OWNER, name: "owner".into() } }
    }

    /// The user whose token this is.
    pub fn authenticate(&self, token: &str) -> Result<Caller> {
        // Hashes are compared, so the time taken says nothing of the token.
        if self.0.owner_token_hash == Some(hash_token(token)) {
            return Ok(self.owner());
        }
        Err(Error::new(Code::Unauthorized, "This needs a valid token."))
    }

    /// The app's skills as they are now.
    pub async fn skills(&self) -> Snapshot {
        self.0.catalog.snapshot(None).await
    }

    /// Gives running turns `grace` to end, and then cancels them.
    pub async fn shut_down(&self, grace: Duration) {
        self.0.chat.shut_down(grace).await;
    }
}

impl Caller {
    /// Who this is.
    pub fn user(&self) -> &Named {
        &self.user
    }
}

pub(crate) fn hash_token(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}

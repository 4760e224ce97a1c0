use knowhow_chat::Named;
use knowhow_store::SessionRow;
use uuid::Uuid;

use crate::access::must_be_active;
use crate::error::quoted;
use crate::{Caller, Code, Conversation, Error, Result, Role};

/// A client's handle on a conversation with one agent. It outlives a restart, and expires after 30 days without use.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Session {
    /// The session's own id.
    pub id: Uuid,
    /// The conversation, which several sessions may share.
    pub conversation_id: Uuid,
    /// Who answers, unless a turn says otherwise.
    pub agent: Named,
}

/// What a session is opened on.
#[derive(Debug, Clone, Default)]
pub struct SessionOptions {
    /// An agent's name or id. None, or an unknown one, gets the default agent.
    pub agent: Option<String>,
    /// A new conversation's space, by name or id. The default is the caller's own.
    pub space: Option<String>,
    /// A conversation to resume. The default is a new one.
    pub conversation: Option<Uuid>,
}

impl Caller {
    /// Opens a session on a new conversation, or on an earlier one.
    pub async fn open_session(&self, options: SessionOptions) -> Result<Session> {
        let resumed = match options.conversation {
            Some(id) => Some(self.conversation(id).await?),
            None => None,
        };
        let agent = options.agent.as_deref().or(resumed.as_ref().map(|conversation| &*conversation.agent));
        let agent = self.agent_or_default(agent)?.named.clone();
        let conversation_id = options.conversation.unwrap_or_else(Uuid::now_v7);
        let row = SessionRow { id: Uuid::new_v4(), conversation_id, agent: agent.name.clone() };
        if resumed.is_some() {
            self.app.store.create_session(&row).await?;
        } else {
            let space = self.space_or_own(options.space.as_deref(), Role::Guest).await?;
            must_be_active(space.archived)?;
            self.app.store.create_conversation(&row, space.id, self.user.id).await?;
        }
        Ok(Session { id: row.id, conversation_id, agent })
    }

    /// Begins a conversation. Unlike a session, it refuses an unknown agent and never expires.
    pub async fn create_conversation(
        &self,
        space: Option<String>,
        agent: Option<String>,
    ) -> Result<Conversation> {
        let agent = agent.map_or_else(|| self.agent_or_default(None), |agent| self.agent(&agent))?;
        let space = self.space_or_own(space.as_deref(), Role::Guest).await?;
        must_be_active(space.archived)?;
        let id = Uuid::now_v7();
        self.app.store.create_bare_conversation(id, space.id, self.user.id, &agent.named.name).await?;
        self.conversation(id).await
    }

    /// One of the caller's sessions, with its conversation as it is now.
    pub async fn session(&self, id: &str) -> Result<(Session, Conversation)> {
        let not_found = || Error::new(Code::SessionNotFound, format!("No session {} here.", quoted(id)));
        let id = id.parse().map_err(|_| not_found())?;
        let row = self.app.store.session(id).await?.ok_or_else(not_found)?;
        let conversation = self.visible_conversation(row.conversation_id).await?.ok_or_else(not_found)?;
        // Reading must still work when nothing can be written, as on a full disk.
        if let Err(error) = self.app.store.renew_session(id, row.used_at).await {
            tracing::warn!("a session's use wasn't noted: {error}");
        }
        let agent = self.app.agents.named(row.agent);
        Ok((Session { id, conversation_id: row.conversation_id, agent }, conversation.into()))
    }
}

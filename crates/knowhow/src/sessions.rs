use knowhow_chat::Named;
use knowhow_store::{HOME, SessionRow};
use uuid::Uuid;

use crate::error::quoted;
use crate::{Caller, Code, Conversation, Error, Result};

/// A client's handle on a conversation with one agent. It outlives a restart.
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
        let agent = self.app.agents.get_or_default(agent)?.named.clone();
        let conversation_id = options.conversation.unwrap_or_else(Uuid::now_v7);
        let row = SessionRow { id: Uuid::new_v4(), conversation_id, agent: agent.name.clone() };
        if resumed.is_some() {
            self.app.store.create_session(&row).await?;
        } else {
            let key = options.space.unwrap_or_else(|| HOME.to_string());
            let not_found = || Error::new(Code::SpaceNotFound, format!("No space {} here.", quoted(&key)));
            let space = self.app.store.space(key.trim()).await?.ok_or_else(not_found)?;
            self.app.store.create_conversation(&row, space.id, self.user.id).await?;
        }
        Ok(Session { id: row.id, conversation_id, agent })
    }

    /// One of the caller's sessions, with its conversation as it is now.
    pub async fn session(&self, id: &str) -> Result<(Session, Conversation)> {
        let not_found = || Error::new(Code::SessionNotFound, format!("No session {} here.", quoted(id)));
        let row =
            self.app.store.session(id.parse().map_err(|_| not_found())?).await?.ok_or_else(not_found)?;
        let conversation = self.visible_conversation(row.conversation_id).await?.ok_or_else(not_found)?;
        let agent = self.app.agents.named(row.agent);
        Ok((Session { id: row.id, conversation_id: row.conversation_id, agent }, conversation.into()))
    }
}

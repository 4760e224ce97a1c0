//! Who may do what. What a caller may not see is not found; what they see and may not do is forbidden.

mod permission;

use std::sync::Arc;

use knowhow_chat::{Named, Turn};
use knowhow_store::{ConversationRow, HOME, OWNER, SpaceRow, TokenRow};
use uuid::Uuid;

pub use self::permission::Permission;
use crate::app::App;
use crate::error::quoted;
use crate::{Code, Error, Result, Role};

const ONLY_CHAT: &str = "A guest's token is only for chat.";

/// The app as one user may use it. Every front end calls these operations.
#[derive(Clone)]
pub struct Caller {
    pub(crate) app: Arc<App>,
    pub(crate) user: Named,
    guest: Option<Guest>,
    /// The stored token that they signed in with.
    token: Option<Arc<TokenRow>>,
}

/// The limits of a product's end user.
#[derive(Clone)]
pub(crate) struct Guest {
    pub(crate) space_id: Uuid,
    pub(crate) agent: String,
}

/// Something that a caller may do in any space. What they may do in one space is their [`Role`] there.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Right {
    /// Read skills, and learn of those that one can't name.
    ReadSkills,
    /// See prompts, reasoning, tool calls and their results, and a provider's own words in an error.
    SeeAgentWork,
    /// Use the MCP and host tools that an agent doesn't give to guests.
    UseEveryTool,
    /// Give an agent system messages, and tools of one's own.
    InstructAgent,
    /// Choose a model other than the agent's, which may cost far more.
    ChooseModel,
    /// Read the app's metrics.
    ReadMetrics,
    /// Make tokens and share links.
    IssueTokens,
    /// Add spaces and users, and manage all of them.
    Administer,
}

impl Caller {
    pub(crate) fn new(app: &Arc<App>, user: Named, guest: Option<Guest>) -> Self {
        Self { app: Arc::clone(app), user, guest, token: None }
    }

    pub(crate) fn with_token(app: &Arc<App>, token: TokenRow) -> Self {
        let guest =
            token.guest_of.map(|space_id| Guest { space_id, agent: token.agent.clone().unwrap_or_default() });
        let user = Named { id: token.user_id, name: token.user_name.clone() };
        Self { token: Some(Arc::new(token)), ..Self::new(app, user, guest) }
    }

    /// Who this is.
    pub fn user(&self) -> &Named {
        &self.user
    }

    /// Fails once the token that the caller signed in with has been revoked or has expired.
    pub async fn check_token(&self) -> Result<()> {
        let Some(token) = &self.token else { return Ok(()) };
        self.app.store.token(token.id).await?.map(drop).ok_or_else(Error::unauthorized)
    }

    /// The browser origins that the caller's token is limited to, if any.
    pub fn origins(&self) -> impl Iterator<Item = &str> {
        self.token.iter().flat_map(|token| token.origins.split_whitespace())
    }

    /// Whether the caller has a right. The operations check for themselves, so this is only for what to offer.
    pub fn may(&self, right: Right) -> bool {
        // A token with limits could otherwise replace itself with one that has none.
        let has_limits = |token: &Arc<TokenRow>| token.expires_at.is_some() || !token.origins.is_empty();
        match right {
            _ if self.guest.is_some() => false,
            Right::Administer => self.user.id == OWNER,
            Right::IssueTokens => !self.token.as_ref().is_some_and(has_limits),
            Right::ReadSkills
            | Right::SeeAgentWork
            | Right::UseEveryTool
            | Right::InstructAgent
            | Right::ChooseModel
            | Right::ReadMetrics => true,
        }
    }

    pub(crate) fn require(&self, right: Right) -> Result<()> {
        let refusal = match right {
            _ if self.may(right) => return Ok(()),
            Right::Administer => "Only the owner may do this.",
            Right::IssueTokens => {
                "A token with an expiry or origins can't make other tokens, or share links."
            }
            Right::InstructAgent => {
                "A guest can't give system messages or tools, as they would overrule the agent's."
            }
            _ => ONLY_CHAT,
        };
        Err(Error::new(Code::Forbidden, refusal))
    }

    pub(crate) fn role_in(&self, space: &SpaceRow) -> Option<Role> {
        self.role(space.id, space.is_manager)
    }

    /// The caller's role in a conversation's space, if they may see the conversation.
    pub(crate) fn role_for(&self, conversation: &ConversationRow) -> Option<Role> {
        let is_own = conversation.user_id == self.user.id && self.may_use_agent(&conversation.agent);
        self.role(conversation.space_id, conversation.is_member.then_some(conversation.is_manager))
            .filter(|_| is_own)
    }

    /// `is_manager` is `None` for someone who is no member.
    fn role(&self, space_id: Uuid, is_manager: Option<bool>) -> Option<Role> {
        match &self.guest {
            Some(guest) => (guest.space_id == space_id).then_some(Role::Guest),
            None if self.may(Right::Administer) => Some(Role::Manager),
            None => is_manager.map(|is| if is { Role::Manager } else { Role::Member }),
        }
    }

    /// Whether only a membership lets the caller into a space. The owner is in all, and a guest exists in one.
    pub(crate) fn needs_membership(&self) -> bool {
        self.guest.is_none() && !self.may(Right::Administer)
    }

    /// What the caller may follow of a turn.
    pub(crate) fn visible_turn(&self, turn: Turn) -> Turn {
        if self.may(Right::SeeAgentWork) { turn } else { turn.answers_only() }
    }

    /// The one space that the caller is limited to, if any.
    pub(crate) fn only_space(&self) -> Option<Uuid> {
        self.guest.as_ref().map(|guest| guest.space_id)
    }

    /// The one agent that the caller is limited to, if any.
    pub(crate) fn only_agent(&self) -> Option<&str> {
        self.guest.as_ref().map(|guest| &*guest.agent)
    }

    /// The space with this name or id, if the caller has at least `role` in it.
    pub(crate) async fn space_as(&self, key: &str, role: Role) -> Result<SpaceRow> {
        let not_found = || Error::new(Code::SpaceNotFound, format!("No space {} here.", quoted(key)));
        let space = self.app.store.space(key.trim(), self.user.id).await?.ok_or_else(not_found)?;
        needs(self.role_in(&space).ok_or_else(not_found)?, role)?;
        Ok(space)
    }

    /// The space that `key` names or else the caller's own, if they have at least `role` in it.
    pub(crate) async fn space_or_own(&self, key: Option<&str>, role: Role) -> Result<SpaceRow> {
        if let Some(key) = key {
            return self.space_as(key, role).await;
        }
        let homeless =
            || Error::new(Code::SpaceNotFound, "You are in no space yet. Ask a manager to add you.");
        let space = self.own_space().await?.ok_or_else(homeless)?;
        needs(self.role_in(&space).ok_or_else(homeless)?, role)?;
        Ok(space)
    }

    /// The caller's own space: the first that they were added to.
    pub(crate) async fn own_space(&self) -> Result<Option<SpaceRow>> {
        let fixed = self.only_space().or(self.may(Right::Administer).then_some(HOME));
        Ok(match fixed {
            Some(id) => self.app.store.space(&id.to_string(), self.user.id).await?,
            None => self.app.store.first_space(self.user.id).await?,
        })
    }

    pub(crate) fn may_use_agent(&self, name: &str) -> bool {
        self.only_agent().is_none_or(|only| only == name)
    }
}

pub(crate) fn needs(has: Role, needed: Role) -> Result<()> {
    match needed {
        _ if has >= needed => Ok(()),
        Role::Manager => {
            Err(Error::new(Code::Forbidden, "Only the space's managers may do this. Ask one of them."))
        }
        Role::Member | Role::Guest => Err(Error::new(Code::Forbidden, ONLY_CHAT)),
    }
}

pub(crate) fn must_be_active(archived: bool) -> Result<()> {
    if archived { Err(knowhow_catalog::ActionError::Archived.into()) } else { Ok(()) }
}

/// A user's or space's name, trimmed. It must work as one part of a URL, and can't pass for an id.
pub(crate) fn check_name(name: &str) -> Result<&str> {
    let name = name.trim();
    let is_plain = !name.contains(|c: char| c.is_control() || c == '/') && !matches!(name, "." | "..");
    if is_plain && (1..=128).contains(&name.chars().count()) && name.parse::<Uuid>().is_err() {
        return Ok(name);
    }
    Err(Error::invalid("A name has 1 to 128 characters on one line, has no slash, and isn't a UUID."))
}

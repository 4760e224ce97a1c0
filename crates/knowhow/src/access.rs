//! Who may do what. What a caller may not see is not found; what they see and may not do is forbidden.

use std::sync::Arc;

use knowhow_chat::Named;
use knowhow_store::{HOME, OWNER, SpaceRow, TokenRow};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::app::App;
use crate::error::quoted;
use crate::{Code, Error, Result};

/// The app as one user may use it. Every front end calls these operations.
#[derive(Clone)]
pub struct Caller {
    pub(crate) app: Arc<App>,
    pub(crate) user: Named,
    pub(crate) guest: Option<Guest>,
    /// The stored token that they signed in with.
    pub(crate) token: Option<Arc<TokenRow>>,
}

/// The limits of a product's end user.
#[derive(Clone)]
pub(crate) struct Guest {
    pub(crate) space_id: Uuid,
    pub(crate) agent: String,
}

/// What someone may do in a space.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Chats with one agent, and sees the names of the skills that they may name.
    Guest,
    /// Also reads and exports the skills.
    Member,
    /// Also changes the skills, the members and the space.
    Manager,
}

impl Caller {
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

    pub(crate) fn is_owner(&self) -> bool {
        self.user.id == OWNER
    }

    pub(crate) fn must_be_owner(&self) -> Result<()> {
        if self.is_owner() { Ok(()) } else { Err(Error::new(Code::Forbidden, "Only the owner may do this.")) }
    }

    pub(crate) fn must_be_no_guest(&self) -> Result<()> {
        needs(if self.guest.is_some() { Role::Guest } else { Role::Member }, Role::Member)
    }

    pub(crate) fn role_in(&self, space: &SpaceRow) -> Option<Role> {
        match (&self.guest, space.is_manager) {
            (Some(guest), _) => (guest.space_id == space.id).then_some(Role::Guest),
            _ if self.is_owner() => Some(Role::Manager),
            (None, is_manager) => is_manager.map(|is| if is { Role::Manager } else { Role::Member }),
        }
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
        let fixed = self.guest.as_ref().map(|guest| guest.space_id).or(self.is_owner().then_some(HOME));
        Ok(match fixed {
            Some(id) => self.app.store.space(&id.to_string(), self.user.id).await?,
            None => self.app.store.first_space(self.user.id).await?,
        })
    }

    pub(crate) fn may_use_agent(&self, name: &str) -> bool {
        self.guest.as_ref().is_none_or(|guest| guest.agent == name)
    }
}

pub(crate) fn needs(has: Role, needed: Role) -> Result<()> {
    match needed {
        _ if has >= needed => Ok(()),
        Role::Manager => {
            Err(Error::new(Code::Forbidden, "Only the space's managers may do this. Ask one of them."))
        }
        Role::Member | Role::Guest => Err(Error::new(Code::Forbidden, "A guest's token is only for chat.")),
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

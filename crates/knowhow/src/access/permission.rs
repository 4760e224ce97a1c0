//! Access that a front end checks ahead of an operation, so that it needn't read a request that would be refused.

use uuid::Uuid;

use crate::{Caller, Result, Right, Role};

/// What an operation needs of its caller.
#[derive(Debug, Clone, Copy)]
pub enum Permission<'a> {
    /// Nothing more than being a caller.
    Anyone,
    /// Being the owner.
    Owner,
    /// At least this role in the space with this name or id.
    Space(&'a str, Role),
    /// Chatting in this space, or else in the caller's own.
    Chat(Option<&'a str>),
    /// Managing the space of the skill with this id.
    EditSkill(&'a str),
    /// Being the user of this conversation.
    Conversation(Uuid),
    /// Having a token that may create tokens.
    CreateToken,
}

impl Caller {
    /// Fails with the error that the operation would give. This grants nothing, as each operation checks for itself.
    pub async fn check_access(&self, permission: Permission<'_>) -> Result<()> {
        match permission {
            Permission::Anyone => Ok(()),
            Permission::Owner => self.require(Right::Administer),
            Permission::Space(space, role) => self.space_as(space, role).await.map(drop),
            Permission::Chat(space) => self.space_or_own(space, Role::Guest).await.map(drop),
            Permission::EditSkill(id) => self.space_skill(id, None, Role::Manager).await.map(drop),
            Permission::Conversation(id) => self.own_conversation(id).await.map(drop),
            Permission::CreateToken => self.require(Right::IssueTokens),
        }
    }
}

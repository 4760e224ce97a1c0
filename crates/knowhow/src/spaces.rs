use knowhow_store::{Conflict, MemberRow, OWNER, SpaceRow, StoreError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::access::{check_name, must_be_active};
use crate::error::name_taken;
use crate::{Caller, Code, Error, Page, PageRequest, Result, Right, Role};

/// A team's place: its skills, members and conversations.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Space {
    /// It outlives a rename.
    pub id: Uuid,
    /// Unique among spaces.
    pub name: String,
    /// An archived space keeps its skills, but takes no change and no turn.
    pub archived: bool,
    /// How many skills of its own it has.
    pub skill_count: usize,
    /// The caller's role in it.
    pub role: Role,
}

/// A change of a space. What is absent stays as it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SpacePatch {
    /// Renames it.
    pub name: Option<String>,
    /// Archives or restores it.
    pub archived: Option<bool>,
}

/// A user's place in a space. The owner manages every space, and isn't listed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Member {
    /// The user's id.
    pub id: Uuid,
    /// The user's name.
    pub name: String,
    /// Manager or member.
    pub role: Role,
}

impl From<MemberRow> for Member {
    fn from(row: MemberRow) -> Self {
        Self {
            id: row.user_id,
            name: row.name,
            role: if row.is_manager { Role::Manager } else { Role::Member },
        }
    }
}

impl Caller {
    /// The caller's spaces, by name.
    pub async fn spaces(&self, page: &PageRequest) -> Result<Page<Space>> {
        let rows = match self.only_space() {
            Some(_) => Vec::from_iter(self.own_space().await?),
            None => {
                self.app
                    .store
                    .spaces(self.user.id, self.may(Right::Administer), page.after(), page.rows())
                    .await?
            }
        };
        Ok(page.page(rows.into_iter().map(|row| self.describe(row)).collect(), |space| space.name.clone()))
    }

    /// The space with this name or id.
    pub async fn space(&self, space: &str) -> Result<Space> {
        Ok(self.describe(self.space_as(space, Role::Guest).await?))
    }

    /// The space with this name or id, or else the caller's own, if they have at least `role` in it.
    pub async fn space_for(&self, space: Option<&str>, role: Role) -> Result<Space> {
        Ok(self.describe(self.space_or_own(space, role).await?))
    }

    /// For the owner.
    pub async fn create_space(&self, name: &str) -> Result<Space> {
        self.require(Right::Administer)?;
        let (id, name) = (Uuid::now_v7(), check_name(name)?);
        self.app.store.create_space(id, name).await.map_err(|error| name_taken(error, "space", name))?;
        self.space(&id.to_string()).await
    }

    /// Renames, archives or restores a space. For its managers.
    pub async fn update_space(&self, space: &str, patch: &SpacePatch) -> Result<Space> {
        let space = self.space_as(space, Role::Manager).await?;
        let name = patch.name.as_deref().map(check_name).transpose()?;
        must_be_active(name.is_some() && space.archived && patch.archived != Some(false))?;
        let updated = self.app.store.update_space(space.id, name, patch.archived).await;
        updated.map_err(|error| name_taken(error, "space", name.unwrap_or_default()))?;
        self.space(&space.id.to_string()).await
    }

    /// A space's members, by name.
    pub async fn members(&self, space: &str, page: &PageRequest) -> Result<Page<Member>> {
        let space = self.space_as(space, Role::Member).await?;
        Ok(page
            .page(self.app.store.members(space.id, page.after(), page.rows()).await?, |row| row.name.clone()))
    }

    /// Like [`set_member`](Self::set_member), but it refuses one who is a member already.
    pub async fn add_member(&self, space: &str, user: &str, role: Role) -> Result<Member> {
        self.put_member(space, user, role, false).await
    }

    /// Adds a user to a space, or changes their role. For its managers.
    pub async fn set_member(&self, space: &str, user: &str, role: Role) -> Result<Member> {
        self.put_member(space, user, role, true).await
    }

    async fn put_member(&self, space: &str, user: &str, role: Role, may_exist: bool) -> Result<Member> {
        let (space, user) = (self.space_as(space, Role::Manager).await?, self.find_user(user).await?);
        if role == Role::Guest || user.id == OWNER {
            return Err(Error::invalid(
                "A role is manager or member, and the owner manages every space already.",
            ));
        }
        match self.app.store.set_member(space.id, user.id, role == Role::Manager, may_exist).await {
            Ok(()) => Ok(Member { id: user.id, name: user.name, role }),
            Err(StoreError::Conflict(Conflict::NameTaken)) => {
                Err(Error::new(Code::NameTaken, "They are a member already. Change their role instead."))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Takes the space from a user. Their conversations in it are kept, out of their sight. For its managers.
    pub async fn remove_member(&self, space: &str, user: &str) -> Result<()> {
        let (space, user) = (self.space_as(space, Role::Manager).await?, self.find_user(user).await?);
        if user.id == OWNER {
            return Err(Error::invalid("The owner manages every space, and can't be removed."));
        }
        Ok(self.app.store.remove_member(space.id, user.id).await?)
    }

    fn describe(&self, row: SpaceRow) -> Space {
        let role = self.role_in(&row).unwrap_or(Role::Guest);
        Space { id: row.id, name: row.name, archived: row.archived, skill_count: row.skill_count, role }
    }
}

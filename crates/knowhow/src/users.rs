use knowhow_store::{OWNER, UserRow};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::access::{Guest, check_name, must_be_active};
use crate::error::{name_taken, quoted};
use crate::{Caller, Code, Error, Page, PageRequest, Result, Right, Role};

/// A person, or a program with a token of its own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct User {
    /// Their id.
    pub id: Uuid,
    /// Unique among users.
    pub name: String,
    /// Whether this is the owner.
    pub owner: bool,
}

/// The caller.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Me {
    /// Who they are.
    #[serde(flatten)]
    pub user: User,
    /// Their own space, which is the default everywhere: the first that they were added to.
    pub space: Option<String>,
}

impl From<UserRow> for User {
    fn from(row: UserRow) -> Self {
        Self { id: row.id, name: row.name, owner: row.id == OWNER }
    }
}

impl Caller {
    /// Who the caller is, and their own space.
    pub async fn me(&self) -> Result<Me> {
        let user =
            User { id: self.user.id, name: self.user.name.clone(), owner: self.may(Right::Administer) };
        Ok(Me { user, space: self.own_space().await?.map(|space| space.name) })
    }

    /// Every user but guests, by name. For the owner.
    pub async fn users(&self, page: &PageRequest) -> Result<Page<User>> {
        self.require(Right::Administer)?;
        Ok(page.page(self.app.store.users(page.after(), page.rows()).await?, |row| row.name.clone()))
    }

    /// Adds a user, who has no space and no token yet. For the owner.
    pub async fn create_user(&self, name: &str) -> Result<User> {
        self.require(Right::Administer)?;
        let row = UserRow { id: Uuid::now_v7(), name: check_name(name)?.to_owned(), guest_of: None };
        self.app.store.create_user(&row).await.map_err(|error| name_taken(error, "user", &row.name))?;
        Ok(row.into())
    }

    /// Deletes a user, or a guest by their id, with their tokens and conversations. The skills that they wrote stay. For the owner.
    pub async fn delete_user(&self, user: &str) -> Result<()> {
        self.require(Right::Administer)?;
        match self.app.store.user(user.trim()).await?.ok_or_else(|| no_such_user(user))?.id {
            OWNER => Err(Error::invalid("The owner can't be deleted.")),
            id => {
                self.app.store.delete_user(id).await?;
                self.app.sweep_workspaces().await;
                Ok(())
            }
        }
    }

    pub(crate) async fn find_user(&self, key: &str) -> Result<UserRow> {
        self.app
            .store
            .user(key.trim())
            .await?
            .filter(|user| user.guest_of.is_none())
            .ok_or_else(|| no_such_user(key))
    }

    /// A guest is known by their space and name, so no name can pass for a real user or another space's guest.
    pub(crate) async fn admit_guest(
        &self,
        name: &str,
        space: &str,
        agent: Option<&str>,
    ) -> Result<(UserRow, Guest)> {
        let space = self.space_as(space, Role::Manager).await?;
        must_be_active(space.archived)?;
        if name.trim().is_empty() || name.len() > 256 || name.contains(char::is_control) {
            return Err(Error::invalid("An end user's name has 1 to 256 bytes, on one line."));
        }
        let agent =
            agent.map_or_else(|| self.app.agents.get_or_default(None), |agent| self.app.agents.get(agent))?;
        let user = UserRow {
            id: Uuid::new_v5(&space.id, name.as_bytes()),
            name: name.to_owned(),
            guest_of: Some(space.id),
        };
        self.app.store.create_user(&user).await?;
        Ok((user, Guest { space_id: space.id, agent: agent.named.name.clone() }))
    }
}

fn no_such_user(key: &str) -> Error {
    Error::new(Code::UserNotFound, format!("No user {} here.", quoted(key)))
}

//! A share link lets a client that can send no token copy one space's skills.

use jiff::Timestamp;
use knowhow_store::{OWNER, ShareLinkRow};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::access::must_be_active;
use crate::tokens::hash_token;
use crate::{Caller, Code, Error, Knowhow, Library, Page, PageRequest, Result, Right, Role, random_token};

const LABEL_CHARS: usize = 200;

/// A share link, without its secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ShareLink {
    /// What it is revoked by.
    pub id: Uuid,
    /// What it is for.
    pub label: String,
    /// The name of who made it.
    pub user: String,
    /// A link works only while the one who made it manages the space.
    pub works: bool,
    /// When it was made.
    #[schemars(with = "String")]
    pub created_at: Timestamp,
}

/// A new share link. This is the only time that its secret is shown.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct IssuedShareLink {
    /// `/share/<secret>`. The link is the server's address followed by this.
    pub path: String,
    /// What is listed of it.
    #[serde(flatten)]
    pub about: ShareLink,
}

/// A share link to make.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewShareLink {
    /// What it is for, in at most 200 characters.
    pub label: String,
}

impl From<ShareLinkRow> for ShareLink {
    fn from(row: ShareLinkRow) -> Self {
        Self {
            works: works(&row),
            id: row.id,
            label: row.label,
            user: row.user_name,
            created_at: row.created_at,
        }
    }
}

/// Or a manager could keep a way in for after they are removed.
fn works(link: &ShareLinkRow) -> bool {
    link.user_id == OWNER || link.is_manager == Some(true)
}

impl Caller {
    /// Makes a link by which anyone can read the space's skills. For the space's managers.
    pub async fn create_share_link(&self, space: &str, new: NewShareLink) -> Result<IssuedShareLink> {
        let space = self.space_as(space, Role::Manager).await?;
        must_be_active(space.archived)?;
        self.require(Right::IssueTokens)?;
        if new.label.chars().count() > LABEL_CHARS {
            return Err(Error::invalid("A label has at most 200 characters."));
        }
        let row = ShareLinkRow {
            id: Uuid::now_v7(),
            space_id: space.id,
            user_id: self.user.id,
            user_name: self.user.name.clone(),
            is_manager: space.is_manager,
            label: knowhow_chat::one_line(&new.label, LABEL_CHARS),
            created_at: Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default(),
        };
        let secret = random_token();
        self.app.store.create_share_link(&row, &hash_token(&secret)).await?;
        Ok(IssuedShareLink { path: format!("/share/{secret}"), about: row.into() })
    }

    /// The space's share links, oldest first. For its managers.
    pub async fn share_links(&self, space: &str, page: &PageRequest) -> Result<Page<ShareLink>> {
        let space = self.space_as(space, Role::Manager).await?;
        let after = page.cursor(|cursor| cursor.parse().ok())?.unwrap_or_default();
        Ok(page
            .page(self.app.store.share_links(space.id, after, page.rows()).await?, |row| row.id.to_string()))
    }

    /// Revokes one of the space's share links. For its managers.
    pub async fn revoke_share_link(&self, space: &str, id: Uuid) -> Result<()> {
        let space = self.space_as(space, Role::Manager).await?;
        let was_there = self.app.store.delete_share_link(space.id, id).await?;
        was_there
            .then_some(())
            .ok_or_else(|| Error::new(Code::NotFound, format!("No share link \"{id}\" here.")))
    }
}

impl Knowhow {
    /// The skills behind the share link with this secret.
    pub async fn shared_library(&self, secret: &str) -> Result<Library> {
        let link = self.0.store.share_link(&hash_token(secret)).await?.filter(works);
        let link = link.ok_or_else(|| Error::new(Code::NotFound, "There is no such share link."))?;
        self.owner().library(Some(&link.space_id.to_string())).await
    }
}

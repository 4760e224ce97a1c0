use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::{SignedDuration, Timestamp};
use knowhow_store::{TokenRow, UserRow};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::error::quoted;
use crate::{Caller, Code, Error, Page, PageRequest, Result, Right, Role};

/// Starts each token that a server gives out, so that none can be taken for an owner's.
pub(crate) const ISSUED: &str = "khu_";
const GUEST_SECONDS: u32 = 60 * 60;
const MOST_GUEST_SECONDS: u32 = 24 * GUEST_SECONDS;
const MOST_ORIGINS: usize = 20;

/// A token, without its secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Token {
    /// What it is revoked by.
    pub id: Uuid,
    /// The name of whom it signs in.
    pub user: String,
    /// Their id, which is how a guest is deleted.
    pub user_id: Uuid,
    /// What it is for.
    pub label: String,
    /// Only a guest's has this: the one agent that it may use.
    pub agent: Option<String>,
    /// The only web origins that may use it. With none, no other origin's page can read its answers over REST.
    pub origins: Vec<String>,
    /// When it was made.
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    /// When it stops working.
    #[schemars(with = "Option<String>")]
    pub expires_at: Option<Timestamp>,
}

/// A new token. This is the only time that its secret is shown.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct IssuedToken {
    /// The secret.
    pub token: String,
    /// What is listed of it.
    #[serde(flatten)]
    pub about: Token,
}

/// A token to make for a user.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewToken {
    /// Whom it signs in, if not the caller. Only the owner may name another.
    pub user: Option<String>,
    /// What it is for.
    pub label: String,
    /// Seconds until it stops working. The default is never.
    pub expires_in: Option<u32>,
    /// The only web origins that may use it, such as `https://app.example.com`.
    pub origins: Vec<String>,
}

/// A short-lived token for one of a product's end users.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewGuestToken {
    /// The product's own id for them. The same one gets the same conversations again.
    pub user: String,
    /// The one agent that they may use, if not the default.
    pub agent: Option<String>,
    /// Seconds until it stops working: an hour if absent, and a day at most.
    pub expires_in: Option<u32>,
    /// The only web origins that may use it, such as `https://app.example.com`.
    #[serde(default)]
    pub origins: Vec<String>,
}

impl From<TokenRow> for Token {
    fn from(
        TokenRow { id, user_id, user_name, label, agent, origins, created_at, expires_at, .. }: TokenRow,
    ) -> Self {
        let origins = origins.split_whitespace().map(str::to_owned).collect();
        Self { id, user: user_name, user_id, label, agent, origins, created_at, expires_at }
    }
}

/// A secret of 256 random bits.
///
/// # Panics
///
/// If the system has no source of randomness.
pub fn random_token() -> String {
    secret("kh_")
}

fn secret(mark: &str) -> String {
    let mut bits = [0; 32];
    getrandom::fill(&mut bits).expect("the system has a source of randomness");
    format!("{mark}{}", URL_SAFE_NO_PAD.encode(bits))
}

pub(crate) fn hash_token(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}

impl Caller {
    /// Makes a token for the caller or, as the owner, for anyone.
    pub async fn create_token(&self, new: NewToken) -> Result<IssuedToken> {
        self.require(Right::IssueTokens)?;
        let user = new.user.filter(|user| *user != self.user.name);
        if user.is_some() {
            self.require(Right::Administer)?;
        }
        let user = self.find_user(&user.unwrap_or_else(|| self.user.id.to_string())).await?;
        self.issue(user, &new.label, None, new.expires_in, &new.origins).await
    }

    /// Makes a token that can only chat, with one agent in one space. For the space's managers.
    pub async fn create_guest_token(&self, space: &str, new: NewGuestToken) -> Result<IssuedToken> {
        self.space_as(space, Role::Manager).await?;
        self.require(Right::IssueTokens)?;
        let seconds = new.expires_in.unwrap_or(GUEST_SECONDS);
        if seconds > MOST_GUEST_SECONDS {
            return Err(Error::invalid("A guest's token lasts at most 86,400 seconds."));
        }
        let (user, guest) = self.admit_guest(&new.user, space, new.agent.as_deref()).await?;
        self.issue(user, "", Some(guest.agent), Some(seconds), &new.origins).await
    }

    /// The tokens that the caller may revoke, oldest first.
    pub async fn tokens(&self, page: &PageRequest) -> Result<Page<Token>> {
        let after = page.cursor(|cursor| cursor.parse().ok())?.unwrap_or_default();
        let rows = self
            .app
            .store
            .tokens((!self.may(Right::Administer)).then_some(self.user.id), after, page.rows())
            .await?;
        Ok(page.page(rows, |row| row.id.to_string()))
    }

    /// Revokes a token: one's own, a guest's of a space that one manages, or for the owner any.
    pub async fn revoke_token(&self, id: Uuid) -> Result<()> {
        let not_found = || Error::new(Code::TokenNotFound, format!("No token \"{id}\" here."));
        let token = self.app.store.token(id).await?.ok_or_else(not_found)?;
        if !self.may(Right::Administer) && token.user_id != self.user.id {
            let space = token.guest_of.ok_or_else(not_found)?;
            self.space_as(&space.to_string(), Role::Manager).await.map_err(|_| not_found())?;
        }
        Ok(self.app.store.delete_token(id).await?)
    }

    async fn issue(
        &self,
        user: UserRow,
        label: &str,
        agent: Option<String>,
        seconds: Option<u32>,
        origins: &[String],
    ) -> Result<IssuedToken> {
        if seconds == Some(0) || origins.len() > MOST_ORIGINS || label.chars().count() > 200 {
            return Err(Error::invalid(
                "A token lasts a second or more, and has at most 20 origins and a label of 200 characters.",
            ));
        }
        let created_at = Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default();
        let row = TokenRow {
            id: Uuid::now_v7(),
            user_id: user.id,
            user_name: user.name,
            guest_of: user.guest_of,
            label: knowhow_chat::one_line(label, 200),
            agent,
            origins: origins.iter().map(|origin| check_origin(origin)).collect::<Result<Vec<_>>>()?.join(" "),
            created_at,
            // From the end of this second, so that it lasts no less than was asked.
            expires_at: seconds.map(|seconds| created_at + SignedDuration::from_secs(i64::from(seconds) + 1)),
        };
        let token = secret(ISSUED);
        self.app.store.create_token(&row, &hash_token(&token)).await?;
        Ok(IssuedToken { token, about: row.into() })
    }
}

/// An origin as browsers send it.
fn check_origin(origin: &str) -> Result<String> {
    let plain = origin.trim().trim_end_matches('/').to_ascii_lowercase();
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._:[]".contains(&b))
    };
    match plain.split_once("://") {
        Some((scheme, host)) if is_word(scheme) && is_word(host) && plain.len() <= 300 => Ok(plain
            .strip_suffix(if scheme == "https" { ":443" } else { ":80" })
            .unwrap_or(&plain)
            .to_owned()),
        _ => Err(Error::invalid(format!(
            "{} isn't an origin. Write it like https://app.example.com.",
            quoted(origin)
        ))),
    }
}

//! What a space's managers give its commands: domains to reach, and the secrets of skills.

use jiff::Timestamp;
use knowhow_catalog::ActionError;
use knowhow_sandbox::{Domain, InvalidDomain};
use knowhow_store::{Conflict, SecretInfoRow, SecretRow, StoreError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::quoted;
use crate::{Caller, Code, Error, Page, Result, Role};

const MOST_DOMAINS: usize = 200;
const DOMAIN_BYTES: usize = 260;
const MOST_SECRETS: usize = 20;
const NAME_BYTES: usize = 100;
/// Masking a shorter value would also change ordinary output.
const VALUE_BYTES: std::ops::RangeInclusive<usize> = 8..=16 << 10;
const RESERVED_NAMES: [&str; 5] = ["HOME", "PATH", "SKILL_DIR", "CLAUDE_SKILL_DIR", "CLAUDE_PLUGIN_ROOT"];

/// A host that a space's commands may reach.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AllowedDomain {
    /// Such as `api.example.com`, `*.example.com` or `example.com:8443`. With no port, it allows 80 and 443.
    pub domain: String,
}

/// A secret to store for a skill.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSecret {
    /// The variable that commands find it in, such as `WEATHER_API_KEY`.
    pub name: String,
    /// From 8 bytes to 16 KiB. No operation gives it back.
    pub value: String,
}

/// A skill's secret, without its value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Secret {
    /// The variable that commands find it in.
    pub name: String,
    /// Who stored it.
    pub author: String,
    /// When they did.
    #[schemars(with = "String")]
    pub updated_at: Timestamp,
}

impl Caller {
    /// The domains that a space's commands may reach, besides the package registries. For its members.
    pub async fn domains(&self, space: &str) -> Result<Page<AllowedDomain>> {
        let domains = self.app.store.domains(self.space_as(space, Role::Member).await?.id).await?;
        Ok(Page::whole(domains.into_iter().map(|domain| AllowedDomain { domain })))
    }

    /// Lets the commands of all of a space's conversations reach a domain, and gives its stored form. For its managers.
    pub async fn allow_domain(&self, space: &str, domain: &str) -> Result<AllowedDomain> {
        let (space, domain) = (self.space_as(space, Role::Manager).await?, check_domain(domain)?);
        let allowed = self.app.store.allow_domain(space.id, &domain, MOST_DOMAINS).await;
        allowed
            .map_err(|error| if_full(error, &format!("A space allows at most {MOST_DOMAINS} domains.")))?;
        Ok(AllowedDomain { domain })
    }

    /// Blocks a domain again, from the next command on. For the space's managers.
    pub async fn remove_domain(&self, space: &str, domain: &str) -> Result<()> {
        let (space, domain) = (self.space_as(space, Role::Manager).await?, check_domain(domain)?);
        let removed = self.app.store.remove_domain(space.id, &domain).await;
        removed.map_err(|error| if_missing(error, format!("This space doesn't allow {domain}.")))
    }

    /// The secrets that one of the space's skills, or of the app's, has in a space. For its members.
    pub async fn secrets(&self, space: &str, skill: &str) -> Result<Page<Secret>> {
        let space = self.space_as(space, Role::Member).await?;
        let rows = self.app.store.secrets(space.id, &self.id_in(&space, skill).await?).await?;
        Ok(Page::whole(rows.into_iter().map(|SecretInfoRow { name, author, updated_at }| Secret {
            name,
            author,
            updated_at,
        })))
    }

    /// Stores or replaces a secret. Commands get it in the conversations of members that use the skill. For managers.
    pub async fn set_secret(&self, space: &str, skill: &str, secret: NewSecret) -> Result<()> {
        let space = self.space_as(space, Role::Manager).await?;
        let (skill, secret) = (self.id_in(&space, skill).await?, check_secret(secret)?);
        let set = self.app.store.set_secret(space.id, &skill, secret, &self.user.name, MOST_SECRETS).await;
        set.map_err(|error| if_full(error, &format!("A skill has at most {MOST_SECRETS} secrets.")))
    }

    /// Removes a secret, also one of a skill that the app no longer has. For the space's managers.
    pub async fn remove_secret(&self, space: &str, skill: &str, name: &str) -> Result<()> {
        let space = self.space_as(space, Role::Manager).await?;
        let skill = skill.parse().map_err(|_| crate::skills::no_such_skill(skill))?;
        let removed = self.app.store.remove_secret(space.id, &skill, name.trim()).await;
        removed.map_err(|error| if_missing(error, format!("This skill has no secret {}.", quoted(name))))
    }
}

fn check_domain(text: &str) -> Result<String> {
    if text.len() > DOMAIN_BYTES {
        return Err(Error::invalid(format!("A domain has at most {DOMAIN_BYTES} bytes.")));
    }
    let domain: Domain =
        text.trim().parse().map_err(|error: InvalidDomain| Error::invalid(format!("{error}.")))?;
    Ok(domain.to_string())
}

fn check_secret(NewSecret { name, value }: NewSecret) -> Result<SecretRow> {
    let name = name.trim();
    let is_variable = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if !is_variable || name.len() > NAME_BYTES {
        // The name isn't repeated, as it may be the value in the wrong place.
        return Err(Error::invalid(format!(
            "A secret's name is a variable's, such as API_KEY: up to {NAME_BYTES} letters, digits and underscores, with no digit first."
        )));
    }
    if RESERVED_NAMES.contains(&name) || name.starts_with("LD_") {
        return Err(Error::invalid(format!("{name} is the sandbox's own variable. Choose another name.")));
    }
    if !VALUE_BYTES.contains(&value.len()) || value.contains('\0') {
        return Err(Error::invalid(
            "A secret's value has 8 bytes to 16 KiB, and no NUL. A shorter one can't be masked.",
        ));
    }
    Ok(SecretRow { name: name.to_owned(), value })
}

fn if_full(error: StoreError, limit: &str) -> Error {
    match error {
        StoreError::Conflict(Conflict::SpaceFull) => Error::invalid(format!("{limit} Remove one first.")),
        other => ActionError::from(other).into(),
    }
}

fn if_missing(error: StoreError, message: String) -> Error {
    match error {
        StoreError::Conflict(Conflict::Stale) => Error::new(Code::NotFound, message),
        other => other.into(),
    }
}

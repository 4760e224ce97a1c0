//! A skill's secrets. A value is never an argument, where other users and the shell's history would see it.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::Context;
use knowhow::{NewSecret, Secret};
use reqwest::Method;
use serde_json::json;

use super::space::{Prefer, Space};

impl Space {
    pub(super) async fn secrets(&self, skill: &str) -> anyhow::Result<()> {
        let id = self.id_of(skill, Prefer::InUse).await?;
        let secrets = self.client.all(&["spaces", &self.name, "skills", &id, "secrets"], &()).await?;
        self.output.table(&secrets, |secret: &Secret| {
            [secret.name.clone(), secret.author.clone(), secret.updated_at.strftime("%F %R UTC").to_string()]
        })
    }

    pub(super) async fn set_secret(&self, skill: &str, name: String) -> anyhow::Result<()> {
        let id = self.id_of(skill, Prefer::InUse).await?;
        let value = if io::stdin().is_terminal() {
            eprint!("The value, which isn't shown: ");
            console::Term::stderr().read_secure_line().context("The value can't be read")?
        } else {
            crate::input::read_text(Path::new("-"))?.trim_end_matches(['\r', '\n']).to_owned()
        };
        let secret = NewSecret { name, value };
        self.client.post(&["spaces", &self.name, "skills", &id, "secrets"]).with(&secret).send().await?;
        let NewSecret { name, .. } = secret;
        self.output.done(
            &json!({}),
            format_args!("Stored {name} for {skill}. Any member who can use the skill can get at it."),
        )
    }

    pub(super) async fn remove_secret(&self, skill: &str, name: &str) -> anyhow::Result<()> {
        let id = self.id_of(skill, Prefer::InUse).await?;
        self.client
            .call(Method::DELETE, &["spaces", &self.name, "skills", &id, "secrets", name])
            .send()
            .await?;
        self.output.done(&json!({}), format_args!("Removed {name} from {skill}."))
    }
}

use knowhow::{SkillDetail, SkillQuery, SkillSummary, Source};
use serde_json::json;

use super::space::{Prefer, Space};
use crate::output::word;
use crate::terminal::{self, count};

#[derive(clap::Args)]
pub(super) struct ListArgs {
    /// List the space's deleted skills instead
    #[arg(long)]
    deleted: bool,
}

#[derive(clap::Args)]
pub(super) struct ShowArgs {
    name: String,
    /// Print this file of the skill
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// As it was at this revision
    #[arg(long, value_name = "NUMBER")]
    revision: Option<usize>,
}

impl Space {
    pub(super) async fn list(&self, ListArgs { deleted }: ListArgs) -> anyhow::Result<()> {
        let skills =
            self.skills(&SkillQuery { deleted, paths: self.output.json, ..SkillQuery::default() }).await?;
        if self.output.json {
            terminal::json(&skills.iter().map(to_json).collect::<Vec<_>>())?;
        } else {
            self.output.table(&skills, |skill| {
                let state = if skill.enabled { "" } else { ", off" };
                [skill.name.clone(), word(skill.source) + state, skill.description.clone()]
            })?;
        }
        self.client.warn_of_unused(&self.name, None).await;
        let with_warnings = skills.iter().filter(|skill| !skill.warnings.is_empty());
        let (shadowed, repaired): (Vec<_>, Vec<_>) = with_warnings.partition(|skill| skill.shadowed);
        for skill in shadowed {
            terminal::warning(skill.warnings.join(" "));
        }
        if !repaired.is_empty() {
            terminal::note(format_args!(
                "{} had to be repaired. `knowhow skill check DIR` says how.",
                count(repaired.len(), "skill")
            ));
        }
        Ok(())
    }

    pub(super) async fn show(&self, ShowArgs { name, file, revision }: ShowArgs) -> anyhow::Result<()> {
        let id =
            self.id_of(&name, if revision.is_some() { Prefer::LiveThenDeleted } else { Prefer::InUse }).await;
        if id.is_err() {
            self.client.warn_of_unused(&self.name, Some(&name)).await;
        }
        let (id, at) = (id?, [("revision", revision)]);
        if let Some(path) = file {
            let response = self.client.get(&["skills", &id, "files", &path]).query(&at).send().await?;
            return Ok(terminal::content(&response.bytes().await?)?);
        }
        let skill: SkillDetail = self.client.get(&["skills", &id]).query(&at).json().await?;
        if self.output.json {
            return terminal::json(&skill);
        }
        let end = if skill.instructions.ends_with('\n') { "" } else { "\n" };
        Ok(terminal::content(format!("{}{end}", skill.instructions).as_bytes())?)
    }
}

fn to_json(skill: &SkillSummary) -> serde_json::Value {
    let SkillSummary { name, description, source, paths, warnings, .. } = skill;
    let mut row = json!({"name": name, "description": description, "source": source, "files": paths, "warnings": warnings});
    if *source == Source::Space {
        (row["id"], row["revision"], row["enabled"]) =
            (json!(skill.id), json!(skill.revision), json!(skill.enabled));
    }
    row
}

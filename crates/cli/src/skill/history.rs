use knowhow::{Diff, Restore, Revision, SkillDetail};

use super::space::{Prefer, Space};
use crate::output::word;
use crate::terminal;

#[derive(clap::Args)]
pub(super) struct DiffArgs {
    name: String,
    /// [default: the revision before --to]
    #[arg(long, value_name = "NUMBER")]
    from: Option<usize>,
    /// [default: the latest revision]
    #[arg(long, value_name = "NUMBER")]
    to: Option<usize>,
}

#[derive(clap::Args)]
pub(super) struct RestoreArgs {
    /// Its name or id
    name: String,
    /// The revision to bring back [default: undo the delete]
    revision: Option<usize>,
    /// Another name for it, if its own has been taken since
    #[arg(long, value_name = "NAME")]
    rename: Option<String>,
}

impl Space {
    pub(super) async fn log(&self, name: &str) -> anyhow::Result<()> {
        let id = self.id_of(name, Prefer::LiveThenDeleted).await?;
        self.output.table(&self.client.all(&["skills", &id, "revisions"], &()).await?, |r: &Revision| {
            let state = if r.enabled { "" } else { " (off)" };
            [
                r.revision.to_string(),
                format!("{:.0}", r.created_at),
                word(r.action),
                r.author.clone(),
                format!("{}{state}", r.name),
            ]
        })
    }

    pub(super) async fn diff(&self, DiffArgs { name, from, to }: DiffArgs) -> anyhow::Result<()> {
        let id = self.id_of(&name, Prefer::LiveThenDeleted).await?;
        let diff: Diff =
            self.client.get(&["skills", &id, "diff"]).query(&[("from", from), ("to", to)]).json().await?;
        if self.output.json {
            return terminal::json(&diff);
        }
        if diff.diff.is_empty() {
            terminal::note(format_args!("Revisions {} and {} have the same text.", diff.from, diff.to));
        }
        Ok(terminal::diff(&mut anstream::stdout(), &diff.diff)?)
    }

    pub(super) async fn restore(
        &self,
        RestoreArgs { name, revision, rename }: RestoreArgs,
    ) -> anyhow::Result<()> {
        let id = self
            .id_of(&name, if revision.is_some() { Prefer::LiveThenDeleted } else { Prefer::DeletedThenLive })
            .await?;
        let skill: SkillDetail = self
            .client
            .post(&["skills", &id, "restore"])
            .with(&Restore { revision, name: rename })
            .json()
            .await?;
        self.report(&skill, "Restored:")
    }
}

use std::io::Write;

use anyhow::Context;
use knowhow::format::Severity;
use knowhow::{Entry, Snapshot};
use serde_json::json;

use crate::settings::{AppArgs, Settings};
use crate::terminal::{self, BOLD, DIM, count, printable};

#[derive(clap::Args)]
pub(crate) struct ListArgs {
    /// Print an array of {name, description, source, files, warnings}
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    app: AppArgs,
}

#[derive(clap::Args)]
pub(crate) struct ShowArgs {
    name: String,
    /// Print this file of the skill
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    #[command(flatten)]
    app: AppArgs,
}

async fn skills(args: AppArgs) -> anyhow::Result<Snapshot> {
    Ok(Settings::new(args)?.builder().read_skills_once().build().await?.skills().await)
}

fn warnings(entry: &Entry) -> Vec<&str> {
    entry.problems.iter().filter(|p| p.severity == Severity::Warning).map(|p| p.message.as_str()).collect()
}

/// Says on standard error what was skipped, shadowed or repaired.
pub(crate) fn report(skills: &Snapshot) {
    skills.unused().iter().for_each(terminal::warning);
    let repaired = skills.entries().into_iter().filter(|entry| !warnings(entry).is_empty()).count();
    if repaired > 0 {
        terminal::note(format_args!(
            "{} had to be repaired. `knowhow skill check DIR` says how.",
            count(repaired, "skill")
        ));
    }
}

pub(crate) async fn list(args: ListArgs) -> anyhow::Result<()> {
    let skills = skills(args.app).await?;
    let entries = skills.entries();
    if args.json {
        let row = |e: &&std::sync::Arc<Entry>| {
            let files: Vec<_> = e.files.iter().map(|file| &file.path).collect();
            json!({"name": e.name, "description": e.description, "source": e.source, "files": files, "warnings": warnings(e)})
        };
        terminal::json(&entries.iter().map(row).collect::<Vec<_>>())?;
    } else {
        let width = entries.iter().map(|entry| entry.name.len()).max().unwrap_or_default();
        let mut out = anstream::stdout().lock();
        for entry in entries {
            let source = json!(entry.source);
            let description = entry.description.split_whitespace().collect::<Vec<_>>().join(" ");
            writeln!(
                out,
                "{BOLD}{:width$}{BOLD:#}  {DIM}{:8}{DIM:#}  {}",
                entry.name,
                source.as_str().unwrap_or_default(),
                printable(&description)
            )?;
        }
    }
    report(&skills);
    Ok(())
}

pub(crate) async fn show(ShowArgs { name, file, app }: ShowArgs) -> anyhow::Result<()> {
    let skills = skills(app).await?;
    let skill = skills.find(&name).await.with_context(|| {
        skills.unused().iter().filter(|unused| *unused.name == name).for_each(terminal::warning);
        format!("No skill {name:?} here. `knowhow skill list` names them all.")
    })?;
    let Some(path) = file else {
        return Ok(terminal::content(format!("{}\n", skill.instructions.trim_end()).as_bytes())?);
    };
    let bytes = skill.file(&path).await?.with_context(|| format!("No file {path:?} in {name}."))?;
    Ok(terminal::content(&bytes)?)
}

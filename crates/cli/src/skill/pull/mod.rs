//! `skill pull`: keeps a folder equal to a space, and touches only what it put there.

mod disk;
mod record;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use futures_util::{StreamExt, stream};
use knowhow::format::{File, read_archive};
use knowhow::{PackageFile, PackageInfo, SkillName};
use serde::Serialize;

use self::disk::{Change, Folder, overlap};
use self::record::{Pulled, Record};
use super::space::Space;
use crate::output::{progress, word};
use crate::terminal;

/// How many skills are on their way. Each may hold 64 MiB.
const AT_ONCE: usize = 6;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The folder, such as ~/.claude/skills. It gets one folder a skill
    #[arg(long, value_name = "DIR")]
    to: PathBuf,
    /// Only show what would happen
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Added,
    Updated,
    Removed,
    Unchanged,
    /// Something there isn't what a pull put there.
    Kept,
    Failed,
}

#[derive(Serialize)]
struct Item {
    name: SkillName,
    outcome: Outcome,
    reason: Option<String>,
}

/// What is to be done for one skill.
struct Step {
    item: Item,
    /// Empty if the space no longer has it.
    wanted: Vec<PackageFile>,
    change: Change,
}

impl Space {
    pub(super) async fn pull(&self, Args { to, dry_run }: Args) -> anyhow::Result<ExitCode> {
        let working = progress("Pulling");
        let space: knowhow::Space = self.client.get(&["spaces", &self.name]).json().await?;
        let source = format!("{} of {}", space.id, self.client.place);
        let place = || format!("Can't pull to {}", to.display());
        for root in &self.client.skills_dirs {
            ensure!(
                !overlap(&to, root).with_context(place)?,
                "{}: it overlaps {}, which skills are read from. Pull to another folder.",
                place(),
                root.display()
            );
        }
        let packages: Vec<PackageInfo> = self.client.all(&["spaces", &self.name, "packages"], &()).await?;
        let folder = Folder::open(&to, dry_run).with_context(place)?;
        let mut record = Record::read(&folder).with_context(place)?;

        let mut wanted: BTreeMap<_, _> =
            packages.into_iter().map(|package| (package.name, package.files)).collect();
        for (name, _) in
            record.skills.iter().filter(|(_, pulled)| pulled.source == source && !pulled.files.is_empty())
        {
            wanted.entry(name.clone()).or_default();
        }
        let mut steps: Vec<_> = wanted
            .into_iter()
            .map(|(name, files)| Step::plan(&folder, &record, &source, name, files))
            .collect();
        if !dry_run && steps.iter().any(Step::has_work) {
            // Written first, so that after an interruption both the old files and the new are known as ours.
            for step in steps.iter().filter(|step| step.has_work()) {
                record.intend(&step.item.name, &source, &step.wanted);
            }
            record.write(&folder).with_context(place)?;
            let with_work = steps.iter_mut().filter(|step| step.has_work());
            let mut downloads = stream::iter(with_work)
                .map(|step| async { (self.download(step).await, step) })
                .buffered(AT_ONCE);
            while let Some((files, step)) = downloads.next().await {
                working.set_message(step.item.name.to_string());
                match files.and_then(|files| folder.apply(&step.item.name, &step.change, &files)) {
                    Ok(()) if step.wanted.is_empty() && !folder.has(&step.item.name)? => {
                        record.skills.remove(&step.item.name);
                    }
                    Ok(()) => record.settle(&step.item.name, std::mem::take(&mut step.wanted)),
                    Err(error) => step.item.end_as(Outcome::Failed, format!("{error:#}")),
                }
            }
            record.write(&folder).with_context(place)?;
        }
        drop(working);
        self.report_pull(&steps.into_iter().map(|step| step.item).collect::<Vec<_>>(), dry_run)
    }

    /// The files that the step writes, and maybe more.
    async fn download(&self, Step { item, change, .. }: &Step) -> anyhow::Result<BTreeMap<String, File>> {
        let mut files: BTreeMap<String, File> = BTreeMap::new();
        if !change.write.is_empty() {
            let zip = self
                .client
                .get(&["spaces", &self.name, "packages", &item.name])
                .send()
                .await?
                .bytes()
                .await?;
            files.extend(read_archive(&zip)?);
        }
        let is_listed = |wanted: &PackageFile| {
            files.get(&wanted.path).is_some_and(|file| PackageFile::digest_of(&file.bytes) == wanted.digest)
        };
        if !change.write.iter().all(is_listed) {
            bail!("It changed in the space during the pull. Pull again.");
        }
        Ok(files)
    }

    fn report_pull(&self, items: &[Item], dry_run: bool) -> anyhow::Result<ExitCode> {
        let mut totals: BTreeMap<_, usize> = BTreeMap::new();
        let mut lines = Vec::new();
        for Item { name, outcome, reason } in items {
            *totals.entry(*outcome).or_default() += 1;
            match reason {
                Some(reason) => terminal::warning(format_args!("{name}: {reason}")),
                None if *outcome == Outcome::Unchanged => {}
                None => lines.push(format!("{:7}  {name}", word(outcome))),
            }
        }
        let counts: Vec<_> =
            totals.iter().map(|(outcome, count)| format!("{count} {}", word(outcome))).collect();
        let counts = if counts.is_empty() { "The space has no skills".into() } else { counts.join(", ") };
        lines.push(format!("{counts}.{}", if dry_run { " Nothing was written." } else { "" }));
        self.output.done(&serde_json::json!({"items": items}), lines.join("\n"))?;
        Ok(if totals.contains_key(&Outcome::Failed) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

impl Item {
    fn end_as(&mut self, outcome: Outcome, reason: String) {
        (self.outcome, self.reason) = (outcome, Some(reason));
    }
}

impl Step {
    fn plan(
        folder: &Folder,
        record: &Record,
        source: &str,
        name: SkillName,
        wanted: Vec<PackageFile>,
    ) -> Self {
        let item = Item { name, outcome: Outcome::Unchanged, reason: None };
        let mut step = Self { item, wanted, change: Change::default() };
        match step.compare(folder, record.skills.get(&step.item.name), source) {
            Ok(Ok((outcome, change))) => (step.item.outcome, step.change) = (outcome, change),
            Ok(Err(why)) => step.item.end_as(Outcome::Kept, why),
            Err(error) => step.item.end_as(Outcome::Failed, format!("{error:#}")),
        }
        step
    }

    /// The inner error says why the skill's folder is left as it is.
    fn compare(
        &self,
        folder: &Folder,
        pulled: Option<&Pulled>,
        source: &str,
    ) -> anyhow::Result<Result<(Outcome, Change), String>> {
        let is_there = folder.has(&self.item.name)?;
        let ours = match pulled {
            Some(pulled) if pulled.source == source => &pulled.files[..],
            _ if !is_there => &[],
            Some(pulled) => {
                return Ok(Err(format!("It was pulled from elsewhere: the space {}.", pulled.source)));
            }
            None => return Ok(Err("Something of this name is there, and no pull made it.".into())),
        };
        let change = match folder.compare(&self.item.name, ours, &self.wanted)? {
            Ok(change) => change,
            Err(path) => {
                let next =
                    if self.wanted.is_empty() { "remove the skill" } else { "take the space's version" };
                return Ok(Err(format!(
                    "{path} was changed here. Move or delete it, and a pull will {next}."
                )));
            }
        };
        let [ours, wanted] = [ours, &self.wanted].map(|files| {
            files.iter().map(|file| (&file.path, &file.digest, file.executable)).collect::<BTreeSet<_>>()
        });
        let outcome = if wanted.is_empty() {
            Outcome::Removed
        } else if !is_there || ours.is_empty() {
            Outcome::Added
        } else if change.write.is_empty() && ours == wanted {
            Outcome::Unchanged
        } else {
            Outcome::Updated
        };
        Ok(Ok((outcome, change)))
    }

    fn has_work(&self) -> bool {
        self.item.outcome < Outcome::Unchanged
    }
}

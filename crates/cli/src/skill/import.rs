//! `skill add` and `skill sync`: fetch, show what would happen, and then store it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::process::ExitCode;

use anyhow::ensure;
use knowhow::format::{Packer, Severity};
use knowhow::{ImportItem, ImportOptions, ImportOutcome, ImportReport, OnConflict, Role, SkillQuery};

use super::source::Source;
use super::space::Space;
use crate::output::{can_ask, confirm, progress, word};
use crate::terminal::{self, BOLD, printable};

#[derive(clap::Args)]
pub(super) struct AddArgs {
    /// A folder, a SKILL.md (- for standard input), a .zip, .skill or .tar.gz, a git or https URL, a share link or other well-known index, or owner/repo
    source: String,
    /// A branch, a tag or a commit's full hash
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// A folder in the repository
    #[arg(long, value_name = "PATH")]
    path: Option<String>,
    /// Import only the skill with this name
    #[arg(long, value_name = "NAME")]
    only: Option<String>,
    /// Replace the space's skills that have the same names. Their history is kept
    #[arg(long)]
    replace: bool,
    /// Add a number to a name that is taken or repeats
    #[arg(long, conflicts_with = "replace")]
    rename: bool,
    #[command(flatten)]
    consent: Consent,
}

#[derive(clap::Args)]
pub(super) struct SyncArgs {
    /// One skill [default: all that were imported]
    name: Option<String>,
    /// Also replace skills that were edited here. Their history is kept
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    consent: Consent,
}

#[derive(Clone, Copy, clap::Args)]
struct Consent {
    /// Only show what would happen
    #[arg(long)]
    dry_run: bool,
    /// Don't ask. Without a terminal, nobody is asked anyway
    #[arg(short, long)]
    yes: bool,
}

impl Space {
    pub(super) async fn add(&self, args: AddArgs) -> anyhow::Result<ExitCode> {
        let source = Source::parse(&args.source, args.reference.as_deref(), args.path.as_deref())?;
        let on_conflict = [(args.replace, OnConflict::Replace), (args.rename, OnConflict::Rename)]
            .into_iter()
            .find(|(given, _)| *given);
        let options = ImportOptions {
            on_conflict: on_conflict.unwrap_or_default().1,
            only: args.only,
            ..ImportOptions::default()
        };
        let items = self.import(&source, options, args.consent).await?;
        ensure!(!items.is_empty(), "The source has no skill by that name.");
        let is_undecided = !args.replace && !args.rename;
        self.conclude(&items, args.consent, if is_undecided { " See --replace or --rename." } else { "" })
    }

    pub(super) async fn sync(
        &self,
        SyncArgs { name, replace, consent }: SyncArgs,
    ) -> anyhow::Result<ExitCode> {
        let space: knowhow::Space = self.client.get(&["spaces", &self.name]).json().await?;
        ensure!(space.role == Role::Manager, "Only the space's managers may sync it. Ask one of them.");
        let mut sources: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for origin in self
            .skills(&SkillQuery { name: name.clone(), ..SkillQuery::default() })
            .await?
            .into_iter()
            .filter_map(|s| s.origin)
        {
            sources.entry(origin.source).or_default().insert(origin.user);
        }
        ensure!(
            name.is_none() || !sources.is_empty(),
            "No skill by that name was imported from a source that you can sync."
        );
        let me = self.client.me().await?.user.name;
        let on_conflict = if replace { OnConflict::Replace } else { OnConflict::Skip };
        let (mut items, mut has_failed) = (Vec::new(), false);
        for (text, users) in sources {
            let synced = async {
                let source = Source::parse(&text, None, None)?;
                // Or another manager could name a path of yours, and read it once you had synced.
                if source.is_local() && users.iter().any(|user| *user != me) {
                    terminal::warning(format_args!(
                        "{text} wasn't synced: it is a path that someone else named."
                    ));
                    return Ok(Vec::new());
                }
                let options = ImportOptions {
                    sync: true,
                    on_conflict,
                    only: name.clone(),
                    source: Some(text.clone()),
                    ..ImportOptions::default()
                };
                self.import(&source, options, consent).await
            };
            match synced.await {
                Ok(more) => items.extend(more),
                Err(error) => {
                    terminal::error(format_args!("{text}: {error:#}"));
                    has_failed = true;
                }
            }
        }
        let code = self.conclude(&items, consent, "")?;
        Ok(if has_failed { ExitCode::FAILURE } else { code })
    }

    async fn import(
        &self,
        source: &Source,
        mut options: ImportOptions,
        consent: Consent,
    ) -> anyhow::Result<Vec<ImportItem>> {
        let working = progress(format_args!("Reading {source}"));
        let fetched = source.fetch(&working).await?;
        options.name = fetched.name;
        options.source = options.source.or_else(|| source.is_lasting().then(|| source.to_string()));
        let left_out: Vec<ImportItem> = fetched.left_out.into_iter().map(Into::into).collect();
        let nothing = Packer::default().finish()?;
        let send = async |options: &ImportOptions, bytes: Vec<u8>| {
            // If every skill was refused here, those reasons say more than the server's "no SKILL.md".
            if bytes == nothing && !left_out.is_empty() {
                return Ok(ImportReport { items: left_out.clone(), plan: String::new() });
            }
            let call = self.client.post(&["spaces", &self.name, "import"]).query(options).upload(bytes);
            let report: ImportReport = call.json().await?;
            anyhow::Ok(ImportReport {
                items: merge(report.items, &left_out, options.only.as_deref()),
                ..report
            })
        };
        working.set_prefix("Checking");
        let ImportReport { items: preview, plan } =
            send(&ImportOptions { preview: true, ..options.clone() }, fetched.bytes.clone()).await?;
        drop(working);

        let out: &mut dyn Write =
            if self.output.json { &mut anstream::stderr() } else { &mut anstream::stdout() };
        show(out, source, &preview, options.sync)?;
        let has_changes = preview.iter().any(|item| item.outcome < ImportOutcome::Unchanged);
        if consent.dry_run {
            return Ok(preview);
        }
        confirm(consent.yes || !has_changes || !can_ask(), format_args!("Store this in {}?", self.name))?;
        let _working = progress("Storing");
        Ok(send(&ImportOptions { plan: Some(plan), ..options }, fetched.bytes).await?.items)
    }

    /// Prints the totals. It fails if a skill was refused.
    fn conclude(
        &self,
        items: &[ImportItem],
        consent: Consent,
        hint_for_skipped: &str,
    ) -> anyhow::Result<ExitCode> {
        let mut totals: BTreeMap<_, usize> = BTreeMap::new();
        for item in items {
            *totals.entry(item.outcome).or_default() += 1;
        }
        let mut words = totals
            .iter()
            .map(|(outcome, count)| format!("{count} {}", word(outcome)))
            .collect::<Vec<_>>()
            .join(", ");
        if words.is_empty() {
            words = "Nothing to sync".into();
        }
        let dry = if consent.dry_run { " Nothing was stored." } else { "" };
        let hint = if totals.contains_key(&ImportOutcome::Skipped) { hint_for_skipped } else { "" };
        self.output.done(&serde_json::json!({"items": items}), format_args!("{words}.{dry}{hint}"))?;
        Ok(if totals.contains_key(&ImportOutcome::Refused) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

/// Joins the server's report with what never reached it.
fn merge(mut items: Vec<ImportItem>, left_out: &[ImportItem], only: Option<&str>) -> Vec<ImportItem> {
    for local in left_out {
        let is_refused = local.problems.iter().any(|problem| problem.severity == Severity::Error);
        match items.iter_mut().find(|item| item.path == local.path) {
            Some(item) => item.problems.extend(local.problems.iter().cloned()),
            None if is_refused && only.is_none_or(|only| only == local.name) => items.push(local.clone()),
            None => {}
        }
    }
    items
}

fn show(out: &mut dyn Write, source: &Source, items: &[ImportItem], is_sync: bool) -> std::io::Result<()> {
    writeln!(out, "From {}:", printable(&source.to_string()))?;
    for item in items.iter().filter(|item| !is_sync || item.outcome != ImportOutcome::Unchanged) {
        let verb = match item.outcome {
            ImportOutcome::Added => "add",
            ImportOutcome::Changed => "change",
            ImportOutcome::Unchanged => "same",
            ImportOutcome::Skipped => "skip",
            ImportOutcome::Refused => "refuse",
        };
        let place = if item.path.is_empty() || item.path == item.name {
            String::new()
        } else {
            format!("  ({})", item.path)
        };
        writeln!(out, "  {verb:6}  {BOLD}{}{BOLD:#}{}", printable(&item.name), printable(&place))?;
        if let Some(reason) = &item.reason {
            writeln!(out, "          {}", printable(reason))?;
        }
        for problem in item.problems.iter().filter(|_| item.outcome != ImportOutcome::Unchanged) {
            let line = problem.line.map(|line| format!(", line {line}")).unwrap_or_default();
            writeln!(out, "          {}{line}: {}", word(problem.severity), printable(&problem.message))?;
        }
        terminal::diff(out, item.diff.as_deref().unwrap_or_default())?;
    }
    Ok(())
}

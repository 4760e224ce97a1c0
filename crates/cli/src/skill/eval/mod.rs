//! `skill eval`: how often the right skill is found, or read, for requests whose answers are known.

mod cases;
mod report;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{bail, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use knowhow::model::OfflineModel;
use knowhow::{SearchRequest, SkillQuery, Trial, TrialRequest};

use self::cases::Expected;
use self::report::{Outcome, Report, Thresholds};
use super::search::AT_ONCE;
use super::space::Space;
use crate::client::find_agent;
use crate::output::progress;
use crate::settings::ModelArgs;
use crate::terminal;

const TOP: usize = 5;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Cases, one on a line or in an array: {"query", "skills": [right names]} or {"query", "should_trigger"}
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The skill that should_trigger is about [default: the one whose folder holds the file]
    #[arg(long, value_name = "NAME")]
    skill: Option<String>,
    /// Among this agent's skills, and with its instructions
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Measure what this model reads, or without a name the agent's own. Each case is a paid call
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "")]
    model: Option<String>,
    /// The model's API, up to and including /v1
    #[arg(long, value_name = "URL", requires = "model")]
    model_url: Option<String>,
    #[command(flatten)]
    thresholds: Thresholds,
}

impl Args {
    pub(super) fn models(&self, is_remote: bool) -> anyhow::Result<Option<ModelArgs>> {
        let model = self.model.clone().filter(|name| !name.is_empty());
        ensure!(
            !is_remote || model.is_none() && self.model_url.is_none(),
            "A server uses its own models. Give --model without a name."
        );
        Ok(self.model.is_some().then(|| ModelArgs { model, model_url: self.model_url.clone() }))
    }
}

impl Space {
    pub(super) async fn eval(&self, args: Args) -> anyhow::Result<ExitCode> {
        let (queries, expected) = cases::read(&args.files, args.skill.as_deref())?;
        self.check_names(&expected).await?;
        let status = self.wait_for_embeddings(args.agent.as_deref()).await?;
        ensure!(!status.failed, "{} Set KNOWHOW_EMBEDDING_MODEL=off to measure keywords alone.", status.note);

        let spinner = progress("Trying the cases.");
        let (measured, answers) = if args.model.is_some() {
            (self.model_of(args.agent.as_deref()).await?, self.reads(&queries, args.agent.as_deref()).await?)
        } else {
            let like = SearchRequest {
                agent: args.agent.clone(),
                limit: Some(TOP),
                wait: true,
                ..SearchRequest::default()
            };
            let names = |found: knowhow::SearchResults| {
                (found.results.into_iter().map(|hit| hit.name).collect(), found.suggested)
            };
            (status.note, self.search_each(&queries, &like).map_ok(names).try_collect().await?)
        };
        drop(spinner);
        let outcome = |((query, expected), (found, triggered))| Outcome { query, expected, found, triggered };
        let outcomes: Vec<_> = queries.into_iter().zip(expected).zip(answers).map(outcome).collect();
        let report = Report::new(&outcomes, measured, args.model.is_some(), &args.thresholds);
        self.output.done(&report, report.words())?;
        Ok(if report.passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// A misspelled name would fail every time, or pass every time.
    async fn check_names(&self, expected: &[Expected]) -> anyhow::Result<()> {
        let there: BTreeSet<_> =
            self.skills(&SkillQuery::default()).await?.into_iter().map(|s| s.name).collect();
        let mut missing = BTreeSet::new();
        for expected in expected {
            if let Expected::Not(names) | Expected::Triggers(names) = expected
                && let Some(name) = names.iter().find(|name| !there.contains(*name))
            {
                bail!("No skill {name:?} here. Give its folder with --skills.");
            }
            missing.extend(expected.right().iter().filter(|name| !there.contains(*name)));
        }
        for name in missing {
            terminal::warning(format_args!("The cases name {name:?}, which is no skill here."));
        }
        Ok(())
    }

    async fn model_of(&self, agent: Option<&str>) -> anyhow::Result<String> {
        let agent = find_agent(&self.client.all(&["agents"], &()).await?, agent)?;
        ensure!(agent.model != OfflineModel::NAME, "No model is set. Give --model NAME.");
        Ok(format!("What {} reads, on {}.", agent.name, agent.model))
    }

    async fn reads(
        &self,
        queries: &[String],
        agent: Option<&str>,
    ) -> anyhow::Result<Vec<(Vec<String>, Vec<String>)>> {
        let reads = |query: &String| {
            let request = TrialRequest { query: query.clone(), agent: agent.map(Into::into) };
            async move {
                let trial: Trial =
                    self.client.post(&["spaces", &self.name, "trials"]).with(&request).json().await?;
                Ok((trial.read.clone(), trial.read))
            }
        };
        stream::iter(queries).map(reads).buffered(AT_ONCE).try_collect().await
    }
}

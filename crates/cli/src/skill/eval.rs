//! `skill eval`: how often the right skill is found, or read, for requests whose answers are known.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use knowhow::model::OfflineModel;
use knowhow::{AgentInfo, SearchRequest, SkillName, SkillQuery, Trial, TrialRequest};
use serde::{Deserialize, Serialize};

use super::Space;
use super::search::{AT_ONCE, read_items, rounded, shortened};
use crate::models::ModelArgs;
use crate::output::progress;
use crate::terminal;

const TOP: usize = 5;
const SHOWN_MISSES: usize = 30;
/// The share of its letters from which a key is taken for a slip.
const NEARLY: f64 = 0.75;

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
    /// Fail if less than this share of the cases that need a skill find it
    #[arg(long, value_name = "SHARE", default_value_t = 1.0, value_parser = share)]
    min_hits: f64,
    /// Fail if more than this share of the other cases get a skill that they shouldn't
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, value_parser = share)]
    max_false: f64,
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("a share is a number from 0 to 1")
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

#[derive(Deserialize)]
struct Written {
    query: String,
    skills: Option<Vec<String>>,
    #[serde(alias = "shouldTrigger")]
    should_trigger: Option<bool>,
    skill: Option<String>,
    /// A case may have an id or a note.
    #[serde(flatten)]
    others: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "snake_case")]
enum Expected {
    /// Among the first five.
    AnyOf(Vec<String>),
    /// One of them is suggested.
    Triggers(Vec<String>),
    Nothing,
    Not(Vec<String>),
}

impl Expected {
    fn right(&self) -> &[String] {
        match self {
            Self::AnyOf(names) | Self::Triggers(names) => names,
            Self::Nothing | Self::Not(_) => &[],
        }
    }
}

#[derive(Serialize)]
struct Outcome {
    query: String,
    expected: Expected,
    /// The first five; or, with a model, what it read.
    found: Vec<String>,
    /// What is suggested; or, with a model, what it read.
    triggered: Vec<String>,
}

impl Outcome {
    fn has_right(&self, names: &[String]) -> bool {
        names.iter().any(|name| self.expected.right().contains(name))
    }

    fn passes(&self) -> bool {
        match &self.expected {
            Expected::AnyOf(_) => self.has_right(&self.found),
            Expected::Triggers(_) => self.has_right(&self.triggered),
            Expected::Nothing => self.triggered.is_empty(),
            Expected::Not(names) => !names.iter().any(|name| self.triggered.contains(name)),
        }
    }

    fn miss(&self) -> String {
        let list = |names: &[String]| if names.is_empty() { "nothing".into() } else { names.join(", ") };
        let (wanted, got) = match &self.expected {
            Expected::AnyOf(names) => (names.join(" or "), &self.found),
            Expected::Triggers(names) => (names.join(" or "), &self.triggered),
            Expected::Nothing => ("nothing".into(), &self.triggered),
            Expected::Not(names) => (format!("anything but {}", names.join(" or ")), &self.triggered),
        };
        format!("miss: {}\n  wanted {wanted}; got {}\n", shortened(&self.query), list(got))
    }
}

/// A rate is null if there is no case for it, or it has no meaning with a model.
#[derive(Serialize)]
struct Report<'a> {
    passed: bool,
    /// The model, or what the search ranked with.
    measured: String,
    needing_a_skill: usize,
    needing_none: usize,
    hits: Option<f64>,
    hit_at_1: Option<f64>,
    hit_at_5: Option<f64>,
    right_suggested: Option<f64>,
    false_triggers: Option<f64>,
    misses: Vec<&'a Outcome>,
}

impl Space {
    pub(super) async fn eval(&self, args: Args) -> anyhow::Result<ExitCode> {
        let (mut queries, mut expected) = (Vec::new(), Vec::new());
        for path in &args.files {
            for (case, number) in read_items::<Written>(path)?.into_iter().zip(1..) {
                let of_case = expectation(&case, args.skill.as_deref(), path);
                expected.push(of_case.with_context(|| format!("{}, case {number}", path.display()))?);
                queries.push(case.query);
            }
        }
        ensure!(!queries.is_empty(), "There is no case to try.");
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
        let report = Report::new(&outcomes, measured, &args);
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
        let agents: Vec<AgentInfo> = self.client.all(&["agents"], &()).await?;
        let is_meant =
            |a: &AgentInfo| agent.map_or(a.default, |key| a.name == key || a.id.to_string() == key);
        let agent = agents.into_iter().find(is_meant).context("Name an agent with --agent.")?;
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

fn expectation(case: &Written, given: Option<&str>, path: &Path) -> anyhow::Result<Expected> {
    ensure!(!case.query.trim().is_empty(), "Its query is empty.");
    for key in case.others.keys() {
        if let Some(meant) = meant_by(key) {
            bail!("It has the key {key:?}. Is {meant:?} meant?");
        }
    }
    ensure!(case.skills.is_none() || case.skill.is_none(), "It has both \"skills\" and \"skill\".");
    let names = case.skills.clone().or_else(|| Some(vec![case.skill.clone()?]));
    Ok(match (names, case.should_trigger) {
        (Some(names), should) if names.is_empty() => {
            ensure!(should != Some(true), "It should trigger, but its \"skills\" is empty.");
            Expected::Nothing
        }
        (Some(names), None) => Expected::AnyOf(names),
        (names, Some(should)) => {
            let subject = || Some(vec![given.map(Into::into).or_else(|| skill_around(path))?]);
            let names =
                names.or_else(subject).context("Say which skill should_trigger is about: --skill NAME")?;
            if should { Expected::Triggers(names) } else { Expected::Not(names) }
        }
        (None, None) => bail!("It needs \"skills\" or \"should_trigger\"."),
    })
}

/// The key that `key` looks like a slip for. Were it passed over, the case could test the opposite.
fn meant_by(key: &str) -> Option<&'static str> {
    let key = key.trim().to_lowercase();
    let spellings = [
        ("should_trigger", "should_trigger"),
        ("trigger", "should_trigger"),
        ("skills", "skills"),
        ("skill", "skill"),
    ];
    spellings
        .into_iter()
        .find(|(spelling, _)| strsim::normalized_damerau_levenshtein(&key, spelling) >= NEARLY)
        .map(|(_, meant)| meant)
}

/// The name of the skill whose folder holds `path`.
fn skill_around(path: &Path) -> Option<String> {
    let path = path.canonicalize().ok()?;
    let name =
        path.ancestors().find(|folder| folder.join("SKILL.md").is_file())?.file_name()?.to_string_lossy();
    Some(name.parse().unwrap_or_else(|_| SkillName::derive(&name)).to_string())
}

impl<'a> Report<'a> {
    fn new(outcomes: &'a [Outcome], measured: String, args: &Args) -> Self {
        let (none, some): (Vec<_>, Vec<_>) =
            outcomes.iter().partition(|case| case.expected.right().is_empty());
        let rate = |cases: &[&Outcome], counts: fn(&Outcome) -> bool| {
            let (counted, all) =
                cases.iter().fold((0.0, 0.0), |(n, all), case| (n + f64::from(counts(case)), all + 1.0));
            (!cases.is_empty()).then(|| counted / all)
        };
        let of_search = |counts| rate(&some, counts).filter(|_| args.model.is_none()).map(rounded);
        let (hits, false_triggers) = (rate(&some, Outcome::passes), rate(&none, |case| !case.passes()));
        Self {
            passed: hits.is_none_or(|rate| rate >= args.min_hits)
                && false_triggers.is_none_or(|rate| rate <= args.max_false),
            measured,
            needing_a_skill: some.len(),
            needing_none: none.len(),
            hits: hits.map(rounded),
            hit_at_1: of_search(|case| case.has_right(&case.found[..case.found.len().min(1)])),
            hit_at_5: of_search(|case| case.has_right(&case.found)),
            right_suggested: of_search(|case| case.has_right(&case.triggered)),
            false_triggers: false_triggers.map(rounded),
            misses: outcomes.iter().filter(|case| !case.passes()).collect(),
        }
    }

    fn words(&self) -> String {
        let mut text: String = self.misses.iter().take(SHOWN_MISSES).map(|case| case.miss()).collect();
        if self.misses.len() > SHOWN_MISSES {
            let _ =
                writeln!(text, "and {} more misses, which --json lists", self.misses.len() - SHOWN_MISSES);
        }
        let _ = writeln!(text, "{}", self.measured);
        for (label, rate, cases) in [
            ("hits", self.hits, self.needing_a_skill),
            ("hit@1", self.hit_at_1, self.needing_a_skill),
            ("hit@5", self.hit_at_5, self.needing_a_skill),
            ("right suggested", self.right_suggested, self.needing_a_skill),
            ("false triggers", self.false_triggers, self.needing_none),
        ] {
            text.extend(rate.map(|rate| format!("  {label:16} {rate:.3} of {cases}\n")));
        }
        text + if self.passed { "Passed." } else { "Failed. --min-hits and --max-false set the bar." }
    }
}

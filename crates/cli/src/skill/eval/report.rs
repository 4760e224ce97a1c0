//! What became of each case, and the rates over all of them.

use std::fmt::Write;

use serde::Serialize;

use super::cases::Expected;
use crate::skill::search::{rounded, shortened};

const SHOWN_MISSES: usize = 30;

#[derive(clap::Args)]
pub(super) struct Thresholds {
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

#[derive(Serialize)]
pub(super) struct Outcome {
    pub(super) query: String,
    pub(super) expected: Expected,
    /// The first five; or, with a model, what it read.
    pub(super) found: Vec<String>,
    /// What is suggested; or, with a model, what it read.
    pub(super) triggered: Vec<String>,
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
pub(super) struct Report<'a> {
    pub(super) passed: bool,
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

impl<'a> Report<'a> {
    pub(super) fn new(
        outcomes: &'a [Outcome],
        measured: String,
        has_model: bool,
        thresholds: &Thresholds,
    ) -> Self {
        let (none, some): (Vec<_>, Vec<_>) =
            outcomes.iter().partition(|case| case.expected.right().is_empty());
        let rate = |cases: &[&Outcome], counts: fn(&Outcome) -> bool| {
            let (counted, all) =
                cases.iter().fold((0.0, 0.0), |(n, all), case| (n + f64::from(counts(case)), all + 1.0));
            (!cases.is_empty()).then(|| counted / all)
        };
        let of_search = |counts| rate(&some, counts).filter(|_| !has_model).map(rounded);
        let (hits, false_triggers) = (rate(&some, Outcome::passes), rate(&none, |case| !case.passes()));
        Self {
            passed: hits.is_none_or(|rate| rate >= thresholds.min_hits)
                && false_triggers.is_none_or(|rate| rate <= thresholds.max_false),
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

    pub(super) fn words(&self) -> String {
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

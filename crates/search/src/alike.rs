//! Names and descriptions that are easily taken for each other. It needs no index and no model.

use std::collections::HashSet;

use knowhow_skill::SkillName;

use crate::{Analyzer, real};

const NEAR: f64 = 0.55;

/// Gives the share of their terms that `text` and another text have in common, from 0 to 1.
pub fn likeness(text: &str) -> impl FnMut(&str) -> f32 + use<> {
    let mut analyzer = Analyzer::default();
    let ours: HashSet<_> = analyzer.terms(text).into_iter().collect();
    move |other| {
        let theirs: HashSet<_> = analyzer.terms(other).into_iter().collect();
        2.0 * real(ours.intersection(&theirs).count()) / real((ours.len() + theirs.len()).max(1))
    }
}

/// The `names` that are spelled nearly as `wrong` is or share words with it, the nearest first.
pub fn nearest_names<'a>(wrong: &str, names: impl IntoIterator<Item = &'a SkillName>) -> Vec<&'a SkillName> {
    let (spelled, mut shared) = (SkillName::derive(wrong), likeness(wrong));
    let mut nearness = |name: &SkillName| {
        let words = f64::from(shared(name));
        let letters = strsim::normalized_damerau_levenshtein(&spelled, &name.to_ascii_lowercase());
        letters.max(if words > 0.0 { 0.4 + 0.55 * words } else { 0.0 })
    };
    let mut near: Vec<_> = names
        .into_iter()
        .map(|name| (nearness(name), name))
        .filter(|(nearness, _)| *nearness >= NEAR)
        .collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    near.into_iter().map(|(_, name)| name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_leads_to_the_name_that_was_meant() {
        let names =
            ["code-review", "greet", "pdf", "weekly-plan", "weekly-report"].map(|n| n.parse().unwrap());
        for (wrong, meant) in [
            ("Weekly Report", Some("weekly-report")),
            ("weekly_reprot", Some("weekly-report")),
            ("review-code", Some("code-review")),
            ("skills/pdf/SKILL.md", Some("pdf")),
            ("greeting", Some("greet")),
            ("deploy", None),
            ("", None),
        ] {
            assert_eq!(nearest_names(wrong, &names).first().map(|name| name.as_str()), meant, "{wrong}");
        }
    }
}

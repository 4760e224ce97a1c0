//! Joins keywords with meaning, in scores that can be compared from one request to the next.

use std::collections::{BTreeSet, BinaryHeap};

use knowhow_skill::SkillName;

use crate::index::Indexed;
use crate::terms::Term;
use crate::{Analyzer, Index, Vector, real};

/// The most skills that are suggested for one message.
pub const SUGGESTIONS: usize = 5;
const KEYWORD_WEIGHT: f32 = 0.35;
/// How many of each source's best, by keywords and by meaning, get a full score.
const CANDIDATES: usize = 200;
/// Any two texts may score this by meaning alone.
const NOISE: f32 = 0.15;
const QUERY_TERMS: usize = 256;

/// A request, ready to rank skills for.
pub struct Query {
    /// Sorted, with repeats.
    terms: Vec<Term>,
    vector: Option<Vector>,
}

impl Query {
    /// Without a vector, only keywords count.
    pub fn new(text: &str, vector: Option<Vector>) -> Self {
        let mut terms = Analyzer::default().terms(text);
        terms.sort_unstable();
        Self { terms, vector }
    }

    /// Each term by its rarity, scaled to unit length, so that a long request doesn't score more for its length.
    fn weighted(&self, indexes: &[&Index]) -> Vec<(Term, f32)> {
        let skills = real(indexes.iter().map(|index| index.slots.len()).sum());
        let (mut known, mut squares) = (Vec::new(), 0.0);
        for same in self.terms.chunk_by(|a, b| a == b) {
            let with: usize = indexes.iter().map(|index| index.skills_with(same[0])).sum();
            let rarity = (1.0 + (skills - real(with) + 0.5) / (real(with) + 0.5)).ln();
            let importance = rarity * (1.0 + real(same.len()).ln());
            // A word that no skill has is a sign that none fits. Such a pair is probably no word.
            if with > 0 || !same[0].is_pair() {
                squares += importance * importance;
            }
            known.extend((with > 0).then_some((same[0], importance)));
        }
        known.sort_by(|a, b| b.1.total_cmp(&a.1));
        known
            .into_iter()
            .take(QUERY_TERMS)
            .map(|(term, importance)| (term, importance / squares.sqrt()))
            .collect()
    }

    fn meaning(&self, skill: &Indexed) -> Option<f32> {
        self.vector.as_ref()?.cosine(skill.vector.as_ref()?)
    }

    fn score(&self, terms: &[(Term, f32)], skill: &Indexed) -> Hit {
        let weight = |(term, importance): &(Term, f32)| {
            let at = skill.document.terms.binary_search(term).ok()?;
            Some(importance * f32::from(skill.document.weights[at]) / 255.0)
        };
        let (keywords, meaning) =
            (terms.iter().filter_map(weight).fold(0.0, |a, b| a + b), self.meaning(skill));
        // The two have about the same scale, so a skill that isn't embedded yet competes with those that are.
        let score = meaning.unwrap_or(keywords) + KEYWORD_WEIGHT * keywords;
        Hit { name: skill.name.clone(), score, keywords, meaning }
    }
}

/// Which skills may be found.
pub struct Among<'a> {
    pub only: Option<&'a BTreeSet<SkillName>>,
    /// Is given the position of a skill's index, and its name.
    pub admits: &'a dyn Fn(usize, &SkillName) -> bool,
}

/// A skill, and how well it fits.
#[derive(Debug, Clone, PartialEq)]
pub struct Hit {
    pub name: SkillName,
    pub score: f32,
    pub keywords: f32,
    /// A cosine, if both the request and the skill have a vector.
    pub meaning: Option<f32>,
}

/// The `most` best skills, the best first.
pub fn rank(indexes: &[&Index], query: &Query, among: &Among, most: usize) -> Vec<Hit> {
    let terms = query.weighted(indexes);
    let mut hits = Vec::new();
    for (position, index) in indexes.iter().enumerate() {
        let admitted = |slot: &usize| {
            index.skills[*slot].as_ref().is_some_and(|skill| (among.admits)(position, &skill.name))
        };
        let mut slots = BTreeSet::new();
        if let Some(only) = among.only {
            slots.extend(only.iter().filter_map(|name| index.slots.get(name).copied()).filter(admitted));
        } else {
            slots.extend(best_first(index.leading(&terms)).filter(admitted).take(CANDIDATES));
            if query.vector.is_some() {
                let skills = index.skills.iter().enumerate();
                let cosines =
                    skills.filter_map(|(slot, skill)| Some((query.meaning(skill.as_ref()?)?, slot)));
                slots.extend(best_first(cosines).filter(admitted).take(CANDIDATES));
            }
        }
        let skills = slots.into_iter().filter_map(|slot| index.skills[slot].as_ref());
        hits.extend(
            skills
                .map(|skill| query.score(&terms, skill))
                .filter(|hit| hit.keywords > 0.0 || hit.score > NOISE),
        );
    }
    hits.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| a.name.cmp(&b.name)));
    hits.truncate(most);
    hits
}

fn best_first(scored: impl IntoIterator<Item = (f32, usize)>) -> impl Iterator<Item = usize> {
    // The bits of floats that aren't negative sort as the floats do.
    let bits = scored.into_iter().map(|(score, slot)| (score.max(0.0).abs().to_bits(), slot));
    let mut heap: BinaryHeap<_> = bits.collect();
    std::iter::from_fn(move || Some(heap.pop()?.1))
}

/// The score that the best of so many skills needs for any to be suggested. More skills match better by chance.
pub fn threshold(skills: usize) -> f32 {
    0.45 + 0.02 * (real(skills.clamp(50, 10_000)) / 200.0).ln()
}

/// The first of `hits` that are worth a model's attention: none, unless the best is a good fit.
pub fn suggestions(hits: &[Hit], skills: usize) -> &[Hit] {
    let Some(best) = hits.first().filter(|best| best.score >= threshold(skills)) else { return &[] };
    &hits[..hits.iter().take(SUGGESTIONS).take_while(|hit| hit.score >= best.score / 2.0).count()]
}

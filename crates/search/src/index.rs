//! One source's skills, by term. A change touches only that skill's own postings.

use std::collections::{BTreeSet, HashMap};

use knowhow_skill::SkillName;

use crate::terms::Term;
use crate::{Document, Vector};

/// How many of a term's skills a search reads, the best first. It bounds the work, whatever the library's size.
const DEPTH: usize = 1000;
const SLOT_BITS: u32 = 24;

/// Skills that can be ranked.
#[derive(Default)]
pub struct Index {
    pub(crate) skills: Vec<Option<Indexed>>,
    free: Vec<usize>,
    pub(crate) slots: HashMap<SkillName, usize>,
    postings: HashMap<Term, BTreeSet<Posting>>,
}

pub(crate) struct Indexed {
    pub(crate) name: SkillName,
    pub(crate) document: Document,
    pub(crate) vector: Option<Vector>,
}

/// A weight above a slot, so that postings sort by weight.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Posting(u32);

impl Posting {
    fn new(weight: u8, slot: usize) -> Self {
        Self(u32::from(weight) << SLOT_BITS | u32::try_from(slot).expect("a source has far fewer skills"))
    }
}

impl Index {
    /// Adds skills, or replaces those with their names, which must all differ. They have no vectors yet.
    ///
    /// Many at once are far quicker, as each term's postings are then fetched from memory once.
    pub fn insert(&mut self, skills: impl IntoIterator<Item = (SkillName, Document)>) {
        let mut added = Vec::new();
        for (name, document) in skills {
            self.remove(&name);
            let slot = self.free.pop().unwrap_or_else(|| {
                self.skills.push(None);
                self.skills.len() - 1
            });
            let postings = document.weights.iter().map(|weight| Posting::new(*weight, slot));
            added.extend(document.terms.iter().copied().zip(postings));
            self.slots.insert(name.clone(), slot);
            self.skills[slot] = Some(Indexed { name, document, vector: None });
        }
        added.sort_unstable_by_key(|(term, posting)| u64::from(term.0) << u32::BITS | u64::from(posting.0));
        for same in added.chunk_by(|a, b| a.0 == b.0) {
            self.postings.entry(same[0].0).or_default().extend(same.iter().map(|(_, posting)| posting));
        }
    }

    pub fn remove(&mut self, name: &str) {
        let Some(slot) = self.slots.remove(name) else { return };
        let Some(Indexed { document, .. }) = self.skills[slot].take() else { return };
        for (term, weight) in document.terms.iter().zip(&document.weights) {
            let postings = self.postings.entry(*term).or_default();
            postings.remove(&Posting::new(*weight, slot));
            if postings.is_empty() {
                self.postings.remove(term);
            }
        }
        self.free.push(slot);
    }

    pub fn set_vector(&mut self, name: &str, vector: Vector) {
        if let Some(skill) = self.slots.get(name).and_then(|slot| self.skills[*slot].as_mut()) {
            skill.vector = Some(vector);
        }
    }

    pub(crate) fn skills_with(&self, term: Term) -> usize {
        self.postings.get(&term).map_or(0, BTreeSet::len)
    }

    /// The slots of the skills that are most about any of `terms`, each with the part of its score that was seen.
    pub(crate) fn leading(&self, terms: &[(Term, f32)]) -> Vec<(f32, usize)> {
        let (mut scores, mut seen) = (vec![0.0_f32; self.skills.len()], Vec::new());
        for (term, importance) in terms {
            for Posting(posting) in self.postings.get(term).into_iter().flatten().rev().take(DEPTH) {
                let slot = (posting & ((1 << SLOT_BITS) - 1)) as usize;
                if scores[slot] == 0.0 {
                    seen.push(slot);
                }
                scores[slot] += importance * f32::from(posting.to_be_bytes()[0].max(1));
            }
        }
        seen.into_iter().map(|slot| (scores[slot], slot)).collect()
    }
}

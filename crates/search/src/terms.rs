//! Text as terms: stemmed words, and pairs of characters for scripts that don't mark their words.

use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher};

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use rust_stemmers::{Algorithm, Stemmer};

use crate::real;

/// What a skill is for is said early, and the rest would only fill the index.
const BODY_BYTES: usize = 16_000;
const BODY_WEIGHT: f32 = 0.1;
/// Usual lengths in terms. BM25 has the library's averages here, but then one change would touch every weight.
const USUAL_DESCRIPTION: f32 = 20.0;
const USUAL_BODY: f32 = 500.0;
/// BM25's `k1`.
const SATURATION: f32 = 1.2;
const LONGEST_WORD: usize = 40;
const REMEMBERED_WORDS: usize = 200_000;

const STOP_WORDS: &str = "a about above after again all also am an and any are as at be because been before \
    being below between both but by can could d did do does doing down during each few for from further had has \
    have having he her here hers him his how i if in into is it its just ll m me more most my no nor not of off on \
    once only or other our ours out over own please re s same she should so some such t than that the their \
    theirs them then there these they this those through to too under until up us ve very was we were what when \
    where which while who whom why will with would you your yours";
const STOP_CHARACTERS: &str =
    "的了我你您他她它们們请請帮幫把吗嗎呢吧是在和与與或个個一下这這那有要想能可以给給什么麼怎如何私";

/// A term's hash, which spares the index a dictionary.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Term(pub(crate) u32);

impl Term {
    fn new(text: impl Hash, is_pair: bool) -> Self {
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        Self(u32::try_from(hasher.finish() >> 33).unwrap_or_default() << 1 | u32::from(is_pair))
    }

    /// Two characters that may be a word, or the end of one and the start of the next.
    pub(crate) fn is_pair(self) -> bool {
        self.0 & 1 == 1
    }
}

/// A skill's terms in order, each with how much the skill is about it.
#[derive(Debug, Default)]
pub struct Document {
    pub(crate) terms: Box<[Term]>,
    pub(crate) weights: Box<[u8]>,
}

/// Turns text into terms. It remembers stems, so one should serve many texts.
#[derive(Default)]
pub struct Analyzer {
    /// By a word's 64-bit hash, which spares a second look into memory.
    words: foldhash::HashMap<u64, Option<Term>>,
    hasher: foldhash::quality::RandomState,
}

impl Analyzer {
    /// Weighs the three parts as BM25F does.
    pub fn document(&mut self, name: &str, description: &str, body: &str) -> Document {
        let body = &body[..body.floor_char_boundary(BODY_BYTES)];
        let mut counts: Vec<_> = self.terms(name).into_iter().map(|term| (term, 1.0)).collect();
        for (text, weight, usual) in [(description, 1.0, USUAL_DESCRIPTION), (body, BODY_WEIGHT, USUAL_BODY)]
        {
            let terms = self.terms(text);
            let each = weight / (0.5 + 0.5 * real(terms.len()) / usual);
            counts.extend(terms.into_iter().map(|term| (term, each)));
        }
        counts.sort_unstable_by_key(|(term, each)| {
            u64::from(term.0) << u32::BITS | u64::from(f32::to_bits(*each))
        });
        let weigh = |same: &[(Term, f32)]| {
            let count: f32 = same.iter().map(|(_, count)| count).sum();
            #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it is 0 to 255")]
            (same[0].0, (255.0 * count / (count + SATURATION)).round() as u8)
        };
        let (terms, weights): (Vec<_>, Vec<_>) = counts.chunk_by(|a, b| a.0 == b.0).map(weigh).unzip();
        Document { terms: terms.into(), weights: weights.into() }
    }

    pub(crate) fn terms(&mut self, text: &str) -> Vec<Term> {
        let text = ComposingNormalizerBorrowed::new_nfkc().normalize(text).to_lowercase();
        let mut terms = Vec::new();
        for run in text.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty()) {
            if run.is_ascii() {
                terms.extend(self.word(run));
                continue;
            }
            let characters: Vec<_> = run.chars().collect();
            for part in characters.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)) {
                if is_unspaced(part[0]) {
                    unspaced_terms(part, &mut terms);
                } else {
                    terms.extend(self.word(&without_accents(part)));
                }
            }
        }
        terms
    }

    fn word(&mut self, word: &str) -> Option<Term> {
        let hash = self.hasher.hash_one(word);
        if let Some(term) = self.words.get(&hash) {
            return *term;
        }
        let counts = word.len() <= LONGEST_WORD && !is_stop_word(word);
        let term = counts.then(|| Term::new(Stemmer::create(Algorithm::English).stem(word), false));
        if self.words.len() < REMEMBERED_WORDS {
            self.words.insert(hash, term);
        }
        term
    }
}

fn is_stop_word(word: &str) -> bool {
    static SORTED: std::sync::LazyLock<Vec<&str>> =
        std::sync::LazyLock::new(|| STOP_WORDS.split(' ').collect());
    SORTED.binary_search(&word).is_ok()
}

fn without_accents(word: &[char]) -> String {
    let decomposed = DecomposingNormalizerBorrowed::new_nfd().normalize_iter(word.iter().copied());
    decomposed.filter(|c| !('\u{300}'..='\u{36f}').contains(c)).collect()
}

fn is_han(c: char) -> bool {
    matches!(c, '々' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{323af}')
}

fn is_hiragana(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{309f}')
}

/// Chinese, Japanese and Thai; and Korean, which joins its particles to its words.
fn is_unspaced(c: char) -> bool {
    is_han(c) || matches!(c, '\u{3040}'..='\u{30ff}' | '\u{e00}'..='\u{e7f}' | '\u{ac00}'..='\u{d7af}')
}

fn unspaced_terms(run: &[char], terms: &mut Vec<Term>) {
    // Beside other scripts, hiragana is mostly grammar.
    let is_mixed = !run.iter().copied().all(is_hiragana);
    let is_weak = |c: char| is_mixed && is_hiragana(c) || STOP_CHARACTERS.contains(c);
    let is_word = |c: &&char| (is_han(**c) || run.len() == 1 && !is_hiragana(**c)) && !is_weak(**c);
    terms.extend(run.iter().filter(is_word).map(|c| Term::new(c, false)));
    let pairs = run.array_windows().filter(|[a, b]| !(is_weak(*a) && is_weak(*b)));
    terms.extend(pairs.map(|pair| Term::new(pair, true)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_a_word_give_one_term() {
        let mut analyzer = Analyzer::default();
        for (a, b) in [
            ("Reports", "the reporting"),
            ("café", "CAFE\u{301}"),
            ("résumé", "resume"),
            ("ＰＤＦ", "pdf"),
            ("ﾃﾞｰﾀ", "データ"),
            ("weekly-report", "weekly_report"),
            ("合并PDF文件", "合并 pdf 文件"),
        ] {
            assert_eq!(analyzer.terms(a), analyzer.terms(b), "{a}");
            assert!(!analyzer.terms(a).is_empty(), "{a}");
        }
        assert_eq!(analyzer.terms(&format!("{STOP_WORDS} 请帮我")), []);
    }
}

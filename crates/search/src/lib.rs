//! Ranks skills for a request, by keywords and by meaning. Nothing here knows where skills come from.
//!
//! ```
//! use knowhow_search::{Analyzer, Among, Index, Query, rank};
//!
//! let (mut index, mut analyzer) = (Index::default(), Analyzer::default());
//! index.insert([("greet".parse().unwrap(), analyzer.document("greet", "Greets a visitor.", "Say hello."))]);
//! let query = Query::new("greeting visitors", None);
//! let hits = rank(&[&index], &query, &Among { only: None, admits: &|_, _| true }, 5);
//! assert_eq!(hits[0].name.as_str(), "greet");
//! ```

mod alike;
mod index;
mod meaning;
mod rank;
mod remote;
mod terms;

pub use alike::{likeness, nearest_names};
pub use index::Index;
pub use meaning::{EmbedError, Embedder, Meaning, Vector};
pub use rank::{Among, Hit, Query, SUGGESTIONS, rank, suggestions, threshold};
pub use remote::RemoteEmbedder;
pub use terms::{Analyzer, Document};

/// A count as a float. Scores need no more precision than it loses.
#[expect(clippy::cast_precision_loss)]
fn real(count: usize) -> f32 {
    count as f32
}

//! Skills as a plugin of chat: where they come from, the list in the prompt, and `read_skill`.
//!
//! ```
//! use knowhow_catalog::{Catalog, Sources};
//! use knowhow_skill::SkillDraft;
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! let declared = vec![SkillDraft::new("greet", "Greets a visitor.", "Say hello.")];
//! let catalog = Catalog::open(Sources { declared, ..Sources::default() }).await.unwrap();
//! let snapshot = catalog.snapshot(None).await;
//! assert_eq!(snapshot.find("greet").await.unwrap().instructions.as_ref(), "Say hello.");
//! # }
//! ```

mod catalog;
mod dir;
mod entry;
mod pages;
mod prompt;
mod read_skill;
mod resolver;
mod snapshot;

pub use catalog::{Catalog, CatalogError, Sources};
pub use dir::DirSkillResolver;
pub use entry::{Entry, Opened, Source};
pub use read_skill::READ_SKILL;
pub use resolver::{SkillList, SkillResolver, Unused};
pub use snapshot::Snapshot;

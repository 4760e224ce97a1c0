//! Skills as a plugin of chat: where they come from, the actions that change them, the list in the prompt, and the tools that find and read them.
//!
//! ```
//! use knowhow_catalog::{Catalog, Sources};
//! use knowhow_skill::SkillDraft;
//! use knowhow_store::{Database, Store};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! let declared = vec![SkillDraft::new("greet", "Greets a visitor.", "Say hello.")];
//! let store = Store::open(&Database::Memory).await.unwrap();
//! let catalog = Catalog::open(Sources { declared, ..Sources::default() }, store).await.unwrap();
//! let greet = catalog.app().await.find("greet").await.unwrap().unwrap();
//! assert_eq!(&*greet.text.instructions, "Say hello.");
//! # }
//! ```

mod catalog;
mod dir;
mod entry;
mod find_skills;
mod finder;
mod kept;
mod links;
mod listing;
mod opened;
mod pages;
mod prompt;
mod read_skill;
mod resolver;
mod snapshot;
mod space;
mod space_lists;

pub use catalog::{Catalog, CatalogError, Sources};
pub use dir::DirSkillResolver;
pub use entry::{Entry, Source};
pub use find_skills::{FIND_SKILLS, find_skills_spec};
pub use finder::{Audience, Match, Patience, Progress, Ranked};
pub use knowhow_store::SourceId as SkillId;
pub use listing::{ListForm, ListRecord, Listed, ListedSkill, Listing};
pub use opened::{OPENED_AT_ONCE, Opened};
pub use read_skill::{READ_SKILL, argument, read_skill_spec};
pub use resolver::{SkillList, SkillResolver, Unused};
pub use snapshot::{Found, Snapshot};
pub use space::{
    Action, ActionError, Editor, ImportItem, ImportOptions, ImportOutcome, ImportReport, NewFile, NewSkill,
    OnConflict, Origin, SkillPatch, diff, unblocked,
};

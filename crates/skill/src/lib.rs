//! The Agent Skills format: `SKILL.md` files and the folders around them.
//!
//! Reading is forgiving, and says what it forgave:
//!
//! ```
//! let parsed = knowhow_skill::parse(b"---\ndescription: Use when: asked\n---\nSay hello.\n");
//! let document = parsed.document.unwrap();
//! assert_eq!(document.description, "Use when: asked");
//! assert_eq!(document.instructions, "Say hello.");
//! assert_eq!(parsed.problems[0].code, "unquoted-text");
//! ```

mod archive;
mod document;
mod files;
mod folder;
mod frontmatter;
mod import;
pub mod limits;
mod lint;
mod name;
mod needs;
mod package;
mod packer;
mod path;
mod problem;
mod rules;
mod scan;
mod spec;
mod write;
mod yaml;

pub use archive::{ArchiveError, extract, read_archive};
pub use document::{Document, Invocation, Parsed, decode, parse};
pub use files::{FileInfo, Visit, is_executable, read_file};
pub use folder::{FolderSkill, Found};
pub use import::{Candidate, pack_folder, unpack};
pub use lint::lint_folders;
pub use name::{InvalidName, SkillName};
pub use needs::{Need, NeedKind, Needs};
pub use package::SkillMd;
pub use packer::Packer;
pub use path::{FilePath, SKILL_MD, is_skill_md};
pub use problem::{Problem, Severity};
pub use rules::{File, InvalidSkill, Rule, Skill, SkillDraft};
pub use scan::{RootError, mark_shadowed, scan};
pub use spec::hold_to_spec;
pub use write::markdown;

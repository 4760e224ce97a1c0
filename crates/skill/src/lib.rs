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

mod document;
mod files;
mod folder;
mod frontmatter;
pub mod limits;
mod name;
mod path;
mod problem;
mod rules;
mod scan;
mod spec;
mod yaml;

pub use document::{Document, Invocation, Parsed, decode, parse};
pub use files::{FileInfo, read_file};
pub use folder::{FolderSkill, Found};
pub use name::{InvalidName, SkillName};
pub use path::FilePath;
pub use problem::{Problem, Severity};
pub use rules::{File, InvalidSkill, Rule, Skill, SkillDraft};
pub use scan::{RootError, mark_shadowed, scan};
pub use spec::hold_to_spec;

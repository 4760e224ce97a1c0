//! The sizes past which a skill is refused.

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

pub const SKILL_MD_BYTES: usize = MIB;
pub const FRONTMATTER_BYTES: usize = 64 * KIB;
pub const FILE_BYTES: usize = 16 * MIB;
pub const SKILL_BYTES: usize = 64 * MIB;
pub const SKILL_FILES: usize = 2_000;
pub const PATH_BYTES: usize = 1024;
/// One part of a path: the most that common file systems take.
pub const FILE_NAME_BYTES: usize = 255;
/// How far below a root a skill's folder may lie.
pub const FOLDER_DEPTH: usize = 8;
/// Skills in one root or space.
pub const SKILLS: usize = 100_000;
/// The open spec's limit. A file may exceed it, and the prompt's list then shortens the description.
pub const DESCRIPTION_CHARS: usize = 1024;
/// An archive, packed or unpacked.
pub const ARCHIVE_BYTES: usize = 512 * MIB;

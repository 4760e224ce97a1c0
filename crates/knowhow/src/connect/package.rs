//! A skill as the folder that other agents expect.

use std::sync::Arc;

use knowhow_catalog::{ActionError, Found, unblocked};
use knowhow_skill::{FileInfo, Invocation, Packer, SKILL_MD, SkillMd, SkillName};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::error::quoted;
use crate::{Code, Error, Result, SkillDetail};

/// A skill with a conventional name, and a `SKILL.md` that strict readers take.
pub struct Package {
    name: SkillName,
    skill_md: SkillMd,
    pub(super) found: Found,
}

/// What is in a skill's folder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PackageInfo {
    /// The folder's name.
    #[schemars(with = "String")]
    pub name: SkillName,
    /// `SKILL.md`, and then the others by path.
    pub files: Vec<PackageFile>,
}

/// A file in a skill's folder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PackageFile {
    /// Inside the folder.
    pub path: String,
    /// `sha256:` and 64 hex digits.
    pub digest: String,
    /// In bytes.
    pub size: usize,
    /// Whether it may be run.
    pub executable: bool,
}

/// A way to the skills whose clients have limits of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WayIn {
    /// MCP's skills extension.
    McpExtension,
    /// A share link's index, which `npx skills add` reads.
    Index,
    /// A share link's older index, which opencode reads.
    OlderIndex,
}

/// A way in that doesn't carry a skill.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LeftOut {
    /// Which one.
    pub way: WayIn,
    /// Why, in words that stand alone.
    pub reason: String,
}

impl Package {
    pub(super) async fn new(name: SkillName, found: Found) -> Self {
        let Found { entry, text } = &found;
        let (path, written_name) = (entry.path.clone(), name.clone());
        let as_written = match path {
            Some(path) => unblocked(move || SkillMd::as_written(&path, &written_name)).await,
            None => None,
        };
        let skill_md = as_written.unwrap_or_else(|| {
            SkillMd::new(&name, &entry.description, &text.frontmatter, &text.instructions)
        });
        Self { name, skill_md, found }
    }

    /// Its folder's name, which its frontmatter has too.
    pub fn name(&self) -> &SkillName {
        &self.name
    }

    /// At most 1,024 characters.
    pub fn description(&self) -> &str {
        self.skill_md.keys.get("description").and_then(Value::as_str).unwrap_or_default()
    }

    /// Every key of its `SKILL.md`'s frontmatter.
    pub fn frontmatter(&self) -> &Map<String, Value> {
        &self.skill_md.keys
    }

    /// Who may call on it.
    pub fn invocation(&self) -> Invocation {
        self.found.entry.invocation
    }

    /// `SKILL.md`, and then its other files' paths.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        [SKILL_MD].into_iter().chain(self.found.text.files.iter().map(|file| file.path.as_str()))
    }

    /// Why the clients of `way` can't take it, if they can't.
    pub fn left_out_of(&self, way: WayIn) -> Option<String> {
        way.refusal(self.skill_md.text.len(), &self.found.text.files)
    }

    /// The bytes at one of its [`paths`](Self::paths).
    pub async fn file(&self, path: &str) -> Result<Arc<[u8]>> {
        if path == SKILL_MD {
            return Ok(Arc::clone(&self.skill_md.text).into());
        }
        let missing =
            || Error::new(Code::FileNotFound, format!("No file {} in {}.", quoted(path), self.name));
        self.found.text.file(path).await?.ok_or_else(missing)
    }

    /// Its files' digests. Those of a space's skill are stored, so its files aren't read.
    pub async fn info(&self) -> Result<PackageInfo> {
        let mut files = vec![PackageFile::of(SKILL_MD, self.skill_md.text.as_bytes(), false)];
        for &FileInfo { ref path, size, executable } in self.found.text.files.iter() {
            files.push(if let Some(hex) = self.found.text.digest(path) {
                PackageFile { path: path.to_string(), digest: format!("sha256:{hex}"), size, executable }
            } else {
                let (bytes, path) = (self.file(path).await?, path.clone());
                unblocked(move || PackageFile::of(&path, &bytes, executable)).await
            });
        }
        Ok(PackageInfo { name: self.name.clone(), files })
    }

    /// A zip with `SKILL.md` at its top. It isn't compressed, so that its digest is cheap and the same in every build.
    pub async fn zip(&self) -> Result<Vec<u8>> {
        let mut files = vec![(SKILL_MD.to_owned(), self.file(SKILL_MD).await?, false)];
        for file in self.found.text.files.iter() {
            files.push((file.path.to_string(), self.file(&file.path).await?, file.executable));
        }
        let pack = move || {
            let mut packer = Packer::quick();
            files.iter().try_for_each(|(path, bytes, executable)| packer.file(path, bytes, *executable))?;
            packer.finish()
        };
        Ok(unblocked(pack).await.map_err(ActionError::from)?)
    }
}

impl PackageFile {
    /// The digest of `bytes`, in the form that MCP and the well-known index share.
    pub fn digest_of(bytes: &[u8]) -> String {
        format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
    }

    fn of(path: &str, bytes: &[u8], executable: bool) -> Self {
        Self { path: path.to_owned(), digest: Self::digest_of(bytes), size: bytes.len(), executable }
    }
}

impl WayIn {
    fn refusal(self, skill_md_bytes: usize, files: &[FileInfo]) -> Option<String> {
        let count = files.len() + 1;
        let bytes = skill_md_bytes + files.iter().map(|file| file.size).sum::<usize>();
        let too_large = |client: &str, most_files: usize, most_mib: usize, instead: &str| {
            let excess = if count > most_files {
                format!("{most_files} files, and this skill has {count}")
            } else if bytes > most_mib << 20 {
                format!("{most_mib} MiB, and this skill has {}", bytes.div_ceil(1 << 20))
            } else {
                return None;
            };
            Some(format!("{client} takes at most {excess}. {instead}"))
        };
        match self {
            Self::McpExtension => {
                too_large("MCP's skills extension", 512, 16, "MCP clients can still read it with read_skill.")
            }
            Self::Index => too_large("`npx skills add`", 1000, 50, "`knowhow skill pull` still copies it."),
            // Its clients join a path to a URL as it is, and one refuses the whole index over two dots.
            Self::OlderIndex => {
                let odd = files
                    .iter()
                    .find(|file| file.path.contains(['#', '?', '%']) || file.path.contains(".."))?;
                Some(format!(
                    "A share link's older index, which opencode reads, can't name the file {}. Rename it.",
                    quoted(&odd.path)
                ))
            }
        }
    }
}

impl SkillDetail {
    /// The ways in that don't carry this skill, each with why. For most skills there are none.
    pub fn left_out(&self) -> Vec<LeftOut> {
        let (name, description) = (SkillName::derive(&self.summary.name), &self.summary.description);
        let bytes = SkillMd::new(&name, description, &self.frontmatter, &self.instructions).text.len();
        let refusal = |way: WayIn| Some(LeftOut { way, reason: way.refusal(bytes, &self.files)? });
        [WayIn::McpExtension, WayIn::Index, WayIn::OlderIndex].into_iter().filter_map(refusal).collect()
    }
}

use std::path::{Path, PathBuf};

use anyhow::ensure;
use knowhow::format::{FilePath, is_executable, limits};
use knowhow::{Created, Likeness, LookAlike, NewFile, NewSkill, Page, SkillDetail, SkillDraft, SkillPatch};
use reqwest::Method;
use serde_json::json;

use super::editor;
use super::space::{Prefer, Space};
use crate::input::read_file;
use crate::output::confirm;

/// What both `new` and `edit` can set.
#[derive(clap::Args)]
struct Fields {
    /// What it does and when to use it
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    /// What the agent should do
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    instructions: Option<String>,
    /// Take the text from a SKILL.md, or from standard input with -
    #[arg(long, value_name = "FILE", conflicts_with = "instructions")]
    from: Option<PathBuf>,
    /// Add a file, or replace one. Without =LOCAL it is read from PATH. Repeat it for more
    #[arg(long = "file", value_name = "PATH[=LOCAL]")]
    files: Vec<String>,
}

#[derive(clap::Args)]
pub(super) struct NewArgs {
    /// Lowercase words joined by dashes: weekly-report
    name: String,
    #[command(flatten)]
    fields: Fields,
}

#[derive(clap::Args)]
pub(super) struct EditArgs {
    name: String,
    /// Give it another name
    #[arg(long, value_name = "NAME")]
    rename: Option<String>,
    #[command(flatten)]
    fields: Fields,
    /// Remove a file. Repeat it for more
    #[arg(long, value_name = "PATH")]
    rm_file: Vec<FilePath>,
    /// Go ahead only if this is still its latest revision
    #[arg(long, value_name = "NUMBER")]
    if_revision: Option<usize>,
}

#[derive(clap::Args)]
pub(super) struct RmArgs {
    /// Its name or id
    name: String,
    /// Also remove its history and the copies that agents have read, for good
    #[arg(long)]
    purge: bool,
    /// Don't ask before a purge
    #[arg(short, long)]
    yes: bool,
}

impl Fields {
    fn files(&self) -> anyhow::Result<Vec<NewFile>> {
        let read = |argument: &String| {
            let (path, local) = argument.split_once('=').unwrap_or((argument, argument));
            let file = NewFile::new(path, read_file(Path::new(local), limits::FILE_BYTES)?);
            Ok(NewFile {
                executable: Some(std::fs::metadata(local).is_ok_and(|metadata| is_executable(&metadata))),
                ..file
            })
        };
        self.files.iter().map(read).collect()
    }
}

impl Space {
    pub(super) async fn create(&self, NewArgs { name, fields }: NewArgs) -> anyhow::Result<()> {
        let files = fields.files()?;
        let send = async |name, description: Option<String>, written: SkillPatch| {
            let description = description.or(written.description).unwrap_or_default();
            let frontmatter = written.frontmatter.unwrap_or_default();
            let new = NewSkill {
                name,
                description,
                instructions: written.instructions.unwrap_or_default(),
                frontmatter,
                files,
            };
            let created: Created =
                self.client.post(&["spaces", &self.name, "skills"]).with(&new).json().await?;
            self.warn_of_look_alikes(&created.name, &new.description).await;
            anyhow::Ok(created)
        };
        let created = if let Some(path) = &fields.from {
            send(name, fields.description, editor::read(path)?).await?
        } else if fields.instructions.is_some() {
            send(
                name,
                fields.description,
                SkillPatch { instructions: fields.instructions, ..SkillPatch::default() },
            )
            .await?
        } else {
            let description = fields.description.as_deref().unwrap_or("What it does, and when to use it.");
            let start =
                SkillDraft::new(&name, description, "What the agent should do.").check().map_err(invalid)?;
            let save = async |written: SkillPatch| {
                ensure!(
                    written.instructions.as_ref() != Some(&start.instructions),
                    "The instructions weren't written, so nothing was saved."
                );
                send(written.name.clone().unwrap_or(name), None, written).await
            };
            editor::edit(&start.to_markdown(), save).await?
        };
        self.output.done(&created, format_args!("Made {} in {}.", created.name, self.name))
    }

    pub(super) async fn edit(
        &self,
        EditArgs { name, rename, fields, rm_file, if_revision }: EditArgs,
    ) -> anyhow::Result<()> {
        let id = self.id_of(&name, Prefer::Live).await?;
        // An empty patch changes nothing, and is refused for all the reasons that the edit would be.
        let current = self.patch(&id, &SkillPatch::default(), if_revision).await?;
        let seen = current.summary.revision;
        let files = (!fields.files.is_empty() || !rm_file.is_empty())
            .then(|| file_set(&current, fields.files()?, &rm_file))
            .transpose()?;
        let patch = SkillPatch {
            name: rename,
            description: fields.description,
            instructions: fields.instructions,
            files,
            ..SkillPatch::default()
        };
        let with = |written: SkillPatch, patch: SkillPatch| SkillPatch {
            description: patch.description.or(written.description),
            // Reading trims them, which is no edit.
            instructions: written.instructions.filter(|text| text.trim() != current.instructions.trim()),
            frontmatter: written.frontmatter,
            ..patch
        };
        let skill = if let Some(path) = &fields.from {
            self.patch(&id, &with(editor::read(path)?, patch), seen).await?
        } else if patch.name.is_some()
            || patch.description.is_some()
            || patch.instructions.is_some()
            || patch.files.is_some()
        {
            self.patch(&id, &patch, seen).await?
        } else {
            let draft =
                SkillDraft::new(&current.summary.name, &current.summary.description, &current.instructions);
            let text = SkillDraft { frontmatter: current.frontmatter.clone(), ..draft }
                .check_imported()?
                .to_markdown();
            let save = async |written: SkillPatch| {
                let patch = SkillPatch { name: written.name.clone(), ..patch };
                self.patch(&id, &with(written, patch), seen).await
            };
            editor::edit(&text, save).await?
        };
        if skill.summary.description != current.summary.description {
            self.warn_of_look_alikes(&skill.summary.name, &skill.summary.description).await;
        }
        let did = if skill.summary.revision == seen { "Nothing changed:" } else { "Saved:" };
        self.report(&skill, did)
    }

    pub(super) async fn switch(&self, name: &str, enabled: bool) -> anyhow::Result<()> {
        let id = self.id_of(name, Prefer::Live).await?;
        let call = self.client.call(Method::PUT, &["spaces", &self.name, "skills", &id, "enabled"]);
        let skill: SkillDetail = call.with(&json!({"enabled": enabled})).json().await?;
        self.report(&skill, if enabled { "Switched on:" } else { "Switched off:" })
    }

    pub(super) async fn pin(&self, name: &str, pinned: bool) -> anyhow::Result<()> {
        let (id, pin) = (self.id_of(name, Prefer::InUse).await?, json!({"pinned": pinned}));
        self.client.call(Method::PUT, &["spaces", &self.name, "pins", &id]).with(&pin).send().await?;
        let did = if pinned { "Pinned" } else { "Unpinned" };
        self.output
            .done(&json!({"skill": id, "pinned": pinned}), format_args!("{did} {name} in {}.", self.name))
    }

    pub(super) async fn remove(&self, RmArgs { name, purge, yes }: RmArgs) -> anyhow::Result<()> {
        let id = self.id_of(&name, if purge { Prefer::OnlyOne } else { Prefer::Live }).await?;
        if purge {
            confirm(yes, format_args!("Purge {name} and its history for good?"))?;
            self.client.post(&["skills", &id, "purge"]).send().await?;
            return self.output.done(&json!({"skill": id}), format_args!("Purged {name}."));
        }
        self.client.call(Method::DELETE, &["skills", &id]).send().await?;
        self.output.done(
            &json!({"skill": id}),
            format_args!("Deleted {name}. `knowhow skill restore {name}` undoes it."),
        )
    }

    pub(super) fn report(&self, skill: &SkillDetail, did: &str) -> anyhow::Result<()> {
        let name = &skill.summary.name;
        match skill.summary.revision {
            Some(revision) => {
                self.output.done(skill, format_args!("{did} {name} is at revision {revision}."))
            }
            None => self.output.done(skill, format_args!("{did} {name}, in {}.", self.name)),
        }
    }

    /// The skill is saved already, so a failure here is no reason to fail.
    async fn warn_of_look_alikes(&self, name: &str, description: &str) {
        let of = Likeness { name: name.into(), description: description.into() };
        let others = self
            .client
            .post(&["spaces", &self.name, "look-alikes"])
            .with(&of)
            .json::<Page<LookAlike>>()
            .await;
        others
            .iter()
            .flat_map(|others| &others.items)
            .for_each(|other| crate::terminal::warning(&other.warning));
    }

    async fn patch(&self, id: &str, patch: &SkillPatch, seen: Option<usize>) -> anyhow::Result<SkillDetail> {
        self.client.call(Method::PATCH, &["skills", id]).seen(seen).with(patch).json().await
    }
}

fn invalid(error: impl std::fmt::Display) -> knowhow::Error {
    knowhow::Error::invalid(error.to_string())
}

/// The whole set of files to keep.
fn file_set(
    current: &SkillDetail,
    added: Vec<NewFile>,
    removed: &[FilePath],
) -> anyhow::Result<Vec<NewFile>> {
    for path in removed {
        ensure!(
            current.files.iter().any(|file| file.path == *path),
            "No file \"{path}\" in {}.",
            current.summary.name
        );
    }
    let replaced: Vec<FilePath> = added.iter().filter_map(|file| file.path.parse().ok()).collect();
    let kept =
        current.files.iter().filter(|file| !removed.contains(&file.path) && !replaced.contains(&file.path));
    Ok(kept.map(|file| NewFile { path: file.path.to_string(), ..NewFile::default() }).chain(added).collect())
}

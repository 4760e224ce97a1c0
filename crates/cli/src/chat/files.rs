//! Sends files from the disk with a message, and saves those that come with a reply.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};
use knowhow::{Attachment, Uuid, check_file_size, numbered_names, safe_name};

use crate::client::Client;
use crate::output::progress;

/// A file that will go with the next message.
pub(super) struct Pending {
    path: PathBuf,
    pub(super) name: String,
}

impl Pending {
    pub(super) fn new(path: PathBuf) -> anyhow::Result<Self> {
        let metadata = path.metadata().map_err(|cause| unreadable(&path, &cause))?;
        ensure!(!metadata.is_dir(), "{} is a folder. Zip it, or attach its files.", path.display());
        let name = safe_name(&path.to_string_lossy());
        check_file_size(&name, metadata.len())?;
        Ok(Self { path, name })
    }

    /// A path as it is typed, or as a terminal writes that of a file which is dropped on it.
    pub(super) fn typed(words: &str) -> anyhow::Result<Self> {
        let unquoted = shlex::split(words).filter(|words| words.len() == 1);
        let path = unquoted
            .filter(|_| !Path::new(words).exists())
            .map_or_else(|| words.to_owned(), |words| words.concat());
        let in_home = path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        Self::new(in_home.unwrap_or_else(|| path.into()))
    }

    pub(super) async fn upload(&self, client: &Client, conversation: Uuid) -> anyhow::Result<Attachment> {
        let _spinner = progress(format_args!("Sending {}", self.name));
        let file = tokio::fs::File::open(&self.path).await.map_err(|cause| unreadable(&self.path, &cause))?;
        let call = client.post(&["conversations", &conversation.to_string(), "attachments"]);
        call.query(&[("name", &self.name)]).upload(file).json().await
    }
}

/// Not an `io::Error`, which the chat takes for a closed output.
fn unreadable(path: &Path, cause: &io::Error) -> anyhow::Error {
    anyhow!("{} can't be read: {cause}", path.display())
}

/// Saves a reply's file in `folder`, under a name that no other has.
pub(super) async fn save(
    client: &Client,
    conversation: Uuid,
    file: &Attachment,
    folder: &Path,
) -> anyhow::Result<PathBuf> {
    let save = async {
        let call = client.get(&["conversations", &conversation.to_string(), "attachments", &file.digest]);
        let mut response = call.send().await?;
        std::fs::create_dir_all(folder)?;
        // It gets its name only once it is whole.
        let mut part = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        while let Some(chunk) = response.chunk().await? {
            part.write_all(&chunk)?;
        }
        // A hidden file, such as `.profile`, may be run by a program that finds it.
        let name = safe_name(&file.name);
        let name = name.strip_prefix('.').map_or_else(|| name.clone(), |rest| format!("_{rest}"));
        for path in numbered_names(&name).map(|name| folder.join(name)) {
            match part.persist_noclobber(&path) {
                Ok(_) => return anyhow::Ok(path),
                Err(failed) if failed.error.kind() == io::ErrorKind::AlreadyExists => part = failed.file,
                Err(failed) => return Err(failed.error.into()),
            }
        }
        unreachable!("the names don't run out")
    };
    save.await.map_err(|cause| {
        anyhow!(
            "{} wasn't saved in {}: {cause:#}. The conversation still has it.",
            file.name,
            folder.display()
        )
    })
}

//! Fetches a model's files from a Hugging Face hub.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use knowhow_model::http_client;
use parking_lot::Mutex;
use tempfile::NamedTempFile;

use crate::model::{Config, FILES};

const MEGABYTE: u64 = 1_000_000;
/// Whoever runs the server should hear of a download, so it is logged in steps of this size.
const LOGGED_BYTES: u64 = 20 * MEGABYTE;
const LARGEST_FILE: u64 = 2_000 * MEGABYTE;

pub(crate) struct Hub {
    name: String,
    endpoint: String,
    /// The bytes so far and in all, of the file that is being fetched.
    fetching: Mutex<Option<(u64, Option<u64>)>>,
}

impl Hub {
    pub(crate) fn new(name: &str, endpoint: &str) -> anyhow::Result<Self> {
        let is_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        ensure!(
            name.split_once('/').is_some_and(|(owner, model)| is_part(owner) && is_part(model)),
            "{name:?} is neither a folder nor a name like {}.",
            crate::DEFAULT_MODEL,
        );
        Ok(Self {
            name: name.into(),
            endpoint: endpoint.trim_end_matches('/').into(),
            fetching: Mutex::default(),
        })
    }

    pub(crate) fn progress(&self) -> Option<String> {
        let (done, all) = (*self.fetching.lock())?;
        let of_all = all.map(|all| format!(" of {}", all.div_ceil(MEGABYTE))).unwrap_or_default();
        Some(format!("Fetching {}: {}{of_all} MB.", self.name, done / MEGABYTE))
    }

    /// Fetches the files that `folder` lacks.
    pub(crate) async fn fetch(&self, folder: &Path) -> anyhow::Result<()> {
        for file in FILES.into_iter().filter(|file| !folder.join(file).exists()) {
            // A model of another kind is refused before its weights are fetched.
            if file != FILES[0] {
                Config::read(folder)?;
            }
            let fetched = self.fetch_file(folder, file).await;
            self.report(None);
            fetched.with_context(|| format!("{file} of {} can't be fetched", self.name))?;
        }
        Ok(())
    }

    async fn fetch_file(&self, folder: &Path, file: &str) -> anyhow::Result<()> {
        let url = format!("{}/{}/resolve/main/{file}", self.endpoint, self.name).parse()?;
        let http = http_client(&url).read_timeout(Duration::from_mins(5)).build()?;
        let sent = http.get(url).send().await;
        let mut response =
            sent.and_then(reqwest::Response::error_for_status).map_err(reqwest::Error::without_url)?;
        let (mut done, all) = (0, response.content_length());
        // It appears whole or not at all, also when two processes fetch it.
        let temporary = std::fs::create_dir_all(folder).and_then(|()| NamedTempFile::new_in(folder));
        let mut temporary = temporary.with_context(|| format!("{} can't be written", folder.display()))?;
        while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
            done += chunk.len() as u64;
            ensure!(done.max(all.unwrap_or(0)) <= LARGEST_FILE, "it is over the limit of 2 GB");
            temporary.write_all(&chunk)?;
            self.report(Some((done, all)));
            if (done - chunk.len() as u64) / LOGGED_BYTES < done / LOGGED_BYTES {
                tracing::warn!("{}", self.progress().unwrap_or_default());
            }
        }
        let path = folder.join(file);
        tokio::task::spawn_blocking(move || {
            temporary.as_file().sync_all()?;
            temporary.persist(path)?;
            Ok(())
        })
        .await?
    }

    fn report(&self, fetching: Option<(u64, Option<u64>)>) {
        *self.fetching.lock() = fetching;
    }
}

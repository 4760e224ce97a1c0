//! Downloads within a limit.

use anyhow::{Context, ensure};
use indicatif::{HumanBytes, ProgressBar};
use knowhow::model::is_loopback;
use reqwest::Url;

use crate::client::http_client;

/// Fetches a URL, and all that it leads to, over https unless it began on this machine.
pub(super) struct Downloader(reqwest::Client);

impl Downloader {
    pub(super) fn starting_at(url: &Url) -> anyhow::Result<Self> {
        Ok(Self(http_client(url).https_only(!is_loopback(url)).build()?))
    }

    /// `progress` is for the URL that the user gave, which is the one that may be a page by mistake.
    pub(super) async fn get(
        &self,
        url: &Url,
        limit: usize,
        progress: Option<&ProgressBar>,
    ) -> anyhow::Result<Vec<u8>> {
        let sent = self.0.get(url.clone()).send().await.and_then(reqwest::Response::error_for_status);
        let mut response = sent.map_err(reqwest::Error::without_url).context("The download failed")?;
        let is_page = response
            .headers()
            .get("content-type")
            .is_some_and(|media| media.as_bytes().starts_with(b"text/html"));
        ensure!(
            !is_page || progress.is_none(),
            "The URL gives a web page. Use the address of the raw file, an archive or the repository."
        );
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
            bytes.extend_from_slice(&chunk);
            ensure!(bytes.len() <= limit, "The download is over the limit of {} MiB.", limit >> 20);
            progress.inspect(|progress| progress.set_message(HumanBytes(bytes.len() as u64).to_string()));
        }
        Ok(bytes)
    }
}

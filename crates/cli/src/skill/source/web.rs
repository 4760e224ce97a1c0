//! An import from a URL: a well-known index, or else one file.

use std::path::Path;

use indicatif::ProgressBar;
use knowhow::format::limits;
use reqwest::Url;

use super::download::Downloader;
use super::fetched::{Fetched, name_from};
use super::index;

pub(super) async fn fetch(url: &Url, progress: &ProgressBar) -> anyhow::Result<Fetched> {
    let web = Downloader::starting_at(url)?;
    if let Some(skills) = index::fetch(&web, url, progress).await? {
        return Ok(skills);
    }
    let bytes = web.get(url, limits::ARCHIVE_BYTES, Some(progress)).await?;
    Ok(Fetched { bytes, name: name_from(Path::new(url.path())), left_out: Vec::new() })
}

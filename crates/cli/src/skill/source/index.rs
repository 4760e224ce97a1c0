//! Reads a well-known index of skills, in either of its shapes, into one archive.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, bail, ensure};
use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;
use knowhow::format::{self, Candidate, File, FilePath, Packer, Problem, SKILL_MD, is_skill_md, limits};
use knowhow::{PackageFile, SkillName};
use knowhow_server::INDEX_SCHEMA;
use reqwest::Url;
use serde::Deserialize;
use serde_json::Value;

use super::download::Downloader;
use super::fetched::Fetched;

const PLACES: [&str; 2] = [".well-known/agent-skills/index.json", ".well-known/skills/index.json"];
const AT_ONCE: usize = 4;

#[derive(Deserialize)]
struct Index {
    #[serde(rename = "$schema")]
    schema: Option<String>,
    /// Each is read alone, so that a bad one spoils no other.
    skills: Vec<Value>,
}

#[derive(Deserialize)]
struct Artifact {
    #[serde(rename = "type")]
    kind: Kind,
    url: String,
    digest: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    SkillMd,
    Archive,
}

#[derive(Deserialize)]
struct Listed {
    files: Vec<String>,
}

/// The skills of the index at or under `url`, or `None` if there is no index.
pub(super) async fn fetch(
    web: &Downloader,
    url: &Url,
    progress: &ProgressBar,
) -> anyhow::Result<Option<Fetched>> {
    for place in places(url) {
        let index = web
            .get(&place, limits::ARCHIVE_BYTES, None)
            .await
            .ok()
            .and_then(|bytes| serde_json::from_str::<Index>(&format::decode(&bytes).ok()?).ok());
        if let Some(index) = index {
            return read(web, &place, index, progress).await.map(Some);
        }
    }
    Ok(None)
}

/// Never the host's own index in place of a path's, which would import far more than was meant.
fn places(url: &Url) -> Vec<Url> {
    let path = url.path().trim_end_matches('/');
    let is_file =
        |end: &str| ["md", "zip", "skill", "gz", "tgz", "tar"].contains(&&*end.to_ascii_lowercase());
    let paths = if path.ends_with("/index.json") {
        vec![path.to_owned()]
    } else if path.ends_with("/.well-known/skills") || path.ends_with("/.well-known/agent-skills") {
        vec![format!("{path}/index.json")]
    } else if path.rsplit_once('.').is_some_and(|(_, end)| is_file(end)) {
        Vec::new()
    } else {
        PLACES.map(|place| format!("{path}/{place}")).into()
    };
    let at = |path: String| {
        let mut url = url.clone();
        url.set_path(&path);
        url
    };
    paths.into_iter().map(at).collect()
}

async fn read(web: &Downloader, base: &Url, index: Index, progress: &ProgressBar) -> anyhow::Result<Fetched> {
    let Index { schema, skills } = index;
    if let Some(schema) = schema.as_ref().filter(|schema| *schema != INDEX_SCHEMA) {
        bail!("The index has the schema {schema:.200}, and only {INDEX_SCHEMA} is known.");
    }
    ensure!(!skills.is_empty(), "The index lists no skills.");
    ensure!(skills.len() <= limits::SKILLS, "The index lists more than the limit of 100,000 skills.");
    let (mut packer, mut left_out, mut names) = (Packer::quick(), Vec::new(), HashSet::new());
    let download = async |entry: &Value| {
        let name = entry["name"].as_str().and_then(|name| name.parse::<SkillName>().ok());
        let name = name.context("Its name can't be a skill's.")?;
        if schema.is_some() {
            artifact(web, base, entry).await
        } else {
            listed(web, base, &name, entry).await
        }
    };
    let mut downloads = stream::iter(&skills).map(download).buffered(AT_ONCE);
    for (at, entry) in skills.iter().enumerate() {
        progress.set_message(format!("{at} of {}", skills.len()));
        let name = entry["name"].as_str().unwrap_or_default();
        let files = downloads.next().await.context("The downloads ended early.")?.and_then(|files| {
            ensure!(files.iter().any(|(path, _)| is_skill_md(path)), "It has no SKILL.md at its top.");
            ensure!(names.insert(name), "The index lists its name twice.");
            Ok(files)
        });
        match files {
            Ok(files) => files.iter().try_for_each(|(path, file)| {
                packer.file(&format!("index/{name}/{path}"), &file.bytes, file.executable)
            })?,
            Err(error) => left_out.push(Candidate {
                path: format!("entry {}", at + 1),
                name: format!("{name:.128}"),
                skill: None,
                problems: vec![Problem::error("index-entry", format!("{error:#}"))],
            }),
        }
    }
    Ok(Fetched { bytes: packer.finish()?, name: None, left_out })
}

async fn artifact(web: &Downloader, base: &Url, entry: &Value) -> anyhow::Result<Vec<(String, File)>> {
    let Artifact { kind, url, digest } = Artifact::deserialize(entry).context("Its entry is ill-formed")?;
    let bytes = web.get(&base.join(&url)?, 2 * limits::SKILL_BYTES, None).await?;
    ensure!(
        PackageFile::digest_of(&bytes) == digest,
        "What was downloaded doesn't have the digest in the index."
    );
    Ok(match kind {
        Kind::SkillMd => vec![(SKILL_MD.into(), File { bytes: bytes.into(), executable: false })],
        Kind::Archive => format::read_archive(&bytes)?,
    })
}

async fn listed(
    web: &Downloader,
    base: &Url,
    name: &str,
    entry: &Value,
) -> anyhow::Result<Vec<(String, File)>> {
    let Listed { files: paths } = Listed::deserialize(entry).context("Its entry is ill-formed")?;
    ensure!(paths.len() <= limits::SKILL_FILES + 1, format::Rule::TooManyFiles);
    let (mut files, mut bytes_left) = (BTreeMap::new(), limits::SKILL_BYTES + limits::SKILL_MD_BYTES);
    for path in paths {
        let path = match path.parse::<FilePath>() {
            Err(format::Rule::PathIsSkillMd) => path.trim_start_matches("./").to_owned(),
            // The import would ignore it too.
            Err(format::Rule::PathIgnored(_)) => continue,
            path => path?.to_string(),
        };
        let mut url = base.clone();
        url.path_segments_mut().expect("an http URL has a path").pop().push(name).extend(path.split('/'));
        let bytes = web.get(&url, limits::FILE_BYTES, None).await.with_context(|| path.clone())?;
        bytes_left = bytes_left.checked_sub(bytes.len()).ok_or(format::Rule::SkillTooLarge)?;
        files.insert(path, File { bytes: bytes.into(), executable: false });
    }
    Ok(files.into_iter().collect())
}

//! Where an import comes from. Only this program opens paths and URLs; the server gets bytes.

mod download;
mod fetched;
mod git;
mod index;
mod secrets;
mod web;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use indicatif::ProgressBar;
use knowhow::format::{self, limits};
use knowhow::model::is_loopback;
use reqwest::Url;

use self::fetched::{Fetched, is_skill_md, name_from, pack};
use self::secrets::{share_secret, without_secrets};
use crate::input::read_file;
use crate::terminal;

const FORGES: [&str; 4] = ["github.com", "gitlab.com", "codeberg.org", "bitbucket.org"];

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Source {
    Stdin,
    Path(PathBuf),
    Url(Url),
    Git { url: String, reference: String, path: String },
}

impl Source {
    pub(super) fn parse(text: &str, reference: Option<&str>, path: Option<&str>) -> anyhow::Result<Self> {
        let git = |url: &str, own_reference: &str, own_path: &str| Self::Git {
            url: url.to_owned(),
            reference: reference.unwrap_or(own_reference).to_owned(),
            path: path.unwrap_or(own_path).trim_end_matches("SKILL.md").trim_matches('/').to_owned(),
        };
        if text == "-" {
            return Ok(Self::Stdin);
        }
        if let Ok(local) = Path::new(text).canonicalize() {
            let is_git =
                reference.is_some() || local.join("HEAD").is_file() && local.join("objects").is_dir();
            return Ok(if is_git {
                git(&local.to_string_lossy(), "", "")
            } else {
                Self::Path(path.map_or(local.clone(), |path| local.join(path)))
            });
        }
        let (place, fragment) = text.split_once('#').unwrap_or((text, ""));
        let (own_reference, own_path) = fragment.split_once(':').unwrap_or((fragment, ""));
        let web = Url::parse(place).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let Some(url) = web else {
            if let Some(url) = place.strip_prefix("git+").or(Some(place).filter(|place| place.contains(':')))
            {
                return Ok(git(url, own_reference, own_path));
            }
            let (place, own_reference) = place.split_once('@').unwrap_or((place, own_reference));
            let is_name =
                |part: &str| part.starts_with(char::is_alphanumeric) && !part.contains(char::is_whitespace);
            // A folder that exists makes it a mistyped path, which mustn't fetch a stranger's repository.
            return match place.splitn(3, '/').collect::<Vec<_>>()[..] {
                [owner, repo, ref rest @ ..]
                    if is_name(owner) && is_name(repo) && !Path::new(owner).exists() =>
                {
                    Ok(git(
                        &format!("https://github.com/{owner}/{repo}"),
                        own_reference,
                        rest.first().unwrap_or(&own_path),
                    ))
                }
                _ => bail!("{text} doesn't exist, and isn't a URL or owner/repo."),
            };
        };
        ensure!(
            url.scheme() == "https" || is_loopback(&url),
            "Anyone on the way could change what http gives. Use https."
        );
        let parts: Vec<_> = url.path().split('/').filter(|part| !part.is_empty()).collect();
        let is_forge = url.host_str().is_some_and(|host| FORGES.contains(&host));
        Ok(match parts[..] {
            [owner, repo, "tree" | "blob", reference, ref inside @ ..] if is_forge => {
                git(url.join(&format!("/{owner}/{repo}"))?.as_str(), reference, &inside.join("/"))
            }
            [_, _] if is_forge => git(place.trim_end_matches('/'), own_reference, own_path),
            _ if place.rsplit('.').next() == Some("git") || reference.or(path).is_some() => {
                git(place, own_reference, own_path)
            }
            _ => Self::Url(url),
        })
    }

    /// Whether it can be read again from the form that is remembered.
    pub(super) fn is_lasting(&self) -> bool {
        match self {
            Self::Stdin => false,
            Self::Url(url) => share_secret(url).is_none(),
            Self::Path(_) | Self::Git { .. } => true,
        }
    }

    /// Whether it is read from this machine's disk.
    pub(super) fn is_local(&self) -> bool {
        match self {
            Self::Stdin | Self::Path(_) => true,
            Self::Url(url) => is_loopback(url),
            Self::Git { url, .. } => {
                url.starts_with("file:") || !url.contains(':') || Path::new(url).exists()
            }
        }
    }

    pub(super) async fn fetch(&self, progress: &ProgressBar) -> anyhow::Result<Fetched> {
        let plain = |bytes, name| Fetched { bytes, name, left_out: Vec::new() };
        match self {
            Self::Stdin => Ok(plain(read_file(Path::new("-"), limits::ARCHIVE_BYTES)?, None)),
            Self::Path(path) if path.is_dir() => pack(path, path.join(".git").exists()),
            Self::Path(path) => {
                let (bytes, name) = (read_file(path, limits::ARCHIVE_BYTES)?, name_from(path));
                let Some(folder) = path.parent().filter(|_| is_skill_md(path)) else {
                    return Ok(plain(bytes, name));
                };
                // Any other folder may be Downloads, whose files mustn't be uploaded.
                if format::parse(&bytes).document.is_some_and(|document| document.name == name) {
                    return pack(folder, false);
                }
                if std::fs::read_dir(folder)?.count() > 1 {
                    progress.suspend(|| {
                        terminal::warning(
                            "The files beside SKILL.md are left out. Name its folder to import them too.",
                        );
                    });
                }
                Ok(plain(bytes, name))
            }
            Self::Url(url) => web::fetch(url, progress).await,
            Self::Git { url, reference, path } => git::fetch(url, reference, path),
        }
    }
}

/// The form that is remembered, and that `parse` reads again. It holds no password or token.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stdin => f.write_str("-"),
            Self::Path(path) => path.display().fmt(f),
            Self::Url(url) => f.write_str(&without_secrets(url.as_str())),
            Self::Git { url, reference, path } => {
                let whole = format!("git+{}#{reference}:{path}", without_secrets(url));
                f.write_str(whole.trim_end_matches(['#', ':']))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_write_a_source_has_one_remembered_form() {
        for (text, reference, path, remembered) in [
            ("acme/skills", None, None, "git+https://github.com/acme/skills"),
            ("acme/skills/a/b@v1", None, None, "git+https://github.com/acme/skills#v1:a/b"),
            ("acme/skills#v1", None, Some("a/"), "git+https://github.com/acme/skills#v1:a"),
            ("https://github.com/acme/skills/", None, Some("a"), "git+https://github.com/acme/skills#:a"),
            (
                "https://github.com/acme/skills/blob/main/a/SKILL.md",
                None,
                None,
                "git+https://github.com/acme/skills#main:a",
            ),
            ("https://me:secret@example.com/x.git", Some("v1"), None, "git+https://example.com/x.git#v1"),
            ("git@example.com:acme/x.git", None, None, "git+git@example.com:acme/x.git"),
            (
                "https://secret@example.com/x.zip?token=secret&dl=1",
                None,
                None,
                "https://example.com/x.zip?dl=1",
            ),
        ] {
            assert_eq!(Source::parse(text, reference, path).unwrap().to_string(), remembered);
            assert_eq!(Source::parse(remembered, None, None).unwrap().to_string(), remembered);
        }
        for text in ["http://example.com/x.zip", "./absent", "absent", "src/absent"] {
            assert!(Source::parse(text, None, None).is_err(), "{text}");
        }
    }
}

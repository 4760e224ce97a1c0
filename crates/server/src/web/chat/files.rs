//! Images and files in a conversation. They are linked, so that a page stays small however many it has.

use futures_util::TryStreamExt;
use knowhow::model::{File, Image, ImageSource, Part};
use knowhow::sandbox::DATA;
use knowhow::{Code, Error, FileStream, Uuid};
use maud::{Markup, html};
use percent_encoding::percent_decode_str;

use crate::api::extract::{Path, Query};
use crate::web::visit::{Visit, escaped};
use crate::web::{Answer, icons, parts};

const PREVIEW_BYTES: usize = 32_000;
const PREVIEW_ROWS: usize = 50;
const PREVIEW_COLUMNS: usize = 30;
const TEXT_TYPES: [&str; 5] = ["json", "xml", "yaml", "toml", "x-sh"];

fn url(conversation: Uuid, digest: &str, name: &str) -> String {
    format!("api/conversations/{conversation}/attachments/{digest}?name={}", escaped(name))
}

/// The address for a reply's link to a file in the workspace.
pub(super) fn workspace_url(conversation: Uuid, target: &str) -> Option<String> {
    let path = target
        .trim_start_matches("sandbox:")
        .trim_start_matches("file://")
        .strip_prefix(DATA)?
        .strip_prefix('/')?;
    let path = percent_decode_str(path).decode_utf8_lossy();
    // A browser would follow such a part out of this route.
    let parts =
        path.split('/').map(|part| (!matches!(part, "" | "." | "..")).then(|| escaped(part).to_string()));
    Some(format!("api/conversations/{conversation}/files/{}", parts.collect::<Option<Vec<_>>>()?.join("/")))
}

/// What came with a message, or with a tool's result.
pub(super) fn attached(conversation: Uuid, parts: &[Part]) -> Markup {
    html! {
        @for part in parts {
            @match (part.image().map(|image| &image.source), part.as_file()) {
                (Some(ImageSource::Link { url }), _) => {
                    a.attachment href=(url) target="_blank" rel="noopener noreferrer" { "Attached image" }
                }
                (Some(ImageSource::Bytes { original, scaled }), Some(File { name, .. })) => {
                    a.attachment href=(url(conversation, &original.digest, &name)) target="_blank"
                        data-name=(name) data-digest=(original.digest) {
                        img src=(url(conversation, &scaled.as_ref().unwrap_or(original).digest, &name))
                            alt="Attached image" loading="lazy";
                    }
                }
                (None, Some(File { name, blob })) => {
                    a.file-chip href=(url(conversation, &blob.digest, &name)) download
                        data-name=(name) data-digest=(blob.digest) {
                        (icons::FILE) span.clip { (name) } span.hint { (parts::size(blob.size)) }
                    }
                }
                _ => {}
            }
        }
    }
}

/// The files that go with a reply.
pub(super) fn cards(conversation: Uuid, files: &[File]) -> Markup {
    html! {
        @for File { name, blob } in files {
            @let href = url(conversation, &blob.digest, name);
            @let is_image = Image::MEDIA_TYPES.contains(&&*blob.media_type);
            .file-card {
                .row {
                    (if is_image { icons::IMAGE } else { icons::FILE })
                    span.grow { span.clip title=(name) { (name) } span.hint { (parts::size(blob.size)) } }
                    a.button href=(href) download aria-label={ "Download " (name) } { (icons::DOWNLOAD) "Download" }
                }
                @if is_image {
                    a href=(href) target="_blank" { img src=(href) alt=(name) loading="lazy"; }
                } @else if is_text(&blob.media_type) && blob.size > 0 {
                    details data-loads={ "chat/" (conversation) "/previews/" (blob.digest) "?media_type=" (escaped(&blob.media_type)) } {
                        summary { "Preview" }
                    }
                }
            }
        }
    }
}

fn is_text(media_type: &str) -> bool {
    let last = media_type.rsplit(['/', '+']).next().unwrap_or_default();
    media_type.starts_with("text/") || TEXT_TYPES.contains(&last)
}

#[derive(serde::Deserialize)]
pub(super) struct Shown {
    media_type: String,
}

/// The start of a text file, as a table if it is one.
pub(super) async fn preview(
    visit: Visit,
    Path((id, digest)): Path<(Uuid, String)>,
    Query(Shown { media_type }): Query<Shown>,
) -> Answer {
    let FileStream { file, mut chunks } = visit.me.download(id, &digest).await?;
    let start =
        chunks.try_next().await.map_err(|cause| Error::new(Code::InternalError, cause.to_string()))?;
    let start = start.unwrap_or_default();
    let text = String::from_utf8_lossy(&start[..start.len().min(PREVIEW_BYTES)]);
    let mut is_cut = file.blob.size > PREVIEW_BYTES;
    let content = if matches!(&*media_type, "text/csv" | "text/tab-separated-values") {
        let mut rows = rows(&text);
        // The last row of a part may not be whole.
        rows.truncate(rows.len().saturating_sub(usize::from(is_cut)).max(1));
        is_cut |= rows.len() > PREVIEW_ROWS || rows.iter().any(|row| row.len() > PREVIEW_COLUMNS);
        html! {
            .prose { table tabindex="0" {
                @for (at, row) in rows.iter().take(PREVIEW_ROWS).enumerate() {
                    tr { @for cell in row.iter().take(PREVIEW_COLUMNS) { @if at == 0 { th { (cell) } } @else { td { (cell) } } } }
                }
            } }
        }
    } else {
        parts::excerpt(&text, usize::MAX)
    };
    Ok(html! { (content) @if is_cut { p.hint { "This is the start. The download has it all." } } })
}

fn rows(text: &str) -> Vec<csv::StringRecord> {
    let head = text.lines().next().unwrap_or_default();
    let delimiter =
        [b'\t', b';', b','].into_iter().max_by_key(|mark| head.matches(char::from(*mark)).count());
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).flexible(true).delimiter(delimiter.unwrap_or(b','));
    reader.from_reader(text.as_bytes()).into_records().map_while(Result::ok).collect()
}

//! A skill's files. Whatever a file is, it is shown as text or not at all.

use knowhow::format::{FilePath, decode};
use maud::{Markup, html};
use serde::Deserialize;

use super::{From, Shown};
use crate::api::extract::{Path, Query};
use crate::web::visit::{Visit, escaped, escaped_path};
use crate::web::{Answer, icons, markdown, parts};

const SHOWN_BYTES: usize = 1 << 20;

/// Markdown whose links may lead to the skill's files. `folder` is empty, or ends with a slash.
pub(super) fn markdown(shown: &Shown, folder: &str, text: &str) -> Markup {
    markdown::render_with_links(text, |target| {
        let target = percent_encoding::percent_decode_str(target.split('#').next()?).decode_utf8().ok()?;
        let path: FilePath = format!("{folder}{target}").parse().ok()?;
        shown.skill.files.binary_search_by(|file| file.path.cmp(&path)).is_ok().then(|| url(shown, &path))
    })
}

fn url(shown: &Shown, path: &str) -> String {
    shown.url(&format!("/files/{}", escaped_path(path)))
}

/// Holds what the script needs to change the set of files.
fn editable(shown: &Shown, content: &Markup) -> Markup {
    let summary = &shown.skill.summary;
    html! {
        @if shown.is_editable() {
            section #files data-skill=(summary.id) data-revision=[summary.revision] { (content) (parts::refusal_slot()) }
        } @else {
            section { (content) }
        }
    }
}

pub(super) fn list(shown: &Shown) -> Markup {
    let files = &shown.skill.files;
    if files.is_empty() && !shown.is_editable() {
        return html! {};
    }
    editable(
        shown,
        &html! {
            .heading-row {
                h2 { "Files" }
                @if shown.is_editable() {
                    .row {
                        button.quiet type="button" data-new-file data-ask="The new file's path" data-field="path"
                            data-value="references/notes.md" data-yes="Create" { (icons::PLUS) "New file" }
                        button.quiet type="button" data-click="upload" { (icons::UPLOAD) "Upload" }
                        input #upload type="file" multiple hidden;
                    }
                }
            }
            @if files.is_empty() {
                p.hint { "Put long references and templates in files, and name them in the instructions. The agent reads one only when it needs it." }
            } @else {
                ul.list {
                    @for file in files {
                        li.item {
                            (icons::FILE)
                            .grow { a.name href=[(!shown.skill.summary.deleted).then(|| url(shown, &file.path))] { (file.path) } }
                            span.hint { (parts::size(file.size)) }
                        }
                    }
                }
            }
        },
    )
}

#[derive(Deserialize)]
pub(super) struct Mode {
    #[serde(default)]
    edit: bool,
}

pub(super) async fn page(
    visit: Visit,
    Path((id, path)): Path<(String, String)>,
    Query(from): Query<From>,
    Query(mode): Query<Mode>,
) -> Answer {
    let shown = Shown::open(&visit, &id, from).await?;
    let bytes = visit.me.skill_file(&id, &path, None).await?;
    let text = decode(&bytes).ok();
    let can_edit = shown.is_editable() && text.is_some() && bytes.len() <= SHOWN_BYTES;
    let is_editing = can_edit && (mode.edit || bytes.is_empty());
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let is_markdown =
        std::path::Path::new(name).extension().is_some_and(|end| end.eq_ignore_ascii_case("md"));
    let content = html! {
        .heading-row {
            .row { h2 { (path) } span.hint { (parts::size(bytes.len())) } }
            .row {
                @if can_edit && !is_editing { a.button.quiet href={ (url(&shown, &path)) "?edit=true" } { (icons::PEN) "Edit the file" } }
                a.button.quiet href={ "api/skills/" (escaped(&id)) "/files/" (escaped_path(&path)) } download=(name) { (icons::DOWNLOAD) "Download" }
                @if shown.is_editable() {
                    button.quiet.danger type="button" data-remove-file=(path) data-ask="Remove this file? The history keeps it."
                        data-yes="Remove" { (icons::TRASH) "Remove" }
                }
            }
        }
        @match &text {
            Some(text) if is_editing => form.stack {
                (super::editor::notices())
                textarea.mono aria-label="The file's text" spellcheck="false" data-path=(path)
                    data-line-end=(if text.contains("\r\n") { "crlf" } else { "lf" }) { (parts::typed(text)) }
                (parts::refusal_slot())
                .row { button.primary { "Save" } a.button href=(shown.url("")) { "Cancel" } }
            },
            Some(text) if is_markdown && bytes.len() <= SHOWN_BYTES => .panel.prose { (markdown(&shown, folder, text)) },
            Some(text) => .whole { (parts::excerpt(text, SHOWN_BYTES)) },
            None => (parts::empty(icons::FILE, "This file isn't text", &html! { "Download it to open it. Agents are told only its size." })),
        }
    };
    shown.tab(&visit, "Instructions", &editable(&shown, &content)).await
}

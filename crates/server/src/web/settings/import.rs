//! The dialog that imports skills, and its preview.

use knowhow::format::Severity;
use knowhow::{ImportItem, ImportOptions, ImportOutcome, Space};
use maud::{Markup, html};

use crate::api::extract::{Path, Query, Upload};
use crate::web::visit::{Visit, escaped, space_api, space_url};
use crate::web::{Answer, icons, parts};

const ROWS: usize = 200;
const DIFF_LINES: usize = 300;

pub(super) fn dialog(space: &Space) -> Markup {
    html! {
        dialog #importer.modal.wide aria-labelledby="import-title" {
            form data-preview=(space_url(&space.name, "/settings/skills/preview")) data-store=(space_api("POST", space, "/import")) {
                .heading-row {
                    h2 #import-title { "Import skills" }
                    button.quiet.square type="button" data-close aria-label="Close" { (icons::CLOSE) }
                }
                .drop {
                    (icons::UPLOAD)
                    p { "Drop a SKILL.md, a zip or a tar.gz here" }
                    button type="button" data-click="import-file" autofocus { "Choose a file" }
                    input #import-file type="file" hidden;
                }
                textarea.mono rows="3" aria-label="The text of a SKILL.md" placeholder="Or paste the text of a SKILL.md" spellcheck="false" {}
                label.row {
                    "If a name is taken:"
                    select {
                        option value="skip" { "Skip it" }
                        option value="replace" { "Replace that skill" }
                        option value="rename" { "Keep both" }
                    }
                }
                (parts::refusal_slot())
                #import-preview.stack aria-live="polite" {}
            }
        }
    }
}

pub(super) async fn preview(
    visit: Visit,
    Path(space): Path<String>,
    Query(options): Query<ImportOptions>,
    upload: Upload,
) -> Answer {
    let importer = visit.me.importer(&space).await?;
    let options = ImportOptions { preview: true, ..options };
    let mut report = upload.import(importer, &options).await?;
    let is_written =
        |item: &&ImportItem| matches!(item.outcome, ImportOutcome::Added | ImportOutcome::Changed);
    let written: Vec<_> = report.items.iter().filter(is_written).map(|item| item.name.clone()).collect();
    let then = match written.as_slice() {
        [name] => format!("/skill/{}", escaped(name)),
        _ => "/settings/skills".to_owned(),
    };
    // What needs a look comes first, as a long list is cut.
    report.items.sort_by_key(|item| {
        std::cmp::Reverse((
            item.outcome != ImportOutcome::Added && item.outcome != ImportOutcome::Unchanged,
            item.problems.iter().any(|p| p.severity > Severity::Note),
        ))
    });
    Ok(html! {
        ul.list tabindex="0" aria-label="What was found" {
            @for item in report.items.iter().take(ROWS) { (row(item)) }
            @if report.items.len() > ROWS { li.item.hint { "And " (parts::grouped(report.items.len() - ROWS)) " more." } }
        }
        .row.end {
            p.hint.grow { "Agents will follow these instructions. Import only what you trust." }
            @if written.is_empty() {
                span.label { "Nothing to import" }
            } @else {
                button.primary type="button" data-plan=(report.plan) data-then=(space_url(&space, &then)) {
                    "Import " (parts::counted(written.len(), "skill"))
                }
            }
        }
    })
}

fn row(item: &ImportItem) -> Markup {
    let (class, outcome) = match item.outcome {
        ImportOutcome::Added => ("badge good", "New"),
        ImportOutcome::Changed => ("badge warn", "Replaces"),
        ImportOutcome::Unchanged => ("badge", "Unchanged"),
        ImportOutcome::Skipped => ("badge", "Skipped"),
        ImportOutcome::Refused => ("badge bad", "Refused"),
    };
    html! {
        li.item {
            .grow {
                .row { span.name { (item.name) } span class=(class) { (outcome) } @if ![&*item.name, "", "."].contains(&&*item.path) { span.hint.clip { "in " (item.path) "/" } } }
                @if let Some(reason) = &item.reason { p.hint { (reason) } }
                (parts::problems(&item.problems))
                @if let Some(diff) = &item.diff { details { summary { "What differs" } (parts::diff_within(diff, DIFF_LINES)) } }
            }
        }
    }
}

//! The Space tab: its name, its export and its archive.

use knowhow::Role;
use maud::html;

use crate::api::extract::Path;
use crate::web::visit::{Visit, may_change, space_api};
use crate::web::{Answer, icons, parts};

pub(super) async fn page(visit: Visit, Path(space): Path<String>) -> Answer {
    let space = super::open(&visit, &space).await?;
    let update = space_api("PATCH", &space, "");
    let content = html! {
        @if may_change(&space) {
            form.inline-form data-api=(update) data-then="space/{name}/settings/space" {
                label.field.grow { span { "Name" } input type="text" name="name" value=(space.name) required autocomplete="off"; }
                button { "Rename" }
                (parts::refusal_slot())
            }
        }
        section {
            h2 { "Export" }
            p.lead { "A zip with a folder for each of the space's own skills, which other agents can read too." }
            .row { a.button href={ "api/spaces/" (space.id) "/export" } download={ (space.name) ".zip" } { (icons::DOWNLOAD) "Download " (parts::counted(space.skill_count, "skill")) } }
        }
        @if space.role == Role::Manager {
            section {
                h2 { "Archive" }
                p.lead { "An archived space keeps its skills and chats, but takes no change and no message until it is restored." }
                .row {
                    @if space.archived {
                        button.primary type="button" data-api=(update) data-body=r#"{"archived":false}"# { "Restore this space" }
                    } @else {
                        button.danger type="button" data-api=(update) data-body=r#"{"archived":true}"#
                            data-ask="Archive this space?" data-yes="Archive" { "Archive this space" }
                    }
                }
            }
        }
    };
    super::tab(&visit, &space, "Space", &content).await
}

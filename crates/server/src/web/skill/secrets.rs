//! The Secrets tab of a skill.

use knowhow::Role;
use maud::html;

use super::{From, Shown};
use crate::api::extract::{Path, Query};
use crate::web::visit::{Visit, escaped, may_change, space_api};
use crate::web::{Answer, icons, parts};

pub(super) async fn page(visit: Visit, Path(id): Path<String>, Query(from): Query<From>) -> Answer {
    let shown = Shown::open(&visit, &id, from).await?;
    let (space, id) = (&shown.space, &shown.skill.summary.id);
    let secrets = visit.me.secrets(&space.name, id).await?.items;
    let route =
        |method, rest: &str| space_api(method, space, &format!("/skills/{}/secrets{rest}", escaped(id)));
    let content = html! {
        section {
            p.lead { "Commands get these as variables, in the chats of this space that use the skill. Guests never get them, and a value isn't shown again." }
            p.hint {
                "A value is masked in a command's output. A command can still encode it or write it to a file, so any "
                "member who can use this skill can get at it. Store only keys that you would trust them with."
            }
            @if may_change(space) {
                form.inline-form data-api=(route("POST", "")) {
                    label.field.grow { span { "Variable" } input type="text" name="name" placeholder="API_KEY" required autocomplete="off" spellcheck="false"; }
                    label.field.grow { span { "Value" } input type="password" name="value" required autocomplete="new-password"; }
                    button.primary { (icons::PLUS) "Store" }
                    (parts::refusal_slot())
                }
            }
        }
        @if secrets.is_empty() { p.hint { "This skill has no secrets." } } @else {
            ul.list {
                @for secret in &secrets {
                    li.item {
                        .grow { span.name { (secret.name) } span.hint { "Stored by " (secret.author) ", " (parts::time(secret.updated_at)) } }
                        @if space.role == Role::Manager {
                            button.quiet.square.danger type="button" data-api=(route("DELETE", &format!("/{}", escaped(&secret.name))))
                                aria-label={ "Remove " (secret.name) } data-ask={ "Remove " (secret.name) "?" } data-yes="Remove" { (icons::TRASH) }
                        }
                    }
                }
            }
        }
    };
    shown.tab(&visit, "Secrets", &content).await
}

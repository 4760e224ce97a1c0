//! The Sandbox tab: whether commands can run, and the domains that they may reach.

use knowhow::{Role, SandboxStatus};
use maud::html;

use crate::api::extract::Path;
use crate::web::visit::{Visit, escaped, may_change, space_api};
use crate::web::{Answer, icons, parts};

pub(super) async fn page(visit: Visit, Path(space): Path<String>) -> Answer {
    let space = super::open(&visit, &space).await?;
    let domains = visit.me.domains(&space.name).await?.items;
    let content = html! {
        section {
            @match visit.me.sandbox_status()? {
                SandboxStatus::Ready => p.lead { "The sandbox works. Agents can run commands and skills' scripts, in a workspace for each chat." },
                SandboxStatus::Off => p.lead { "The sandbox is switched off on this server, so agents can read scripts but can't run them." },
                SandboxStatus::Unavailable { reason, fix } => {
                    (parts::warning(&format!("Agents can't run commands or scripts. {reason}")))
                    p { @for (at, piece) in fix.split('`').enumerate() { @if at % 2 == 1 { code { (piece) } } @else { (piece) } } }
                    p.hint { "Then start the server again. On the server, " code { "knowhow doctor" } " repeats the check." }
                }
            }
        }
        section {
            h2 { "Allowed domains" }
            p.lead { "Commands can download from the package registries, and reach these domains. A script can send a chat's files to any of them." }
            @if may_change(&space) {
                form.inline-form data-api=(space_api("POST", &space, "/domains")) {
                    label.field.grow {
                        span { "Domain" }
                        input type="text" name="domain" placeholder="api.example.com or *.example.com" required autocomplete="off" spellcheck="false";
                    }
                    button.primary { (icons::PLUS) "Allow" }
                    (parts::refusal_slot())
                }
            }
            @if domains.is_empty() { p.hint { "No domain is allowed." } } @else {
                ul.list {
                    @for domain in domains.iter().map(|allowed| &allowed.domain) {
                        li.item {
                            .grow { span.name { (domain) } }
                            @if space.role == Role::Manager {
                                button.quiet.square.danger type="button" aria-label={ "Remove " (domain) }
                                    data-api=(space_api("DELETE", &space, &format!("/domains/{}", escaped(domain)))) { (icons::TRASH) }
                            }
                        }
                    }
                }
            }
        }
    };
    super::tab(&visit, &space, "Sandbox", &content).await
}

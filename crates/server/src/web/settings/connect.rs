//! The Connect tab: set-up for other agents, and share links.

use knowhow::{Role, Space};
use maud::{Markup, html};
use serde_json::json;

use crate::api::extract::Path;
use crate::web::visit::{Visit, may_change, space_api, space_url};
use crate::web::{Answer, icons, parts};

/// Only the browser knows the address that people reach the server by, so a script puts it in.
const SERVER: &str = "https://SERVER/";

pub(super) async fn page(visit: Visit, Path(space): Path<String>) -> Answer {
    let space = super::open(&visit, &space).await?;
    let content = html! {
        section {
            p.lead {
                "Give this space's skills to the agents that your team already uses. Each person needs "
                a href=(space_url(&space.name, "/settings/tokens")) { "a token" } ", in the variable " code { "KNOWHOW_TOKEN" } "."
            }
            ul.list data-server=(SERVER) {
                @for (at, (client, place, text)) in recipes(&space).iter().enumerate() {
                    li.recipe { details name="recipe" open[at == 0] { summary { (client) } (parts::copyable(place, text)) } }
                }
            }
        }
        @if space.role == Role::Manager { (share_links(&visit, &space).await?) }
    };
    super::tab(&visit, &space, "Connect", &content).await
}

/// Each client, where its set-up goes, and the set-up.
fn recipes(space: &Space) -> [(&'static str, &'static str, String); 6] {
    // An id outlives a rename, and needs no quoting in a shell.
    let id = space.id;
    let mcp = format!("{SERVER}spaces/{id}/mcp");
    let cursor = json!({"mcpServers": {"knowhow": {"url": mcp, "headers": {"Authorization": "Bearer ${env:KNOWHOW_TOKEN}"}}}});
    let opencode = json!({"mcp": {"knowhow": {"type": "remote", "url": mcp, "oauth": false, "headers": {"Authorization": "Bearer {env:KNOWHOW_TOKEN}"}}}});
    [
        (
            "Claude Code",
            "In a terminal",
            format!(
                "claude mcp add --transport http knowhow \\\n  {mcp} \\\n  --header \"Authorization: Bearer $KNOWHOW_TOKEN\""
            ),
        ),
        (
            "Codex",
            "In a terminal",
            format!("codex mcp add knowhow \\\n  --url {mcp} \\\n  --bearer-token-env-var KNOWHOW_TOKEN"),
        ),
        ("Cursor", "~/.cursor/mcp.json", format!("{cursor:#}")),
        (
            "opencode",
            "opencode.json. In version 2, the server goes under mcp.servers.",
            format!("{opencode:#}"),
        ),
        (
            "Open WebUI, or any OpenAI client",
            "The base URL. The API key is your token, and the models are the agents.",
            format!("{SERVER}spaces/{id}/v1"),
        ),
        (
            "A local folder",
            "In a terminal, and again for updates",
            format!("knowhow skill pull --to ~/.claude/skills \\\n  --server {SERVER} \\\n  --space {id}"),
        ),
    ]
}

async fn share_links(visit: &Visit, space: &Space) -> Answer<Markup> {
    let links = visit.me.share_links(&space.name, &parts::first(1000)).await?.items;
    Ok(html! {
        section {
            h2 { "Share links" }
            p.lead { "Whoever has a link can read this space's skills without a token, and install them with " code { "npx skills add" } "." }
            @if may_change(space) {
                form.inline-form data-api=(space_api("POST", space, "/share-links")) {
                    label.field.grow { span { "Who it is for" } input type="text" name="label" required autocomplete="off"; }
                    button { (icons::PLUS) "Make a link" }
                    (parts::refusal_slot())
                }
            }
            @if !links.is_empty() {
                ul.list {
                    @for link in &links {
                        li.item {
                            .grow {
                                .row { span.name { (link.label) } @if !link.works { span.badge.warn { "Its maker is no longer a manager" } } }
                                p.hint { "Made by " (link.user) ", " (parts::time(link.created_at)) }
                            }
                            button.quiet.danger type="button" data-api=(space_api("DELETE", space, &format!("/share-links/{}", link.id)))
                                aria-label={ "Revoke " (link.label) } data-ask="Revoke this link?" data-yes="Revoke" { "Revoke" }
                        }
                    }
                }
            }
        }
    })
}

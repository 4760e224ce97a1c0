//! Where a message is written, and the skill picker above it.

use knowhow::model::OfflineModel;
use knowhow::{AgentInfo, Caller, Conversation, SearchRequest, Space};
use maud::{Markup, html};
use serde::Deserialize;

use crate::api::extract::{Path, Query};
use crate::web::visit::{Visit, may_change, space_url};
use crate::web::{Answer, icons, parts};

const OPTIONS: usize = 30;

/// The agent that the composer starts with.
pub(super) fn usual_agent(me: &Caller, conversation: Option<&Conversation>) -> Option<AgentInfo> {
    let is_its_own =
        |agent: &AgentInfo| conversation.is_some_and(|conversation| conversation.agent == agent.name);
    me.agents().items.into_iter().min_by_key(|agent| (!is_its_own(agent), !agent.default))
}

pub(super) fn render(me: &Caller, space: &Space, conversation: Option<&Conversation>) -> Markup {
    let agents = me.agents().items;
    let usual = usual_agent(me, conversation);
    let name = usual.as_ref().map_or("", |agent| &agent.name);
    html! {
        @if space.archived {
            (parts::warning("This space is archived, so it takes no new messages. A manager can restore it in Settings."))
        } @else if usual.as_ref().is_some_and(|agent| agent.model == OfflineModel::NAME) {
            (no_model())
        }
        form #composer data-space=(space.id) data-conversation=[conversation.map(|c| c.id)] data-agent=(name)
            data-picker=(space_url(&space.name, "/picker")) {
            #picker.options role="listbox" aria-label="Skills" tabindex="0" hidden {}
            (parts::refusal_slot())
            #attachments data-most-bytes=(knowhow::FILE_BYTES) {}
            #chip.chip hidden {
                (icons::BOOK) span.clip {}
                button.quiet.square type="button" aria-label="Remove the skill" { (icons::CLOSE) }
            }
            textarea #message rows="1" aria-label="Message" aria-autocomplete="list" aria-controls="picker" autofocus
                placeholder={ "Message " (name) ", or type / for a skill" } {}
            .row {
                button.quiet.square type="button" data-click="attach-files" aria-label="Attach files" title="Attach files" { (icons::CLIP) }
                input #attach-files type="file" multiple hidden;
                button #pick-skill.quiet type="button" { (icons::BOOK) "Skill" }
                @if agents.len() > 1 {
                    select aria-label="Agent" { @for agent in &agents { option selected[agent.name == name] { (agent.name) } } }
                }
                button #send.primary.square aria-label="Send" title="Send (Enter)" { (icons::SEND) }
                button #stop.primary.square type="button" aria-label="Stop" title="Stop (Esc)" { (icons::STOP) }
            }
            template #attached-file {
                .file-chip aria-busy="true" {
                    (icons::FILE) span.clip {}
                    button.quiet.square type="button" aria-label="Remove the file" { (icons::CLOSE) }
                }
            }
            template #thumbnail {
                .thumbnail aria-busy="true" { img alt="Attached image"; button.square type="button" aria-label="Remove the image" { (icons::CLOSE) } }
            }
        }
    }
}

fn no_model() -> Markup {
    html! {
        details.problem.warning.no-model {
            summary { "No model is set, so replies only repeat you. " u { "How to set one" } }
            .stack {
                p { "Start the server again with a model. Your skills and chats are kept." }
                (parts::copyable("A vendor's model: anthropic/, openai/ or openrouter/", "ANTHROPIC_API_KEY=… knowhow serve --model anthropic/NAME"))
                (parts::copyable("A model on your own machine", "knowhow serve --model ollama/NAME"))
            }
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Typed {
    q: String,
    agent: String,
}

pub(super) async fn picker(
    visit: Visit,
    Path(space): Path<String>,
    Query(Typed { q, agent }): Query<Typed>,
) -> Answer {
    let request = SearchRequest {
        query: q,
        agent: Some(agent),
        nameable: true,
        limit: Some(OPTIONS),
        ..SearchRequest::default()
    };
    let found = visit.me.search_skills(&space, &request).await?.results;
    let space = visit.me.space(&space).await?;
    Ok(html! {
        @for skill in &found {
            div role="option" data-skill=(skill.name) {
                (icons::BOOK) span.clip { (skill.name) } span.hint.clip { (format!("{:.160}", skill.description)) }
            }
        }
        @if found.is_empty() { div role="option" aria-disabled="true" { span.hint { "No skill matches." } } }
        @if may_change(&space) && request.query.is_empty() {
            div role="option" data-href=(space_url(&space.name, "/new-skill")) { (icons::PLUS) "Write a skill" }
        }
    })
}

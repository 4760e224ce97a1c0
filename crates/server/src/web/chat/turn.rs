//! A turn's markup, the same whether it is stored or streaming.

use knowhow::model::{Image, ToolCall, Usage};
use knowhow::{
    Caller, Exchange, FIND_SKILLS, READ_SKILL, Role, SAVE_SKILL, Space, Step, ToolResult, TurnRecord,
    TurnStatus, Uuid,
};
use maud::{Markup, html};

use crate::web::visit::{escaped, skill_url, space_url};
use crate::web::{Answer, icons, markdown, parts};

/// Of a tool's arguments or result. The conversation's export has them whole.
const SHOWN_BYTES: usize = 4000;

/// The conversation that turns are shown in.
pub(super) struct Thread {
    pub(super) id: Uuid,
    space: String,
    /// A guest can open neither skills nor prompts.
    is_guest: bool,
    names_agents: bool,
}

/// What a user sent.
pub(super) struct Asked<'a> {
    pub(super) text: &'a str,
    pub(super) images: &'a [Image],
    pub(super) skill: Option<&'a str>,
    pub(super) agent: &'a str,
}

/// How a turn ended.
pub(super) enum End<'a> {
    Answered { text: &'a str, usage: Usage },
    Stopped(&'a str),
    Failed(&'a str),
}

impl Thread {
    pub(super) fn new(id: Uuid, space: &Space, me: &Caller) -> Self {
        let (is_guest, names_agents) = (space.role == Role::Guest, me.agents().items.len() > 1);
        Self { id, space: space.name.clone(), is_guest, names_agents }
    }

    pub(super) async fn open(me: &Caller, id: Uuid) -> Answer<Self> {
        Ok(Self::new(id, &me.space(&me.conversation(id).await?.space).await?, me))
    }

    pub(super) fn stored(
        &self,
        Exchange { message, images, steps, .. }: &Exchange,
        record: &TurnRecord,
    ) -> Markup {
        let asked = Asked { text: message, images, skill: record.skill.as_deref(), agent: &record.agent };
        let said =
            steps.iter().filter_map(|step| if let Step::Said(text) = step { Some(&**text) } else { None });
        let text = said.collect::<Vec<_>>().join("\n\n");
        let end = match record.status {
            // Its events are sent from the first, so what is stored of it so far would show twice.
            TurnStatus::Running => return self.turn(record.id, &asked, None),
            TurnStatus::Answered => End::Answered { text: &text, usage: record.usage },
            TurnStatus::Cancelled => End::Stopped("Stopped."),
            TurnStatus::Failed => End::Failed("This turn failed."),
            TurnStatus::Interrupted => End::Failed("The server stopped in the middle of this turn."),
        };
        let reply = html! {
            @for step in steps {
                @match step {
                    Step::Said(text) => { .prose { (markdown::render(text)) } }
                    Step::Called { call, result, source } => { (self.call(record.id, call, result.as_ref(), source.as_deref())) }
                }
            }
            (self.end(record.id, &end))
        };
        self.turn(record.id, &asked, Some(&reply))
    }

    /// With no reply, it waits for one.
    pub(super) fn turn(&self, id: Uuid, asked: &Asked, reply: Option<&Markup>) -> Markup {
        html! {
            article.turn id={ "turn-" (id) } {
                .asked {
                    @for image in asked.images {
                        @if image.url().starts_with("data:") {
                            img src=(image.url()) alt="Attached image";
                        } @else {
                            a href=(image.url()) target="_blank" rel="noopener noreferrer" { "Attached image" }
                        }
                    }
                    @if let Some(skill) = asked.skill {
                        a.chip href=[self.skill_link(skill, None)] { (icons::BOOK) span.clip { (skill) } }
                    }
                    .bubble dir="auto" { (asked.text) }
                }
                @if self.names_agents { p.step { (icons::SPARK) (asked.agent) } }
                .reply id={ "reply-" (id) } aria-live="polite" aria-busy=[reply.is_none().then_some("true")] {
                    @if let Some(reply) = reply { (reply) }
                }
            }
        }
    }

    pub(super) fn call(
        &self,
        turn: Uuid,
        call: &ToolCall,
        result: Option<&ToolResult>,
        source: Option<&str>,
    ) -> Markup {
        let arguments = call.shown_arguments();
        let text = |key: &str| format!("{:.130}", arguments[key].as_str().unwrap_or_default().trim());
        let (name, file, failed) = (text("name"), text("file"), result.is_some_and(|result| result.is_error));
        let is_read = call.name == READ_SKILL;
        if is_read && !failed {
            let verb = if result.is_some() { "Read" } else { "Reading" };
            let part = if file.is_empty() { String::new() } else { format!("{file} of ") };
            return html! {
                p.step id=(call_id(turn, call)) {
                    (icons::BOOK) a href=[self.skill_link(&name, source)] { (verb) " " (part) "the " (name) " skill" }
                }
            };
        }
        let (icon, words) = match (call.name.as_str(), result) {
            _ if is_read => (icons::ALERT, format!("Couldn't read the {name} skill")),
            (tool, Some(result)) if failed => (icons::ALERT, format!("{tool:.64}: {:.120}", result.text)),
            (FIND_SKILLS, _) => (icons::SEARCH, format!("Searched the skills for “{}”", text("query"))),
            (SAVE_SKILL, Some(_)) => {
                let link = self.skill_link(&name, None);
                return html! { p.step id=(call_id(turn, call)) { (icons::CHECK) a href=[link] { "Saved the " (name) " skill" } } };
            }
            (tool, Some(_)) => (icons::TOOL, format!("Used {tool:.64}")),
            (tool, None) => (icons::TOOL, format!("Called {tool:.64}")),
        };
        html! {
            details.step id=(call_id(turn, call)) {
                summary { (icon) (words) }
                (parts::excerpt(&format!("{arguments:#}"), SHOWN_BYTES))
                @if let Some(result) = result { (parts::excerpt(&result.text, SHOWN_BYTES)) }
            }
        }
    }

    pub(super) fn end(&self, turn: Uuid, end: &End) -> Markup {
        let words = match end {
            End::Answered { usage, .. } if usage.input + usage.output > 0 => cost(usage),
            _ => "Inspect the prompt".to_owned(),
        };
        html! {
            .turn-end {
                @match end {
                    End::Answered { text, .. } => {
                        button.quiet type="button" data-copy=(text) aria-label="Copy the reply" title="Copy" { (icons::COPY) }
                    }
                    End::Stopped(words) => { span.hint { (words) } }
                    End::Failed(reason) => { p.problem.error { (icons::ALERT) span { (reason) } } }
                }
                @if !matches!(end, End::Answered { .. }) { button.quiet type="button" data-again { (icons::SEND) "Send again" } }
                @if self.is_guest {
                    @if let End::Answered { usage, .. } = end { span.hint { (cost(usage)) } }
                } @else {
                    button.quiet type="button" title="Inspect the prompt" data-inspect={ "chat/" (self.id) "/turns/" (turn) "/prompt" } {
                        (icons::LAYERS) (words)
                    }
                }
            }
        }
    }

    /// An id outlives a rename, where there is one.
    fn skill_link(&self, name: &str, id: Option<&str>) -> Option<String> {
        let by_name = || space_url(&self.space, &format!("/skill/{}", escaped(name)));
        (!self.is_guest).then(|| id.map_or_else(by_name, |id| skill_url(id, &self.space, "")))
    }
}

pub(super) fn call_id(turn: Uuid, call: &ToolCall) -> String {
    format!("call-{turn}-{}", call.id)
}

fn cost(usage: &Usage) -> String {
    let [input, cached, output] = [usage.input, usage.cached, usage.output].map(parts::grouped);
    let price = usage.cost_usd.map(|usd| format!(" · ${usd:.4}")).unwrap_or_default();
    format!("{input} tokens in, {cached} cached · {output} out{price}")
}

//! A turn's markup, the same whether it is stored or streaming.

use knowhow::model::{Part, ToolCall, Usage};
use knowhow::{
    CallState, Caller, Caption, CommandRun, Exchange, FIND_SKILLS, READ_SKILL, Right, SkillId, Space, Step,
    ToolResult, TurnRecord, TurnStatus, Uuid,
};
use maud::{Markup, html};

use super::files;
use crate::web::visit::{escaped, skill_url, space_url};
use crate::web::{Answer, icons, markdown, parts};

/// Of a tool's arguments or result. The conversation's export has them whole.
const SHOWN_BYTES: usize = 4000;
const OUTPUT_BYTES: usize = 50_000;

/// The conversation that turns are shown in.
pub(super) struct Thread {
    pub(super) id: Uuid,
    space: String,
    links_skills: bool,
    pub(super) shows_work: bool,
    names_agents: bool,
}

/// What a user sent.
pub(super) struct Asked<'a> {
    pub(super) text: &'a str,
    pub(super) parts: &'a [Part],
    pub(super) skill: Option<&'a str>,
    pub(super) agent: &'a str,
}

/// How a turn ended.
pub(super) enum End<'a> {
    Answered {
        text: &'a str,
        usage: Usage,
    },
    /// Without a `failure`, it was stopped.
    Unfinished {
        failure: Option<&'a str>,
        has_text: bool,
    },
}

impl Thread {
    pub(super) fn new(id: Uuid, space: &Space, me: &Caller) -> Self {
        Self {
            id,
            space: space.name.clone(),
            links_skills: me.may(Right::ReadSkills),
            shows_work: me.may(Right::SeeAgentWork),
            names_agents: me.agents().items.len() > 1,
        }
    }

    pub(super) async fn open(me: &Caller, id: Uuid) -> Answer<Self> {
        Ok(Self::new(id, &me.space(&me.conversation(id).await?.space).await?, me))
    }

    pub(super) fn stored(
        &self,
        Exchange { message, parts, steps, files, .. }: &Exchange,
        record: &TurnRecord,
    ) -> Markup {
        let asked = Asked { text: message, parts, skill: record.skill.as_deref(), agent: &record.agent };
        let said =
            steps.iter().filter_map(|step| if let Step::Said(text) = step { Some(&**text) } else { None });
        let text = said.collect::<Vec<_>>().join("\n\n");
        let unfinished = |failure| End::Unfinished { failure, has_text: !text.is_empty() };
        let end = match record.status {
            // Its events are sent from the first, so what is stored of it so far would show twice.
            TurnStatus::Running => return self.turn(record.id, &asked, None),
            TurnStatus::Answered => End::Answered { text: &text, usage: record.usage },
            TurnStatus::Cancelled => unfinished(None),
            TurnStatus::Failed => unfinished(Some(record.error.as_deref().unwrap_or("This turn failed."))),
            TurnStatus::Interrupted => unfinished(Some("The server stopped in the middle of this turn.")),
        };
        let reply = html! {
            @for step in steps {
                @match step {
                    Step::Said(text) => { .prose { (self.prose(text)) } }
                    Step::Called { call, result, source } => {
                        (self.call(record.id, call, result.as_ref().ok_or(CallState::Stopped), source.as_ref()))
                    }
                }
            }
            (files::cards(self.id, files))
            (self.end(record.id, &end))
        };
        self.turn(record.id, &asked, Some(&reply))
    }

    /// With no reply, it waits for one.
    pub(super) fn turn(&self, id: Uuid, asked: &Asked, reply: Option<&Markup>) -> Markup {
        html! {
            article.turn id={ "turn-" (id) } {
                .asked {
                    (files::attached(self.id, asked.parts))
                    @if let Some(skill) = asked.skill {
                        a.chip href=[self.skill_link(skill, None)] { (icons::BOOK) span.clip { (skill) } }
                    }
                    .bubble dir="auto" hidden[asked.text.trim().is_empty()] { (asked.text) }
                }
                @if self.names_agents { p.step { (icons::SPARK) (asked.agent) } }
                .reply id={ "reply-" (id) } aria-live="polite" aria-busy=[reply.is_none().then_some("true")] {
                    @if let Some(reply) = reply { (reply) }
                }
            }
        }
    }

    /// Some of a reply.
    pub(super) fn prose(&self, text: &str) -> Markup {
        markdown::render_with_links(text, |target| files::workspace_url(self.id, target))
    }

    /// A call with its result, or with why it has none.
    pub(super) fn call(
        &self,
        turn: Uuid,
        call: &ToolCall,
        result: Result<&ToolResult, CallState>,
        source: Option<&SkillId>,
    ) -> Markup {
        let (arguments, id) = (call.shown_arguments(), call_id(turn, call));
        let state = result.map_or_else(|state| state, |result| CallState::ended(result.is_error));
        if let Some(run) =
            CommandRun::of(&call.name, &arguments, result.map_or("", |result| &result.text), state)
        {
            let given = files::attached(self.id, result.map_or(&[], |result| &result.parts));
            return command(&id, &run, &Caption::of(&call.name, &arguments, run.state), &given);
        }
        let Caption { text, skill, is_complete } = Caption::of(&call.name, &arguments, state);
        let icon = match &*call.name {
            _ if state == CallState::Failed => icons::ALERT,
            READ_SKILL => icons::BOOK,
            FIND_SKILLS => icons::SEARCH,
            _ if is_complete && state == CallState::Done => icons::CHECK,
            _ => icons::TOOL,
        };
        if let Some(skill) = skill.filter(|_| is_complete) {
            return html! { p.step id=(id) { (icon) a href=[self.skill_link(&skill, source)] { (text) } } };
        }
        html! {
            div id=(id) {
                details.step {
                    summary {
                        (icon) (text)
                        @if let Some(result) = result.ok().filter(|result| result.is_error) { (format!(": {:.120}", result.text)) }
                    }
                    (parts::excerpt(&format!("{arguments:#}"), SHOWN_BYTES))
                    @if let Ok(result) = result { (parts::excerpt(&result.text, SHOWN_BYTES)) }
                }
                @match result {
                    Ok(result) if !result.parts.is_empty() => .given { (files::attached(self.id, &result.parts)) },
                    Err(CallState::Running) => p.thoughts.progress id={ "progress-" (id) } {},
                    _ => {}
                }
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
                    End::Unfinished { failure, has_text } => {
                        @if let Some(reason) = failure {
                            p.problem.error { (icons::ALERT) span { (reason) } }
                        } @else {
                            span.hint { "Stopped." }
                        }
                        @if *has_text {
                            span.badge { "Unfinished" }
                            button.quiet type="button" data-continue { "Continue" }
                        }
                        button.quiet type="button" data-again { (icons::SEND) "Send again" }
                    }
                }
                @if !self.shows_work {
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
    fn skill_link(&self, name: &str, id: Option<&SkillId>) -> Option<String> {
        let by_name = || space_url(&self.space, &format!("/skill/{}", escaped(name)));
        self.links_skills.then(|| id.map_or_else(by_name, |id| skill_url(&id.to_string(), &self.space, "")))
    }
}

/// It is open while it runs, and folded once it has ended.
fn command(id: &str, run: &CommandRun, caption: &Caption, given: &Markup) -> Markup {
    let is_running = run.state == CallState::Running;
    html! {
        div id=(id) {
            details.step.command open[is_running] {
                summary {
                    (if run.has_failed { icons::ALERT } else { icons::TOOL }) span.clip { (caption.text) }
                    @if let Some(ending) = run.ending { span.badge.bad[run.has_failed] { span.clip { (ending) } } }
                }
                (parts::excerpt(run.command, OUTPUT_BYTES))
                @if is_running {
                    .live-output tabindex="0" { pre id={ "progress-" (id) } {} }
                } @else if !run.output.is_empty() {
                    (parts::excerpt(run.output, OUTPUT_BYTES))
                }
                @if let Some(ending) = run.ending.filter(|_| run.has_failed) { p.hint { (ending) } }
            }
            @if !given.0.is_empty() { .given { (given) } }
        }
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

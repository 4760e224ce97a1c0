//! A running turn as a stream of HTML parts. Only the block that is being written is sent again as it grows.

use std::convert::Infallible;
use std::time::Duration;

use axum::response::IntoResponse;
use axum::response::sse::{self, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use knowhow::model::ToolCall;
use knowhow::{
    CallState, Code, Event, Exchange, Permission, PreviewFormat, Question, Seat, Turn, TurnRecord,
    TurnStatus, Uuid, answer_of,
};
use maud::{Markup, html};
use serde::Serialize;

use super::turn::{End, Thread, call_id};
use crate::TurnRequest;
use crate::api::extract::{JsonBody, Path};
use crate::web::visit::Visit;
use crate::web::{Answer, icons, markdown, parts};

/// A long block is sent less often, so that a stream's bytes grow only with its time.
const PAUSE_PER_BYTE: Duration = Duration::from_micros(5);

/// Replaces the element that has its id, or else is added to the element `into`.
#[derive(Serialize)]
struct Part {
    into: String,
    html: String,
    is_last: bool,
}

pub(super) async fn start(
    visit: Visit,
    Path(id): Path<Uuid>,
    body: JsonBody<TurnRequest>,
) -> Answer<impl IntoResponse> {
    let request = body.read(Permission::Conversation(id)).await?;
    let thread = Thread::open(&visit.me, id).await?;
    let turn = visit.me.send(id, request.into_input()).await?;
    // It is shown as it was stored, which gives its images their links.
    let (exchange, record) = recent_turn(&visit, id, turn.id(), 2).await?;
    let opening = thread.stored(&exchange, &TurnRecord { status: TurnStatus::Running, ..record });
    Ok(respond(opening, Some(Painter::new(thread, turn, None))))
}

pub(super) async fn follow(
    visit: Visit,
    Path((id, turn_id)): Path<(Uuid, Uuid)>,
) -> Answer<impl IntoResponse> {
    let thread = Thread::open(&visit.me, id).await?;
    let seat = visit.me.seat()?;
    let running = visit.me.running_turn(id).await?.filter(|turn| turn.id() == turn_id);
    let (exchange, record) = recent_turn(&visit, id, turn_id, super::TURNS).await?;
    let is_running = record.status == TurnStatus::Running;
    Ok(respond(
        thread.stored(&exchange, &record),
        running.filter(|_| is_running).map(|turn| Painter::new(thread, turn, Some(seat))),
    ))
}

/// A turn that is among the conversation's `latest`.
async fn recent_turn(visit: &Visit, id: Uuid, turn: Uuid, latest: usize) -> Answer<(Exchange, TurnRecord)> {
    let recent = visit.me.exchanges(id, &parts::first(latest)).await?.items;
    let missing = || knowhow::Error::new(Code::NotFound, "The conversation has moved on. Reload the page.");
    Ok(recent.into_iter().find(|(_, record)| record.id == turn).ok_or_else(missing)?)
}

fn respond(opening: Markup, painter: Option<Painter>) -> impl IntoResponse {
    let opening = Part { into: "log".into(), html: opening.into_string(), is_last: false };
    let next = async |painter: Option<Painter>| {
        let mut painter = painter?;
        Some((stream::iter(painter.next().await?), Some(painter)))
    };
    let event = |part| Ok::<_, Infallible>(sse::Event::default().data(serde_json::json!(part).to_string()));
    let parts = stream::iter([opening]).chain(stream::unfold(painter, next).flatten());
    Sse::new(parts.map(event)).keep_alive(KeepAlive::new())
}

struct Painter {
    thread: Thread,
    turn: Turn,
    /// Numbers the element that text or thoughts now go to.
    block: usize,
    /// What has been said since the last tool call, and how much of it is in finished blocks.
    text: String,
    settled: usize,
    is_thinking: bool,
    has_text: bool,
    is_asking: bool,
    call: Option<ToolCall>,
    /// One who only follows counts against their cap on connections.
    _seat: Option<Seat>,
}

impl Painter {
    fn new(thread: Thread, turn: Turn, seat: Option<Seat>) -> Self {
        Self {
            thread,
            turn,
            block: 0,
            text: String::new(),
            settled: 0,
            is_thinking: false,
            has_text: false,
            is_asking: false,
            call: None,
            _seat: seat,
        }
    }

    async fn next(&mut self) -> Option<Vec<Part>> {
        let open_bytes = u32::try_from(self.text.len() - self.settled).unwrap_or(u32::MAX);
        tokio::time::sleep((PAUSE_PER_BYTE * open_bytes).min(Duration::from_secs(1))).await;
        let id = self.turn.id();
        let event = self.turn.next().await?;
        let is_thought = matches!(event, Event::Reasoning(_));
        let goes_on = if self.is_thinking { is_thought } else { matches!(event, Event::Text(_)) };
        if !goes_on {
            (self.block, self.text, self.settled) = (self.block + 1, String::new(), 0);
        }
        self.is_thinking = is_thought;
        let mut painted = self.close_question(&event);
        painted.extend(match event {
            Event::Text(more) => self.say(&more),
            Event::Reasoning(more) => self.think(&more, goes_on),
            Event::Confirm(question) => {
                let card = self.question(&question);
                (self.call, self.is_asking) = (Some(question.call), true);
                vec![self.part(card)]
            }
            // A call follows its question at once, and mustn't replace it.
            Event::ToolCall(call) if self.call.as_ref() == Some(&call) => Vec::new(),
            Event::ToolCall(call) => {
                let line = self.thread.call(id, &call, Err(CallState::Running), None);
                self.call = Some(call);
                vec![self.part(line)]
            }
            Event::Progress(progress) => self.progress(&progress.text),
            Event::ToolResult(result) => {
                let line = self.call.take().map(|call| self.thread.call(id, &call, Ok(&result), None));
                line.map(|line| self.part(line)).into_iter().collect()
            }
            Event::Delivered(files) => {
                vec![self.part(super::files::cards(self.thread.id, &files))]
            }
            Event::Ended(outcome) => {
                let stopped = |call| self.part(self.thread.call(id, &call, Err(CallState::Stopped), None));
                let unanswered = self.call.clone().map(stopped);
                let end = match answer_of(outcome) {
                    Ok(answer) => {
                        self.thread.end(id, &End::Answered { text: &answer.text(), usage: answer.usage })
                    }
                    Err(error) => {
                        let failure = Some(&*error.message).filter(|_| error.code != Code::Cancelled);
                        self.thread.end(id, &End::Unfinished { failure, has_text: self.has_text })
                    }
                };
                unanswered.into_iter().chain([Part { is_last: true, ..self.part(end) }]).collect()
            }
        });
        Some(painted)
    }

    /// Takes an answered question away, where no result will: while its call runs, or for someone who sees no steps.
    fn close_question(&mut self, event: &Event) -> Vec<Part> {
        let id = self.turn.id();
        let closed = match event {
            Event::ToolCall(_) => return Vec::new(),
            _ if !std::mem::take(&mut self.is_asking) => None,
            Event::Progress(_) => {
                self.call.as_ref().map(|call| self.thread.call(id, call, Err(CallState::Running), None))
            }
            _ if self.thread.shows_work => None,
            _ => self.call.take().map(|call| html! { div id=(call_id(id, &call)) hidden {} }),
        };
        closed.map(|html| self.part(html)).into_iter().collect()
    }

    fn progress(&self, more: &str) -> Vec<Part> {
        let into = self.call.iter().map(|call| format!("progress-{}", call_id(self.turn.id(), call)));
        into.map(|into| Part { into, html: html! { (more) }.into_string(), is_last: false }).collect()
    }

    fn say(&mut self, more: &str) -> Vec<Part> {
        self.has_text = true;
        self.text.push_str(more);
        let open = &self.text[self.settled..];
        let (finished, open) = open.split_at(markdown::settled(open));
        let mut painted = Vec::new();
        if !finished.is_empty() {
            painted.push(self.prose(self.block, finished));
        }
        painted.push(self.prose(self.block + painted.len(), open));
        self.settled += finished.len();
        self.block += painted.len() - 1;
        painted
    }

    fn prose(&self, block: usize, text: &str) -> Part {
        self.part(html! { .prose id={ "block-" (self.turn.id()) "-" (block) } { (self.thread.prose(text)) } })
    }

    fn think(&self, more: &str, goes_on: bool) -> Vec<Part> {
        let into = format!("thoughts-{}-{}", self.turn.id(), self.block);
        let holder = html! { details.step { summary { (icons::SPARK) "Thinking" } p.thoughts id=(into) {} } };
        let opening = (!goes_on).then(|| self.part(holder));
        opening
            .into_iter()
            .chain([Part { into, html: html! { (more) }.into_string(), is_last: false }])
            .collect()
    }

    fn question(&self, Question { call, preview }: &Question) -> Markup {
        let route = format!("POST api/conversations/{}/confirm", self.thread.id);
        let body = |approved| serde_json::json!({"approved": approved, "id": call.id}).to_string();
        html! {
            .confirm.stack id=(call_id(self.turn.id(), call)) role="alert" {
                p.label { (preview.title) "?" }
                @if preview.format == PreviewFormat::Diff {
                    (parts::diff_within(&preview.text, usize::MAX))
                } @else if !preview.text.is_empty() {
                    (parts::excerpt(&preview.text, usize::MAX))
                }
                .row {
                    button.primary type="button" data-api=(route) data-body=(body(true)) data-then="stay" { "Allow" }
                    button type="button" data-api=(route) data-body=(body(false)) data-then="stay" { "Decline" }
                }
            }
        }
    }

    fn part(&self, html: Markup) -> Part {
        Part { into: format!("reply-{}", self.turn.id()), html: html.into_string(), is_last: false }
    }
}

//! Shows a turn as it runs, asks its questions, and stops it on Ctrl-C.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use futures_util::StreamExt;
use futures_util::future::OptionFuture;
use indicatif::{ProgressBar, ProgressStyle};
use knowhow::{Attachment, CallState, Caption, Code, CommandRun, Preview, Uuid};
use knowhow_server::{TurnAnswer, TurnEvent};
use serde_json::{Value, json};
use sse_stream::SseByteStream;

use super::keyboard::Keyboard;
use super::markdown::Markdown;
use super::screen::{self, ASKING, BAD, DIM, GOOD};
use crate::client::{Call, Client};
use crate::output::progress;
use crate::terminal::{self, BOLD, printable};

/// How long a turn has to end once it is told to stop.
const STOPPING: Duration = Duration::from_secs(5);
/// A pause in a reply, after which its last word is shown even if it may not be whole.
const PAUSE: Duration = Duration::from_millis(300);
/// How many of its last lines a command shows.
const TAIL_LINES: usize = 5;
const TAIL_BYTES: usize = 4096;
const REPEAT: Duration = Duration::from_millis(200);

/// How replies are written to a pipe. A terminal gets them rendered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Replies {
    Exact,
    /// The pipe may lead to a terminal, as with `tee`.
    Printable,
    /// Only the whole answer, to a terminal too.
    Json,
}

pub(super) enum Ending {
    Answered,
    Stopped,
}

/// Follows the turn that `call` starts, perhaps with a named `skill`, or joins. A refusal of the call itself is the outer error.
pub(super) async fn follow(
    client: &Client,
    folder: &Path,
    conversation: Uuid,
    call: Call<'_>,
    skill: Option<&str>,
    replies: Replies,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<anyhow::Result<Ending>> {
    let keyboard = Keyboard::hold();
    let mut view = View::new(client, folder, conversation, replies, keyboard.as_ref());
    let cancel = async {
        stop.await;
        // Again and again, as the turn may not have begun yet.
        let repeat = async {
            loop {
                let _ = client.post(&["conversations", &conversation.to_string(), "cancel"]).send().await;
                tokio::time::sleep(REPEAT).await;
            }
        };
        tokio::time::timeout(STOPPING, repeat).await
    };
    let ending = tokio::select! {
        biased;
        _ = cancel => Ok(Err(anyhow::anyhow!("The server didn't answer, so the turn may still be running."))),
        ending = async { Ok(view.watch(call.send().await?, skill).await) } => ending,
    };
    view.settle()?;
    if let Ok(Ok(Ending::Stopped)) = ending {
        screen::aside("Stopped.");
    }
    ending
}

struct View<'a> {
    client: &'a Client,
    folder: &'a Path,
    /// Where the reply's files were saved.
    saved: Vec<PathBuf>,
    /// The end of what the running call has printed.
    output: String,
    conversation: Uuid,
    replies: Replies,
    keyboard: Option<&'a Keyboard>,
    spinner: Option<ProgressBar>,
    /// The text that is being written, if it is rendered.
    markdown: Option<Markdown>,
    is_mid_line: bool,
    /// Whether the last thing shown was text, or else a step.
    was_text: Option<bool>,
    /// Of the running call. Calls run one at a time.
    arguments: Value,
    /// The id of the call that waits for the user.
    question: Option<String>,
}

impl<'a> View<'a> {
    fn new(
        client: &'a Client,
        folder: &'a Path,
        conversation: Uuid,
        replies: Replies,
        keyboard: Option<&'a Keyboard>,
    ) -> Self {
        Self {
            client,
            folder,
            saved: Vec::new(),
            output: String::new(),
            conversation,
            replies,
            keyboard,
            spinner: Some(progress("Thinking")),
            markdown: None,
            is_mid_line: false,
            was_text: None,
            arguments: Value::Null,
            question: None,
        }
    }

    async fn watch(&mut self, response: reqwest::Response, skill: Option<&str>) -> anyhow::Result<Ending> {
        if response.status() == reqwest::StatusCode::NO_CONTENT {
            return Ok(Ending::Answered);
        }
        if let Some(skill) =
            skill.map(str::trim).filter(|skill| !skill.is_empty() && io::stderr().is_terminal())
        {
            self.begin(false)?;
            screen::step(GOOD, &format!("Using the {skill} skill"), "");
            self.spinner = Some(progress("Thinking"));
        }
        let mut events = std::pin::pin!(SseByteStream::new(response.bytes_stream()));
        loop {
            let typed =
                OptionFuture::from(self.keyboard.filter(|_| self.question.is_some()).map(Keyboard::line));
            let event = tokio::select! {
                event = events.next() => event.and_then(Result::ok),
                () = tokio::time::sleep(PAUSE), if self.markdown.is_some() => {
                    screen::print(&self.markdown.as_mut().map(Markdown::flush).unwrap_or_default())?;
                    continue;
                }
                Some(line) = typed => {
                    self.answer(&line).await?;
                    continue;
                }
            };
            let event = event.context("The connection broke off. The turn may go on: /resume shows it.")?;
            let Some(event) = event.data.as_deref().map(serde_json::from_str).transpose()? else { continue };
            match event {
                TurnEvent::Text { text } => self.text(&text)?,
                TurnEvent::Reasoning { .. } => {}
                TurnEvent::Files { files } => self.save(&files).await?,
                TurnEvent::Confirm { id, preview, .. } => self.ask(id, &preview).await?,
                TurnEvent::ToolCall { name, arguments, .. } => {
                    (self.arguments, self.output) = (arguments, String::new());
                    if self.question.is_none() {
                        self.begin(false)?;
                        let caption = Caption::of(&name, &self.arguments, CallState::Running);
                        self.spinner = Some(progress(screen::clipped(&caption.text, 64)));
                    }
                }
                TurnEvent::ToolProgress { text, .. } => self.progress(&text),
                TurnEvent::ToolResult { name, text, is_error, .. } => {
                    self.begin(false)?;
                    show_step(&name, &self.arguments, &text, is_error);
                    self.spinner = Some(progress("Thinking"));
                }
                TurnEvent::Answer(answer) => return self.end(&answer),
                TurnEvent::Error { error } if error.code == Code::Cancelled => return Ok(Ending::Stopped),
                TurnEvent::Error { error } => bail!(error),
            }
        }
    }

    fn text(&mut self, text: &str) -> io::Result<()> {
        if self.replies == Replies::Json {
            return Ok(());
        }
        if self.was_text != Some(true) {
            self.begin(true)?;
            self.markdown = Markdown::for_terminal();
        }
        if let Some(markdown) = &mut self.markdown {
            return screen::print(&markdown.push(text));
        }
        self.is_mid_line = !text.ends_with('\n');
        terminal::content(
            if self.replies == Replies::Exact { text.into() } else { printable(text) }.as_bytes(),
        )
    }

    /// Shows the last lines of the running call's output, under its spinner.
    fn progress(&mut self, more: &str) {
        self.output.push_str(more);
        self.output.drain(..self.output.floor_char_boundary(self.output.len().saturating_sub(TAIL_BYTES)));
        if let Some(spinner) = &self.spinner {
            spinner.set_style(
                ProgressStyle::with_template("{spinner} {prefix} {elapsed}\n{msg}")
                    .expect("the template is valid"),
            );
            spinner.set_message(tail(&self.output).1);
        }
    }

    /// Saves as many as it can.
    async fn save(&mut self, files: &[Attachment]) -> anyhow::Result<()> {
        self.begin(false)?;
        let mut failures = Vec::new();
        for file in files {
            match super::files::save(self.client, self.conversation, file, self.folder).await {
                Ok(path) => {
                    screen::status(&format!(
                        "{GOOD}●{GOOD:#} Saved {}\n",
                        printable(&path.display().to_string())
                    ));
                    self.saved.push(path);
                }
                Err(error) => failures.push(error.to_string()),
            }
        }
        ensure!(failures.is_empty(), failures.join(" "));
        Ok(())
    }

    /// Makes way for text or for a step, with an empty line between the two kinds.
    fn begin(&mut self, is_text: bool) -> io::Result<()> {
        self.settle()?;
        if self.was_text.replace(is_text) == Some(!is_text) && io::stderr().is_terminal() {
            screen::gap();
        }
        Ok(())
    }

    /// Leaves the cursor at the start of an empty line.
    fn settle(&mut self) -> io::Result<()> {
        self.spinner = None;
        if let Some((_, keyboard)) = self.question.take().zip(self.keyboard) {
            // Half an answer mustn't become the next message.
            keyboard.listen();
            keyboard.mute();
            screen::gap();
        }
        if std::mem::take(&mut self.is_mid_line) {
            terminal::content(b"\n")?;
        }
        self.markdown.take().map_or(Ok(()), |markdown| screen::print(&markdown.finish()))
    }

    async fn ask(&mut self, id: String, preview: &Preview) -> anyhow::Result<()> {
        self.begin(false)?;
        let Some(keyboard) = self.keyboard else {
            terminal::warning(format_args!(
                "{}: this needs confirmation, and nobody can be asked here.",
                preview.title
            ));
            return self.confirm(&id, false).await;
        };
        screen::preview(preview);
        keyboard.listen();
        show_question();
        self.question = Some(id);
        Ok(())
    }

    async fn answer(&mut self, line: &str) -> anyhow::Result<()> {
        if !line.ends_with('\n') {
            screen::gap();
        }
        let approved = match line.trim().to_lowercase().as_str() {
            "y" | "yes" => true,
            "" | "n" | "no" => false,
            _ => {
                show_question();
                return Ok(());
            }
        };
        self.keyboard.inspect(|keyboard| keyboard.mute());
        let id = self.question.take().unwrap_or_default();
        self.spinner = Some(progress("Running"));
        self.confirm(&id, approved).await
    }

    async fn confirm(&self, id: &str, approved: bool) -> anyhow::Result<()> {
        let call = self.client.post(&["conversations", &self.conversation.to_string(), "confirm"]);
        match call.with(&json!({"id": id, "approved": approved})).send().await {
            // It has lapsed, or was answered elsewhere. The call's result will say which.
            Err(error) if crate::client::code_of(&error) == Some(Code::NoPendingConfirmation) => Ok(()),
            sent => sent.map(drop),
        }
    }

    fn end(&mut self, answer: &TurnAnswer) -> anyhow::Result<Ending> {
        self.settle()?;
        if self.replies == Replies::Json {
            let mut answer = json!(answer);
            answer["conversation"] = json!(self.conversation);
            for (at, path) in self.saved.iter().enumerate() {
                answer["files"][at]["path"] = path.to_string_lossy().into();
            }
            terminal::json(&answer)?;
        } else if let Some(usage) = screen::usage(&answer.usage).filter(|_| io::stdout().is_terminal()) {
            screen::aside(usage);
        }
        Ok(Ending::Answered)
    }
}

fn show_question() {
    screen::status(&format!("{ASKING}?{ASKING:#} {BOLD}Allow this?{BOLD:#} [y/N] "));
}

fn show_step(tool: &str, arguments: &Value, result: &str, is_error: bool) {
    if let Some(run) = CommandRun::of(tool, arguments, result, CallState::ended(is_error)) {
        return show_command(&run, &Caption::of(tool, arguments, run.state));
    }
    let caption = Caption::of(tool, arguments, CallState::ended(is_error));
    let detail = if knowhow::OWN_TOOLS.contains(&tool) { String::new() } else { arguments.to_string() };
    screen::step(if is_error { BAD } else { GOOD }, &caption.text, &detail);
    if !caption.is_complete {
        let width = screen::width();
        let result = screen::clipped(result, if is_error { 3 * width } else { width - 2 });
        screen::status(&super::wrap::wrapped(&result, DIM, "  ", width));
    }
}

/// A command is folded to its last lines, and how it ended.
fn show_command(run: &CommandRun, caption: &Caption) {
    let style = if run.has_failed { BAD } else { GOOD };
    screen::step(style, &caption.text, "");
    let (hidden, lines) = tail(run.output);
    if hidden > 0 {
        screen::status(&format!("  {DIM}… {}{DIM:#}\n", terminal::count(hidden, "earlier line")));
    }
    if !lines.is_empty() {
        screen::status(&format!("{DIM}{lines}{DIM:#}\n"));
    }
    if let Some(ending) = run.ending {
        screen::status(&super::wrap::wrapped(
            ending,
            if run.has_failed { BAD } else { DIM },
            "  ",
            screen::width(),
        ));
    }
}

/// How many lines come before the last few, and those behind a bar, so that none can pass for ours.
fn tail(output: &str) -> (usize, String) {
    let (hidden, width) = (output.lines().count().saturating_sub(TAIL_LINES), screen::width() - 5);
    // A progress bar writes over its line.
    let shown = |line: &str| {
        format!(
            "  │ {}",
            screen::clipped(line.rsplit('\r').find(|text| !text.is_empty()).unwrap_or_default(), width)
        )
    };
    (hidden, output.lines().skip(hidden).map(shown).collect::<Vec<_>>().join("\n"))
}

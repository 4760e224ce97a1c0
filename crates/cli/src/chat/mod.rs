//! `knowhow chat`: one turn for a script, a line of a pipe at a time, or a conversation at a terminal.

mod commands;
mod editor;
mod files;
mod keyboard;
mod markdown;
mod prompt;
mod resume;
mod screen;
mod session;
mod skills;
mod turn;
mod wrap;

use std::io::{self, IsTerminal, Read};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use knowhow::SandboxStatus;
use knowhow::model::OfflineModel;
use tokio::signal::ctrl_c;
use tokio::sync::mpsc;

use self::commands::{Flow, Line};
use self::editor::Editor;
use self::session::{Session, Start};
use self::turn::{Ending, Replies};
use crate::settings::{ModelArgs, NO_MODEL};
use crate::signals::stop_signal;
use crate::target::Target;
use crate::terminal;

/// What a shell reports for a program that Ctrl-C ended.
const INTERRUPTED: u8 = 130;
/// Room for the longest message in UTF-16.
const INPUT_BYTES: u64 = 4 << 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run one turn and print the reply. With -, the message is all of standard input
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// A skill for that turn
    #[arg(long, value_name = "NAME", requires = "message")]
    skill: Option<String>,
    /// Print {conversation, turn_id, message_id, text, files, usage} at that turn's end, instead of streaming
    #[arg(long, requires = "message")]
    json: bool,
    #[command(flatten)]
    start: Start,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    target: Target,
}

pub(crate) async fn run(
    Args { message, skill, json, start, model, target }: Args,
) -> anyhow::Result<ExitCode> {
    let is_remote = target.is_remote();
    ensure!(
        !is_remote || model.model_url.is_none(),
        "A server has its own models, so --model-url can't be used with it."
    );
    let message = message.map(|text| if text == "-" { whole_input() } else { Ok(text) }).transpose()?;
    let turn_model = model.model.clone().filter(|_| is_remote);
    let client = Arc::new(target.connect_to_chat(model, message.is_none()).await?);
    let done = async {
        let mut session = Session::open(Arc::clone(&client), start, turn_model).await?;
        match message {
            Some(message) => one_turn(&mut session, message, skill, json).await,
            None if io::stdin().is_terminal() => converse(&mut session).await,
            None => read_pipe(&mut session).await,
        }
    };
    let done = Box::pin(done).await;
    client.close().await;
    done
}

/// The reply alone goes to standard output, so that a script can use it.
async fn one_turn(
    session: &mut Session,
    message: String,
    skill: Option<String>,
    json: bool,
) -> anyhow::Result<ExitCode> {
    warn_if_offline(session);
    let replies = if json { Replies::Json } else { Replies::Exact };
    Ok(match session.say(message, skill, replies, stop_signal()?).await? {
        Ending::Answered => ExitCode::SUCCESS,
        Ending::Stopped => INTERRUPTED.into(),
    })
}

async fn converse(session: &mut Session) -> anyhow::Result<ExitCode> {
    let mut editor = Editor::open()?;
    screen::title(format_args!("Knowhow {}", env!("CARGO_PKG_VERSION")), session.place());
    screen::aside("Type a message, or / and Tab for skills and commands. /help says more.");
    warn_if_offline(session);
    if let Ok(SandboxStatus::Unavailable { reason, fix }) = session.client.get(&["sandbox"]).json().await {
        terminal::note(screen::fitted(&format!("Scripts can't run. {reason} {fix}"), "note: ".len()));
    }
    if session.conversation.is_some() {
        report(session.recap().await.map(|()| Flow::Go))?;
    }
    screen::gap();
    while let Some(text) = editor.read(session)? {
        if !text.trim().is_empty() || !session.pending.is_empty() {
            screen::gap();
            if report(session.obey(Line::parse(&text)).await)? == Flow::Quit {
                break;
            }
            screen::gap();
        }
    }
    if let Some(id) = session.conversation {
        screen::aside(format_args!("To come back: --conversation {id}"));
    }
    Ok(ExitCode::SUCCESS)
}

/// Each line is a message or a command. One that fails doesn't stop the rest, but shows in the exit status.
async fn read_pipe(session: &mut Session) -> anyhow::Result<ExitCode> {
    warn_if_offline(session);
    let (sender, mut lines) = mpsc::channel(1);
    // Not a task: the runtime would wait at its end for a read that may never return.
    std::thread::spawn(move || io::stdin().lines().try_for_each(|line| sender.blocking_send(line)));
    let mut status = ExitCode::SUCCESS;
    loop {
        let text = tokio::select! {
            line = lines.recv() => line.transpose().context("Standard input can't be read as UTF-8")?,
            _ = ctrl_c() => return Ok(INTERRUPTED.into()),
        };
        let Some(text) = text else {
            // Files that no message followed are sent by themselves.
            let has_failed =
                !session.pending.is_empty() && report(session.obey(Line::Message("")).await)? != Flow::Go;
            return Ok(if has_failed { ExitCode::FAILURE } else { status });
        };
        let text = text.trim_start_matches('\u{feff}');
        if text.trim().is_empty() {
            continue;
        }
        match report(session.obey(Line::parse(text)).await)? {
            Flow::Go => {}
            Flow::Failed => status = ExitCode::FAILURE,
            Flow::Stopped => return Ok(INTERRUPTED.into()),
            Flow::Quit => return Ok(status),
        }
    }
}

/// Only a closed output ends the chat.
fn report(done: anyhow::Result<Flow>) -> anyhow::Result<Flow> {
    match done {
        Err(error) if !error.is::<io::Error>() => {
            screen::error(&error);
            Ok(Flow::Failed)
        }
        done => done,
    }
}

fn warn_if_offline(session: &Session) {
    if session.model_name() == OfflineModel::NAME {
        terminal::note(screen::fitted(NO_MODEL, "note: ".len()));
    }
}

fn whole_input() -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    let mut input = io::stdin().take(INPUT_BYTES);
    input.read_to_end(&mut bytes)?;
    ensure!(input.limit() > 0, "A message holds at most 1 MiB, and standard input has more.");
    let text = knowhow::format::decode(&bytes)
        .map_err(|_| anyhow!("Standard input isn't text. Send it as UTF-8."))?;
    Ok(text.into_owned())
}

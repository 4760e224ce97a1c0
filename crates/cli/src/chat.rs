use std::process::ExitCode;

use knowhow::{Event, Input, Outcome, SessionOptions, Uuid};

use crate::serve::stop_signal;
use crate::settings::{AppArgs, ModelArgs, NO_MODEL, Settings};
use crate::terminal;

/// What a shell reports for a program that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to say
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: String,
    /// A skill for this turn
    #[arg(long, value_name = "NAME")]
    skill: Option<String>,
    /// Who answers [default: the default agent]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// A conversation to go on with [default: a new one]
    #[arg(long, value_name = "ID")]
    conversation: Option<Uuid>,
    #[command(flatten)]
    app: AppArgs,
    #[command(flatten)]
    model: ModelArgs,
}

/// The reply alone goes to standard output, so that a script can use it.
pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let settings = Settings::new(args.app)?;
    let (builder, model) = settings.add_model(args.model, settings.builder())?;
    let me = builder.database(settings.database()?).read_skills_once().build().await?.owner();
    if model.is_none() {
        terminal::note(NO_MODEL);
    }
    let options = SessionOptions { agent: args.agent.clone(), space: None, conversation: args.conversation };
    let session = me.open_session(options).await?;
    let mut stop = std::pin::pin!(stop_signal()?);
    let input = Input { skill: args.skill, agent: args.agent, ..Input::new(args.message) };
    let mut turn = me.send(session.conversation_id, input).await?;

    let mut is_mid_line = false;
    loop {
        let event = tokio::select! {
            event = turn.next() => event,
            () = &mut stop => {
                turn.cancel();
                Some(Event::Ended(turn.clone().finish().await))
            }
        };
        if !matches!(event, Some(Event::Text(_) | Event::Reasoning(_))) && std::mem::take(&mut is_mid_line) {
            terminal::content(b"\n")?;
        }
        match event {
            Some(Event::Text(text)) => {
                is_mid_line = !text.ends_with('\n');
                terminal::content(text.as_bytes())?;
            }
            Some(Event::ToolCall(call)) => terminal::note(format_args!("{} {}", call.name, call.arguments)),
            Some(Event::Confirm(_)) => drop(turn.confirm(false)),
            Some(Event::Reasoning(_) | Event::ToolResult(_)) => {}
            Some(Event::Ended(Outcome::Answered(_))) | None => return Ok(ExitCode::SUCCESS),
            Some(Event::Ended(Outcome::Cancelled)) => return Ok(INTERRUPTED.into()),
            Some(Event::Ended(Outcome::Failed(error))) => return Err(error.into()),
        }
    }
}

use std::process::ExitCode;

use anyhow::{Context, ensure};
use futures_util::StreamExt;
use knowhow::model::OfflineModel;
use knowhow::{AgentInfo, Code, Conversation, Page};
use knowhow_server::{TurnEvent, TurnRequest};
use serde_json::json;
use sse_stream::SseByteStream;

use crate::client::{Access, Client, Target};
use crate::models::{ModelArgs, NO_MODEL};
use crate::serve::stop_signal;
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
    /// The space of a new conversation [default: your own]
    #[arg(long, value_name = "NAME", conflicts_with = "conversation")]
    space: Option<String>,
    /// A conversation to go on with [default: a new one]
    #[arg(long, value_name = "ID")]
    conversation: Option<String>,
    /// Print {conversation, turn_id, message_id, text, usage} at the end, instead of streaming
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    target: Target,
}

/// The reply alone goes to standard output, so that a script can use it.
pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let is_remote = args.target.is_remote();
    ensure!(
        !is_remote || args.model.model_url.is_none(),
        "A server has its own models, so --model-url can't be used with it."
    );
    let model = args.model.model.clone().filter(|_| is_remote);
    let client = args.target.connect_with(Access::Write, Some(args.model)).await?;
    let agents: Page<AgentInfo> = client.get(&["agents"]).json().await?;
    if agents.items.iter().all(|agent| agent.model == OfflineModel::NAME) {
        terminal::note(NO_MODEL);
    }
    let is_new = args.conversation.is_none();
    let conversation = if let Some(id) = args.conversation {
        id
    } else {
        let new = client.post(&["conversations"]).with(&json!({"space": args.space, "agent": args.agent}));
        new.json::<Conversation>().await?.id.to_string()
    };
    let request = TurnRequest {
        message: args.message,
        skill: args.skill,
        agent: args.agent,
        model,
        stream: Some(true),
        ..TurnRequest::default()
    };
    let stop = stop_signal()?;
    match client.post(&["conversations", &conversation, "turns"]).with(&request).send().await {
        Ok(events) => follow(&client, &conversation, events, args.json, stop).await,
        Err(error) => {
            if is_new && error.is::<knowhow::Error>() {
                client.call(reqwest::Method::DELETE, &["conversations", &conversation]).send().await?;
            }
            Err(error)
        }
    }
}

async fn follow(
    client: &Client,
    conversation: &str,
    events: reqwest::Response,
    json: bool,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<ExitCode> {
    let (mut events, mut stop) =
        (std::pin::pin!(SseByteStream::new(events.bytes_stream())), std::pin::pin!(stop));
    let mut is_mid_line = false;
    loop {
        let event = tokio::select! {
            event = events.next() => event.context("The connection broke off before the turn ended.")??,
            () = &mut stop => {
                client.post(&["conversations", conversation, "cancel"]).send().await?;
                return Ok(INTERRUPTED.into());
            }
        };
        let Some(event) = event.data.as_deref().map(serde_json::from_str).transpose()? else { continue };
        if !matches!(event, TurnEvent::Text { .. } | TurnEvent::Reasoning { .. })
            && std::mem::take(&mut is_mid_line)
        {
            terminal::content(b"\n")?;
        }
        match event {
            TurnEvent::Text { text } if !json => {
                is_mid_line = !text.ends_with('\n');
                terminal::content(text.as_bytes())?;
            }
            TurnEvent::ToolCall { name, arguments, .. } => terminal::note(format_args!("{name} {arguments}")),
            TurnEvent::Confirm { name, .. } => {
                terminal::warning(format_args!(
                    "{name} needs confirmation, which one turn in a script can't give."
                ));
                client
                    .post(&["conversations", conversation, "confirm"])
                    .with(&json!({"approved": false}))
                    .send()
                    .await?;
            }
            TurnEvent::Answer(answer) => {
                if json {
                    let mut answer = json!(answer);
                    answer["conversation"] = conversation.into();
                    terminal::json(&answer)?;
                }
                return Ok(ExitCode::SUCCESS);
            }
            TurnEvent::Error { error } if error.code == Code::Cancelled => return Ok(INTERRUPTED.into()),
            TurnEvent::Error { error } => return Err(error.into()),
            TurnEvent::Text { .. } | TurnEvent::Reasoning { .. } | TurnEvent::ToolResult { .. } => {}
        }
    }
}

//! Where the chat is: its space, its agent and its conversation.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use knowhow::{AgentInfo, Conversation, Page, Space, Uuid};
use knowhow_server::TurnRequest;
use serde_json::json;

use super::files::Pending;
use super::turn::{self, Ending, Replies};
use crate::client::{Client, code_of, find_agent};

/// How many conversations `/resume` lists.
pub(super) const LISTED: usize = 15;

#[derive(clap::Args)]
pub(super) struct Start {
    /// Who answers [default: the default agent]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The space of a new conversation [default: your own]
    #[arg(long, value_name = "NAME", conflicts_with = "conversation")]
    space: Option<String>,
    /// A conversation to go on with [default: a new one]
    #[arg(long, value_name = "ID")]
    conversation: Option<String>,
    /// Go on with the space's latest conversation
    #[arg(short = 'c', long = "continue", conflicts_with = "conversation")]
    latest: bool,
    /// A file to send with the first message. It can be given several times
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<PathBuf>,
    /// Where the files that come with replies are saved [default: the current folder]
    #[arg(long, value_name = "FOLDER")]
    save_to: Option<PathBuf>,
}

pub(super) struct Session {
    pub(super) client: Arc<Client>,
    pub(super) agents: Vec<AgentInfo>,
    pub(super) agent: AgentInfo,
    pub(super) space: String,
    /// It is made with the first message, so that a look around leaves nothing behind.
    pub(super) conversation: Option<Uuid>,
    /// The conversations that `/resume` last listed.
    pub(super) numbered: Vec<Conversation>,
    pub(super) pending: Vec<Pending>,
    /// Where replies' files are saved.
    pub(super) folder: PathBuf,
    /// One of a server's models, in place of the agent's.
    model: Option<String>,
}

impl Session {
    pub(super) async fn open(
        client: Arc<Client>,
        start: Start,
        model: Option<String>,
    ) -> anyhow::Result<Self> {
        let pending = start.files.into_iter().map(Pending::new).collect::<Result<_, _>>()?;
        let folder = start.save_to.unwrap_or_else(|| ".".into());
        let agents: Vec<AgentInfo> = client.all(&["agents"], &()).await?;
        let mut resumed: Option<Conversation> = match &start.conversation {
            Some(id) => Some(client.get(&["conversations", id]).json().await?),
            None => None,
        };
        let space =
            client.space(resumed.as_ref().map(|resumed| resumed.space.clone()).or(start.space)).await?;
        let space = client.get(&["spaces", &space]).json::<Space>().await?.name;
        if start.latest {
            let latest = latest_conversations(&client, Some(&space), "").await?.into_iter().next();
            resumed = Some(latest.with_context(|| format!("You have no conversation in {space} yet."))?);
        }
        let agent = find_agent(
            &agents,
            start.agent.as_ref().or(resumed.as_ref().map(|resumed| &resumed.agent)).map(String::as_str),
        )?;
        let conversation = resumed.map(|resumed| resumed.id);
        Ok(Self { client, agents, agent, space, conversation, numbered: Vec::new(), pending, folder, model })
    }

    pub(super) fn model_name(&self) -> &str {
        self.model.as_ref().unwrap_or(&self.agent.model)
    }

    pub(super) fn place(&self) -> String {
        format!("{} in {}, on {}", self.agent.name, self.space, self.model_name())
    }

    /// Runs a turn. A first message that is refused leaves no conversation.
    pub(super) async fn say(
        &mut self,
        message: String,
        skill: Option<String>,
        replies: Replies,
        stop: impl Future<Output = ()>,
    ) -> anyhow::Result<Ending> {
        let (client, agent, mut stop) = (&self.client, &self.agent.name, std::pin::pin!(stop));
        let id = if let Some(id) = self.conversation {
            id
        } else {
            let new = client.post(&["conversations"]).with(&json!({"space": self.space, "agent": agent}));
            tokio::select! {
                made = new.json::<Conversation>() => made?.id,
                () = &mut stop => return Ok(Ending::Stopped),
            }
        };
        let is_new = self.conversation.replace(id).is_none();
        let (agent, model) = (Some(agent.clone()), self.model.clone());
        let run = async {
            let mut files = Vec::new();
            for file in &self.pending {
                tokio::select! {
                    uploaded = file.upload(client, id) => files.push(uploaded?),
                    () = &mut stop => return Ok(Ok(Ending::Stopped)),
                }
            }
            let (files, stream) = (json!(files), Some(true));
            let request =
                TurnRequest { message, skill, agent, model, stream, files, ..TurnRequest::default() };
            let call = client.post(&["conversations", &id.to_string(), "turns"]).with(&request);
            turn::follow(client, &self.folder, id, call, request.skill.as_deref(), replies, stop).await
        };
        let begun = Box::pin(run).await;
        if begun.is_ok() {
            self.pending.clear();
        }
        if is_new && begun.as_ref().is_err_and(|error| code_of(error).is_some()) {
            self.conversation = None;
            let _ = client.call(reqwest::Method::DELETE, &["conversations", &id.to_string()]).send().await;
        }
        begun?
    }
}

/// The caller's latest conversations that have `words`.
pub(super) async fn latest_conversations(
    client: &Client,
    space: Option<&str>,
    words: &str,
) -> anyhow::Result<Vec<Conversation>> {
    let call = client.get(&["conversations"]).query(&[
        ("space", space),
        ("query", Some(words)),
        ("started", Some("true")),
    ]);
    Ok(call.query(&[("limit", LISTED)]).json::<Page<Conversation>>().await?.items)
}

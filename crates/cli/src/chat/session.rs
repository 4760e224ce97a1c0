//! Where the chat is: its space, its agent and its conversation.

use std::sync::Arc;

use anyhow::Context;
use knowhow::{AgentInfo, Code, Conversation, Space, Uuid};
use knowhow_server::TurnRequest;
use serde_json::json;

use super::Start;
use super::turn::{self, Ending, Replies};
use crate::client::{Client, find_agent};

pub(super) struct Session {
    pub(super) client: Arc<Client>,
    pub(super) agents: Vec<AgentInfo>,
    pub(super) agent: AgentInfo,
    pub(super) space: String,
    /// It is made with the first message, so that a look around leaves nothing behind.
    pub(super) conversation: Option<Uuid>,
    /// The conversations that `/resume` last listed.
    pub(super) numbered: Vec<Conversation>,
    /// One of a server's models, in place of the agent's.
    model: Option<String>,
}

impl Session {
    pub(super) async fn open(
        client: Arc<Client>,
        start: Start,
        model: Option<String>,
    ) -> anyhow::Result<Self> {
        let agents: Vec<AgentInfo> = client.all(&["agents"], &()).await?;
        let mut resumed: Option<Conversation> = match &start.conversation {
            Some(id) => Some(client.get(&["conversations", id]).json().await?),
            None => None,
        };
        let space =
            client.space(resumed.as_ref().map(|resumed| resumed.space.clone()).or(start.space)).await?;
        let space = client.get(&["spaces", &space]).json::<Space>().await?.name;
        if start.latest {
            let latest = super::resume::find(&client, Some(&space), "").await?.into_iter().next();
            resumed = Some(latest.with_context(|| format!("You have no conversation in {space} yet."))?);
        }
        let agent = find_agent(
            &agents,
            start.agent.as_ref().or(resumed.as_ref().map(|resumed| &resumed.agent)).map(String::as_str),
        )?;
        let conversation = resumed.map(|resumed| resumed.id);
        Ok(Self { client, agents, agent, space, conversation, numbered: Vec::new(), model })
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
        let request =
            TurnRequest { message, skill, agent, model, stream: Some(true), ..TurnRequest::default() };
        let call = client.post(&["conversations", &id.to_string(), "turns"]).with(&request);
        let begun = Box::pin(turn::follow(client, id, call, request.skill.as_deref(), replies, stop)).await;
        if is_new && begun.as_ref().is_err_and(|error| code_of(error).is_some()) {
            self.conversation = None;
            let _ = client.call(reqwest::Method::DELETE, &["conversations", &id.to_string()]).send().await;
        }
        begun?
    }
}

/// The code of a refusal.
pub(super) fn code_of(error: &anyhow::Error) -> Option<Code> {
    error.downcast_ref::<knowhow::Error>().map(|error| error.code)
}

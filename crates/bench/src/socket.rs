//! A client of `/ws`, with one session.

use anyhow::{Context, bail};
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async_with_config};

use crate::model::micros;
use crate::server::{Server, TOKEN};

pub(crate) struct Socket {
    stream: WebSocketStream<MaybeTlsStream<TcpStream>>,
    pub(crate) session: Value,
}

impl Socket {
    pub(crate) async fn open(server: &Server, space: &str) -> anyhow::Result<Self> {
        let url = format!("ws://{}/ws?token={TOKEN}", server.address);
        let config = WebSocketConfig::default().read_buffer_size(4096);
        let mut socket = Self {
            stream: connect_async_with_config(url, Some(config), true).await?.0,
            session: Value::Null,
        };
        let fields = json!({"agentId": "00000000-0000-4000-8000-00000000000a", "metadata": {"space": space}});
        socket.session = socket.ask("create_conversation_session", fields).await?["data"].take();
        Ok(socket)
    }

    /// The first event that answers an action.
    pub(crate) async fn ask(&mut self, action: &str, mut fields: Value) -> anyhow::Result<Value> {
        (fields["action"], fields["requestId"]) = (action.into(), fastrand::u64(..).to_string().into());
        if let Some(id) = self.session.get("sessionId") {
            fields["sessionId"] = id.clone();
        }
        self.stream.send(fields.to_string().into()).await?;
        self.event().await
    }

    /// The text of each frame of the reply, and when it came by [`micros`].
    pub(crate) async fn turn(
        &mut self,
        message: String,
        skill: Option<String>,
    ) -> anyhow::Result<Vec<(String, u128)>> {
        let mut fields = json!({"message": message});
        if let Some(skill) = skill {
            fields["skill"] = skill.into();
        }
        let (mut event, mut frames) = (self.ask("send_message", fields).await?, Vec::new());
        while event["type"] != "eventual_response" {
            frames.extend(event["token"].as_str().map(|text| (text.to_owned(), micros())));
            event = self.event().await?;
        }
        Ok(frames)
    }

    async fn event(&mut self) -> anyhow::Result<Value> {
        loop {
            let frame = self.stream.next().await.context("the server hung up")??;
            if frame.is_text() {
                let event: Value = serde_json::from_slice(&frame.into_data())?;
                if event["type"] == "error" {
                    bail!("the server refused: {event}");
                }
                return Ok(event);
            }
        }
    }
}

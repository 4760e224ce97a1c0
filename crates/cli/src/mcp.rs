//! `knowhow mcp`: carries MCP between standard input and output and a space's endpoint, which keeps no session.

use std::io::{BufRead, Read, Write};
use std::process::ExitCode;

use anyhow::ensure;
use reqwest::Method;
use serde_json::{Value, json};

use crate::client::Client;
use crate::target::Target;

/// What the endpoint takes.
const MESSAGE_BYTES: u64 = 4 << 20;
const NOT_JSON: i32 = -32700;
const FAILED: i32 = -32603;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// [default: your own; for the owner, home]
    #[arg(long, value_name = "NAME")]
    space: Option<String>,
    #[command(flatten)]
    target: Target,
}

struct Relay {
    client: Client,
    space: String,
    /// What `initialize` agreed on. Newer clients name theirs in each request.
    version: Option<String>,
}

pub(crate) async fn run(Args { space, target }: Args) -> anyhow::Result<ExitCode> {
    let client = target.connect_for_long().await?;
    let space: knowhow::Space = client.get(&["spaces", &client.space(space).await?]).json().await?;
    client.warn_of_unused(&space.name, None).await;
    let mut relay = Relay { client, space: space.id.to_string(), version: None };
    loop {
        let mut line = Vec::new();
        let length = std::io::stdin().lock().take(MESSAGE_BYTES + 1).read_until(b'\n', &mut line)?;
        ensure!(length as u64 <= MESSAGE_BYTES, "A message holds at most 4 MiB.");
        if length == 0 {
            return Ok(ExitCode::SUCCESS);
        }
        if let Some(answer) = relay.answer(line.trim_ascii()).await {
            std::io::stdout().write_all(format!("{answer}\n").as_bytes())?;
        }
    }
}

impl Relay {
    async fn answer(&mut self, line: &[u8]) -> Option<Value> {
        let failure = |id: &Value, code, message: String| json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}});
        let message: Value = match serde_json::from_slice(line) {
            Ok(message) => message,
            Err(_) if line.is_empty() => return None,
            Err(error) => {
                return Some(failure(&Value::Null, NOT_JSON, format!("The line isn't JSON: {error}.")));
            }
        };
        // With no session, there is nobody to tell of a notification.
        let (id, method) = (message.get("id")?, message["method"].as_str()?);
        Some(
            self.ask(method, &message)
                .await
                .unwrap_or_else(|error| failure(id, FAILED, format!("{error:#}"))),
        )
    }

    async fn ask(&mut self, method: &str, message: &Value) -> anyhow::Result<Value> {
        let params = &message["params"];
        let agreed = self.version.as_deref().filter(|_| method != "initialize");
        let headers = [
            ("accept", Some("application/json, text/event-stream")),
            (
                "mcp-protocol-version",
                params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str().or(agreed),
            ),
            ("mcp-method", Some(method)),
            ("mcp-name", params["name"].as_str().or(params["uri"].as_str())),
        ];
        let call = self.client.call_outside_api(Method::POST, &["spaces", &self.space, "mcp"]).with(message);
        // Any other text can't be in a header, and the endpoint will say what is wrong with it.
        let is_plain = |value: &&str| value.is_ascii() && !value.contains(char::is_control);
        let headers = headers.into_iter().filter_map(|(name, value)| Some((name, value.filter(is_plain)?)));
        let response = headers.fold(call, |call, (name, value)| call.header(name, value)).exchange().await?;
        let (status, text) = (response.status(), response.text().await?);
        let mut answer = serde_json::from_str(&text).unwrap_or(Value::Null);
        let said = answer["error"]["message"].as_str().unwrap_or(&text);
        ensure!(answer["jsonrpc"].is_string(), "The server answered {status}: {said:.300}");
        answer["id"] = message["id"].clone();
        if let Some(version) = answer["result"]["protocolVersion"].as_str() {
            self.version = Some(version.to_owned());
        }
        Ok(answer)
    }
}

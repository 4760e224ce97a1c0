//! Gives Knowhow's agents the tools of MCP servers, over streamable HTTP or a child's standard streams.
//!
//! ```no_run
//! use knowhow::{Builder, Knowhow};
//! use knowhow_mcp_client::{ServerSpec, Servers};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let orders = ServerSpec::url("http://127.0.0.1:9000/mcp");
//! let servers = Servers::connect([("orders".into(), orders)].into(), None).await?;
//! let app = servers.tools(|_| true).into_iter().fold(Knowhow::builder(), Builder::tool).build().await?;
//! // And before the program ends:
//! servers.close().await;
//! # Ok(()) }
//! ```
//!
//! A server's tools are listed once. Whatever it does after that, the prompt stays as it is.

#![deny(missing_docs)]

mod connection;
mod memory;
mod server;
mod spec;
mod tool;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};

use crate::memory::Memory;
use crate::server::Server;
pub use crate::spec::ServerSpec;
pub use crate::tool::McpTool;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/tools.md")]
struct ManualPage;

/// How long the start waits for a server whose tools are remembered.
const SHORT_WAIT: Duration = Duration::from_secs(10);

/// Why a server's tools can't be offered.
#[derive(Debug, Clone, thiserror::Error)]
#[error("MCP server {server:?}: {reason}")]
pub struct ServerError {
    /// The server's name.
    pub server: String,
    /// What is wrong.
    pub reason: String,
}

/// Some MCP servers, with the tools that they had at the start.
#[derive(Default)]
pub struct Servers {
    /// By name.
    listed: Vec<Listed>,
}

struct Listed {
    server: Arc<Server>,
    tools: Vec<rmcp::model::Tool>,
    /// Why its tools had to be taken from memory.
    outage: Option<ServerError>,
}

impl Servers {
    /// Starts or reaches each server, and lists its tools.
    ///
    /// The lists are kept in the folder `memory`, so that a server that is down at a later start still has its
    /// tools. One that is down and has no list there is an error.
    pub async fn connect(
        specs: BTreeMap<String, ServerSpec>,
        memory: Option<&Path>,
    ) -> Result<Self, ServerError> {
        let servers = specs.into_iter().map(|(name, spec)| Server::new(name, spec));
        let servers: Vec<_> = servers.collect::<Result<_, _>>()?;
        Ok(Self { listed: try_join_all(servers.into_iter().map(|server| list(server, memory))).await? })
    }

    /// The servers that didn't answer, and whose tools are those that they last had.
    pub fn outages(&self) -> impl Iterator<Item = &ServerError> {
        self.listed.iter().filter_map(|listed| listed.outage.as_ref())
    }

    /// The tools for one agent, of the servers whose names are chosen. A tool keeps its name unless another of
    /// them or one of Knowhow's own has it too, and is then `SERVER_NAME`.
    pub fn tools(&self, is_chosen: impl Fn(&str) -> bool) -> Vec<McpTool> {
        let chosen = self.listed.iter().filter(|listed| is_chosen(&listed.server.name));
        let tools = chosen.flat_map(|listed| listed.tools.iter().map(|tool| (&listed.server, tool)));
        tool::named_apart(&tools.collect::<Vec<_>>())
    }

    /// Ends the sessions, and gives each child time to exit before it is killed.
    pub async fn close(&self) {
        join_all(self.listed.iter().map(|listed| listed.server.close())).await;
    }
}

async fn list(server: Server, memory: Option<&Path>) -> Result<Listed, ServerError> {
    let memory = memory.map(|folder| Memory::new(folder, &server));
    let remembered = memory.as_ref().and_then(Memory::read);
    let patience = if remembered.is_some() { SHORT_WAIT } else { server.time_to_open() };
    let (mut tools, outage) = match (server.list(patience).await, remembered) {
        // Equal schemas may have their keys in another order, which would be another prefix.
        (Ok(tools), Some(remembered)) if tools == remembered => (remembered, None),
        (Ok(tools), _) => {
            if let Some(Err(error)) = memory.map(|memory| memory.write(&tools)) {
                tracing::warn!("the tools of the MCP server {} can't be remembered: {error}", server.name);
            }
            (tools, None)
        }
        (Err(reason), Some(remembered)) => (remembered, Some(server.error(reason))),
        (Err(reason), None) => return Err(server.error(reason)),
    };
    server.spec.check_names(&tools).map_err(|reason| server.error(reason))?;
    tools.retain(|tool| server.spec.offers(tool));
    Ok(Listed { server: Arc::new(server), tools, outage })
}

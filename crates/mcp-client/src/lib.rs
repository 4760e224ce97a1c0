//! Gives agents the tools of MCP servers.

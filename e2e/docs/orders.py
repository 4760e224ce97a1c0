"""The MCP server that docs/tools.md imagines, on the given port."""

import sys

from mcp.server import MCPServer
from mcp.server.mcpserver import Context

orders = MCPServer("orders")


@orders.tool()
def issue_refund() -> str:
    return "Refunded."


@orders.tool()
def who_am_i(ctx: Context) -> str:
    return ctx.request_context.request.headers["authorization"]


orders.run("streamable-http", port=int(sys.argv[1]))

"""An MCP server on the official SDK: on standard streams, or with a port, over HTTP."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations

shop = MCPServer("shop")
READS = ToolAnnotations(read_only_hint=True)


@shop.tool(annotations=READS)
def find_order(id: int) -> str:
    """Looks an order up."""
    if id < 0:
        raise ToolError("There is no such order.")
    return f"Order {id} has shipped."


@shop.tool()
def refund(id: int) -> str:
    """Pays an order back."""
    with Path("refunds").open("a") as refunds:
        refunds.write(f"{id}\n")
    return "Refunded."


@shop.tool(name="shop.facts", annotations=READS)
def facts(ctx: Context) -> str:
    headers = getattr(ctx.request_context.request, "headers", {})
    return json.dumps({"pid": os.getpid(), "env": dict(os.environ), "headers": dict(headers)})


@shop.tool()
async def misbehave(how: str) -> str:
    Path("misbehaving").touch()
    if how == "die":
        os._exit(1)
    if how == "freeze":
        time.sleep(600)
    try:
        await anyio.sleep(600)
    finally:
        Path("cancelled").touch()
    return "Late."


if os.environ.get("SHOP_HAS_MORE"):
    shop.add_tool(lambda: "New.", name="added")

time.sleep(float(os.environ.get("SHOP_OPENS_AFTER", 0)))
print("\x1b]0;hacked\x07The shop is open.", file=sys.stderr, flush=True)
if sys.argv[1:]:
    shop.run("streamable-http", port=int(sys.argv[1]))
elif os.environ.pop("SHOP_REFUSES_INITIALIZE", None):
    with subprocess.Popen([sys.executable, __file__], stdin=subprocess.PIPE, text=True) as real:
        for line in sys.stdin:
            request = json.loads(line)
            if request.get("method") == "initialize":
                error = {"code": -32601, "message": "Method not found"}
                print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": error}), flush=True)
            else:
                print(line, end="", file=real.stdin, flush=True)
else:
    shop.run()

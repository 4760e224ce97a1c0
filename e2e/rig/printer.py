"""An MCP server on the official SDK, whose tool gives back a file from the disk."""

import base64
import json
import sys
from pathlib import Path

# The settings that give an agent this server.
CONFIG = f"[mcp.printer]\ncommand = {json.dumps(sys.executable)}\nargs = [{json.dumps(__file__)}]\n"

if __name__ == "__main__":
    from mcp.server import MCPServer
    from mcp_types import BlobResourceContents, EmbeddedResource, ToolAnnotations

    printer = MCPServer("printer")

    @printer.tool(annotations=ToolAnnotations(read_only_hint=True), structured_output=False)
    def fetch(paths: list[str]) -> list[EmbeddedResource]:
        def resource(path):
            blob = base64.b64encode(path.read_bytes()).decode()
            return EmbeddedResource(resource=BlobResourceContents(uri=path.as_uri(), blob=blob))

        return [resource(Path(path)) for path in paths]

    printer.run()

"""An HTTP server on loopback, and the pieces of a streamed Chat Completions reply."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


def call(tool: str, /, **arguments: Any) -> dict[str, Any]:
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"index": 0, "id": "call_1", "type": "function", "function": function}]}


class Handler(BaseHTTPRequestHandler):
    def body(self) -> bytes:
        return self.rfile.read(int(self.headers["content-length"]))

    def begin(self, content_type: str = "text/event-stream") -> None:
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.end_headers()

    def say(self, piece: str | dict[str, Any]) -> None:
        """Text, or any other delta."""
        self.event({"choices": [{"delta": {"content": piece} if isinstance(piece, str) else piece}]})

    def end(self, **usage: Any) -> None:
        if usage:
            self.event({"choices": [], "usage": usage})
        self.wfile.write(b"data: [DONE]\n\n")

    def event(self, data: dict[str, Any]) -> None:
        self.wfile.write(f"data: {json.dumps(data)}\n\n".encode())

    def log_message(self, *_: object) -> None:
        pass


class Mock(ThreadingHTTPServer):
    """It serves from the start, and until its `with` block ends."""

    request_queue_size = 2048

    def __init__(self, handler: type[Handler]) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *details: Any) -> None:
        # A stopped turn or a killed server hangs up, perhaps in the middle of its request.
        if not isinstance(sys.exception(), OSError | json.JSONDecodeError):
            super().handle_error(*details)

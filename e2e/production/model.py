"""A model that repeats the user's message, and obeys a few words at its start."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

SAVED = {"name": "saved", "description": "Saved in a chat.", "instructions": "Say SAVED."}


class Model(ThreadingHTTPServer):
    request_queue_size = 2048

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.bodies: list[bytes] = []
        self.release = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.release.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: object) -> None:
        """Servers are killed in mid-request all the time here."""


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.bodies.append(body)
        self.send_response(200)
        self.end_headers()
        if self.path.endswith("/embeddings"):
            vectors = [
                {"index": n, "embedding": [1, len(text)]} for n, text in enumerate(json.loads(body)["input"])
            ]
            self.wfile.write(json.dumps({"data": vectors}).encode())
            return
        messages = json.loads(body)["messages"]
        said = str(next(m for m in reversed(messages) if m["role"] == "user")["content"])
        match said.split()[:2], messages[-1]["role"]:
            case (["loop"], _):
                self.call("read_skill", {"name": "planning"})
            case (["read", name], "user"):
                self.call("read_skill", {"name": name})
            case (["save"], "user"):
                self.call("save_skill", SAVED)
            case (["wait"], _):
                self.delta({"content": "re: "})
                self.server.release.wait()
                self.delta({"content": said})
            case (["drip", _], _):
                for word in said.split()[1:]:
                    self.delta({"content": f"{word} "})
                    time.sleep(0.04)
            case (["flood"], _):
                self.delta({"content": "x" * (1 << 20)})
            case _:
                self.delta({"content": f"re: {said[:200]}"})
        self.event({"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": 7}})
        self.wfile.write(b"data: [DONE]\n\n")

    def call(self, name: str, arguments: dict[str, str]) -> None:
        self.delta(
            {"tool_calls": [{"index": 0, "function": {"name": name, "arguments": json.dumps(arguments)}}]}
        )

    def delta(self, delta: dict[str, Any]) -> None:
        self.event({"choices": [{"delta": delta}]})

    def event(self, data: dict[str, Any]) -> None:
        self.wfile.write(f"data: {json.dumps(data)}\n\n".encode())

    def log_message(self, *_: object) -> None:
        pass

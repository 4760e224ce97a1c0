"""A model that repeats the user's message, and obeys a few words at its start."""

import json
import threading
import time
from typing import Any

from rig.mock import Handler, Mock, call

SAVED = {"name": "saved", "description": "Saved in a chat.", "instructions": "Say SAVED."}


class Model(Mock):
    def __init__(self) -> None:
        super().__init__(Reply)
        self.bodies: list[bytes] = []
        self.release = threading.Event()

    def server_close(self) -> None:
        self.release.set()
        super().server_close()


class Reply(Handler):
    server: Model

    def do_POST(self) -> None:
        body = self.body()
        self.server.bodies.append(body)
        if self.path.endswith("/embeddings"):
            self.embed(json.loads(body)["input"])
        else:
            self.answer(json.loads(body)["messages"])

    def embed(self, texts: list[str]) -> None:
        self.begin("application/json")
        vectors = [{"index": n, "embedding": [1, len(text)]} for n, text in enumerate(texts)]
        self.wfile.write(json.dumps({"data": vectors}).encode())

    def answer(self, messages: list[dict[str, Any]]) -> None:
        self.begin()
        said = next(m for m in reversed(messages) if m["role"] == "user")["content"]
        if isinstance(said, list):
            texts = [part["text"] for part in said if part["type"] == "text"]
            said = next((text for text in reversed(texts) if not text.startswith("[Attached")), "")
        match said.split()[:2], messages[-1]["role"]:
            case (["loop"], _):
                self.call("read_skill", name="planning")
            case (["read", name], "user"):
                self.call("read_skill", name=name)
            case (["find", query], "user"):
                self.call("find_skills", query=query)
            case (["work"], "user"):
                self.call("bash", command="echo done > outputs/done")
            case (["save"], "user"):
                self.call("save_skill", **SAVED)
            case (["wait"], _):
                self.say("re: ")
                self.server.release.wait()
                self.say(said)
            case (["drip", _], _):
                for word in said.split()[1:]:
                    self.say(f"{word} ")
                    time.sleep(0.04)
            case (["flood"], _):
                self.say("x" * (1 << 20))
            case _:
                self.say(f"re: {said[:200]}")
        self.end(prompt_tokens=11, completion_tokens=7)

    def call(self, tool: str, /, **arguments: str) -> None:
        """Without an id, as some servers send it."""
        delta = call(tool, **arguments)
        del delta["tool_calls"][0]["id"]
        self.say(delta)

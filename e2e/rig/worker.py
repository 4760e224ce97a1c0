"""A model that makes the calls that the user's message lists, and answers with their results."""

import json
import os
import re
from dataclasses import dataclass
from typing import Any

from .basics import ROOT
from .knowhow import Server
from .mock import Handler, call

Step = str | dict[str, Any]
HOST_PREFIXES = ("PIP_", "NPM_CONFIG_", "SSL_CERT_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


def sandbox_variables() -> dict[str, str]:
    """This environment's way to the registries, and a lasting cache, so packages are installed once."""
    host = {name: value for name, value in os.environ.items() if name.upper().startswith(HOST_PREFIXES)}
    return {**host, "KNOWHOW_SANDBOX_CACHE": str(ROOT / "target/e2e-sandbox")}


def plan(*steps: Step) -> str:
    """A step is a command, or a tool's name under `tool` with its arguments."""
    calls = [{"tool": "bash", "command": step} if isinstance(step, str) else step for step in steps]
    return f"<plan>{json.dumps(calls)}</plan>"


def read(name: str) -> Step:
    return {"tool": "read_skill", "name": name}


def text_of(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


class Worker(Handler):
    """It keeps no state between requests, so any number of turns can run at once."""

    def do_POST(self) -> None:
        self.server.last = request = json.loads(self.body())
        results = []
        for message in request["messages"]:
            if message["role"] == "user" and (found := re.search("<plan>(.*)</plan>", text_of(message))):
                steps, results = json.loads(found[1]), []
            elif message["role"] == "tool":
                results.append(text_of(message))
        self.begin()
        if len(results) < len(steps):
            step = steps[len(results)]
            self.say(call(step.pop("tool"), **step))
        else:
            self.say(json.dumps(results))
        self.end()


@dataclass
class Done:
    results: list[str]
    # What the server added to the reply.
    remark: str
    files: dict[str, bytes]


def work(server: Server, conversation: str, *steps: Step, token: str = "", **more: Any) -> Done:
    headers = {"authorization": f"Bearer {token}"} if token else {}
    path = f"/conversations/{conversation}"
    answer = server.api(f"POST {path}/turns", {"message": plan(*steps), **more}, **headers)
    results, end = json.JSONDecoder().raw_decode(answer["text"])
    files = {
        file["name"]: server.request(f"GET /api{path}/attachments/{file['digest']}", **headers)[1]
        for file in answer.get("files", [])
    }
    return Done(results, answer["text"][end:].strip(), files)

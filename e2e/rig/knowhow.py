"""The real binary as a server, and plain clients for it."""

import http.client
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from websockets.sync.client import connect

from .basics import BINARY, PATIENCE, TOKEN, until

ENDS = ("eventual_response", "cancelled", "error")


def run(home: Path, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
    command = [BINARY, *arguments]
    return subprocess.run(
        command, env={"HOME": str(home)}, cwd=home, text=True, capture_output=True, timeout=PATIENCE
    )


class Refused(Exception):
    def __init__(self, error: dict[str, str], status: int | None = None) -> None:
        super().__init__(error["message"])
        self.code, self.status = error["code"], status


class Server:
    """It starts at once, and is waited for at its first use. `prefix` is a command that runs another."""

    def __init__(self, home: Path, *arguments: str | Path, prefix: Sequence[str] = (), **env: str) -> None:
        self.home, self.command = home, [*prefix, BINARY, "serve", *arguments]
        self.env = {
            "HOME": str(home),
            "PATH": os.environ["PATH"],
            "KNOWHOW_TOKEN": TOKEN,
            "KNOWHOW_EMBEDDING_MODEL": "off",
            **env,
        }
        self._address = ""
        self.start()

    def start(self) -> None:
        """After `kill`, it starts again at the address that it had."""
        command = [*self.command, "--listen", self._address or "127.0.0.1:0"]
        self.log_path, self._address = Path(tempfile.mkstemp(".log", dir=self.home)[1]), ""
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(command, env=self.env, cwd=self.home, stdout=log, stderr=log)

    @property
    def log(self) -> str:
        return self.log_path.read_text()

    @property
    def address(self) -> str:
        def find() -> re.Match[str] | None:
            assert self.process.poll() is None, self.log
            return re.search(r"is serving.*?(127\.0\.0\.1:\d+)\D", self.log)

        self._address = self._address or until(find)[1]
        return self._address

    @property
    def url(self) -> str:
        return f"http://{self.address}"

    @property
    def peak_mib(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) // 1024

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def request(self, route: str, body: bytes | None = None, **headers: str) -> tuple[int, bytes]:
        connection = http.client.HTTPConnection(self.address, timeout=PATIENCE)
        try:
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request(*route.split(), body, {"authorization": f"Bearer {TOKEN}", **headers})
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def api(self, route: str, body: Any = None, **headers: str) -> Any:
        """`route` is a method and a path under /api. A body is JSON, unless it is bytes."""
        if isinstance(body, dict):
            body, headers["content_type"] = json.dumps(body).encode(), "application/json"
        status, answer = self.request(route.replace(" ", " /api"), body, **headers)
        if status >= 400:
            raise Refused(json.loads(answer)["error"], status)
        return json.loads(answer or "null")

    def items(self, path: str) -> list[dict[str, Any]]:
        items, cursor = [], ""
        while cursor is not None:
            page = self.api(f"GET {path}?limit=1000&cursor={cursor}")
            items, cursor = items + page["items"], page["next"]
        return items

    def begin(self) -> str:
        return self.api("POST /conversations", {})["id"]

    def say(self, conversation: str, message: str, **more: str) -> str:
        return self.api(f"POST /conversations/{conversation}/turns", {"message": message, **more})["text"]

    def texts(self, conversation: str) -> list[str]:
        return [
            message["text"] for message in reversed(self.items(f"/conversations/{conversation}/messages"))
        ]

    def add_skill(self, name: str, instructions: str = "Do it.", **more: Any) -> str:
        skill = {"name": name, "description": f"About {name}.", "instructions": instructions, **more}
        return self.api("POST /spaces/home/skills", skill)["skill"]


class Socket:
    """A session on a new conversation, or on the one given."""

    def __init__(self, server: Server, conversation: str | None = None, **options: Any) -> None:
        url = f"ws://{server.address}/ws?token={TOKEN}"
        options = {
            "open_timeout": PATIENCE,
            "max_size": None,
            "ping_interval": None,
            "proxy": None,
            **options,
        }
        self.socket, self.session = connect(url, close_timeout=0, **options).__enter__(), None
        opened = self.ask("create_conversation_session", conversationId=conversation)["data"]
        self.session, self.conversation = opened["sessionId"], opened["conversationId"]

    def send(self, action: str, **fields: Any) -> None:
        self.socket.send(json.dumps({"action": action, "sessionId": self.session, **fields}))

    def until(self, *kinds: str) -> dict[str, Any]:
        """The next event of one of these kinds. An error is raised."""
        while (event := json.loads(self.socket.recv(PATIENCE)))["type"] not in kinds + ENDS:
            pass
        if event["type"] == "error":
            raise Refused(event["error"])
        assert event["type"] in kinds, event
        return event

    def ask(self, action: str, **fields: Any) -> dict[str, Any]:
        self.send(action, **fields)
        return self.until("immediate_response")

    def reply(self) -> str:
        return "".join(self.until("eventual_response")["data"]["data"]["response"]["responseParts"])

"""A new user: an empty home folder, and a shell that keeps its variables from one block to the next."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import requests

from rig.actor import Actor
from rig.basics import BINARY, PATIENCE, free_port
from rig.terminal import Terminal

from .pages import Block, prose

BASH = ["bash", "-euo", "pipefail", "-c"]


class Reader(ExitStack):
    def __init__(self, folder: Path, actor: Actor) -> None:
        super().__init__()
        self.folder, self.home, self.actor = folder, folder / "home", actor
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        self.home.mkdir()
        (folder / "bin").mkdir()
        (folder / "bin/knowhow").symlink_to(BINARY)
        # By itself, curl succeeds whatever the status.
        (folder / ".curlrc").write_text("fail-with-body\nsilent\nshow-error\n")
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{folder / 'bin'}:{os.environ['PATH']}",
            "TERM": "xterm-256color",
            "CURL_HOME": str(folder),
            "KNOWHOW_LISTEN": self.address,
            "KNOWHOW_EMBEDDING_MODEL": "off",
        }
        self.printed = ""

    def use_the_scripted_model(self) -> None:
        self.env |= {"KNOWHOW_MODEL": "actor", "KNOWHOW_MODEL_URL": self.actor.url}

    def localized(self, source: Block | str) -> str:
        text = source if isinstance(source, str) else source.text
        return text.replace("127.0.0.1:8787", self.address).replace("0.0.0.0:8787", self.address)

    def execute(self, *command: str) -> str:
        done = subprocess.run(
            command, env=self.env, cwd=self.home, input="", capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, f"{command[-1]}\n{done.stdout}{done.stderr}"
        self.printed = done.stdout
        return done.stdout

    def run(self, script: Block | str) -> str:
        """Every command must succeed. Gives the standard output."""
        kept = self.folder / "variables"
        printed = self.execute(*BASH, f"set -a\n{self.localized(script)}\nenv -0 > '{kept}'")
        self.env = dict(pair.split("=", 1) for pair in kept.read_text().split("\0") if pair)
        return printed

    def python(self, block: Block) -> str:
        return self.execute(sys.executable, "-c", self.localized(block))

    def save(self, block: Block, path: str) -> None:
        assert f"`{path}`" in prose(block.page), f"{block.page} doesn't say that this is {path}"
        (self.home / path).parent.mkdir(parents=True, exist_ok=True)
        (self.home / path).write_text(block.text)

    def terminal(self, line: Block | str) -> Terminal:
        terminal = Terminal([*BASH, self.localized(line)], self.env, self.home)
        self.callback(terminal.child.close, force=True)
        return terminal

    def start(self, command: list[str], url: str) -> Path:
        """Leaves a server running, as in another terminal. Gives the file that has its output."""
        log = self.folder / f"{url.rpartition(':')[2]}.log"
        with log.open("w") as file:
            process = subprocess.Popen(command, env=self.env, cwd=self.home, stdout=file, stderr=file)
        self.callback(process.wait)
        self.callback(process.terminate)
        deadline = time.monotonic() + PATIENCE
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(requests.ConnectionError):
                requests.get(f"{url}/healthz", timeout=PATIENCE)
                return log
            time.sleep(0.02)
        raise AssertionError(f"{command[-1]} didn't start:\n{log.read_text()}")

    def serve(self, line: Block | str = "knowhow serve") -> Path:
        return self.start([*BASH, f"exec {self.localized(line)}"], self.url)

    @property
    def token(self) -> str:
        return self.env.get("KNOWHOW_TOKEN") or (self.home / ".local/share/knowhow/token").read_text().strip()

    def api(self, path: str, body: object = None, token: str | None = None) -> Any:
        method, headers = (
            "GET" if body is None else "POST",
            {"authorization": f"Bearer {token or self.token}"},
        )
        answer = requests.request(
            method, f"{self.url}/api{path}", json=body, headers=headers, timeout=PATIENCE
        )
        assert answer.ok, answer.text
        return answer.json()

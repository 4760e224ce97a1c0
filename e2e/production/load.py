"""Clients that chat and edit skills at once, and remember all that they were told is stored."""

import http.client
import itertools
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from websockets.exceptions import WebSocketException

from rig.basics import until
from rig.knowhow import Refused, Server, Socket

GONE = (OSError, EOFError, http.client.HTTPException, WebSocketException)
FILES = ("a.md", "b.md", "c/d.md")


def content(stamp: str) -> dict[str, Any]:
    """Every part has the stamp, so a mix of two revisions shows."""
    files = [{"path": path, "text": f"{path} {stamp} " * 300} for path in FILES]
    return {"description": stamp, "instructions": f"Say {stamp}.", "files": files}


class Load:
    def __init__(self) -> None:
        self.messages: dict[str, list[str]] = {}
        self.revisions: dict[tuple[str, int], str] = {}
        self.refusals: list[Refused] = []
        self.stamps = (f"n{n}" for n in itertools.count())
        self.lock = threading.Lock()

    def stamp(self) -> str:
        with self.lock:
            return next(self.stamps)

    def counts(self) -> tuple[int, int]:
        return sum(map(len, list(self.messages.values()))), len(self.revisions)

    def wait_for_more(self) -> None:
        messages, revisions = self.counts()
        until(lambda: self.counts()[0] >= messages + 8 and self.counts()[1] >= revisions + 2)

    @contextmanager
    def on(self, servers: Sequence[Server]) -> Iterator[None]:
        stop = threading.Event()

        def keep(work: Any, server: Server) -> None:
            while not stop.is_set():
                try:
                    work(server, stop)
                except Refused as refusal:
                    self.refusals.append(refusal)
                    time.sleep(0.05)
                except GONE:
                    if server.process.poll() is None and not stop.wait(5):
                        raise

        assert all(server.address for server in servers)
        work = zip([self.chat] * 4 + [self.edit] * 2, itertools.cycle(servers))
        with ThreadPoolExecutor(6) as pool:
            clients = [pool.submit(keep, *pair) for pair in work]
            try:
                yield
            finally:
                stop.set()
        for client in clients:
            client.result()

    def chat(self, server: Server, stop: threading.Event) -> None:
        client = Socket(server)
        with client.socket:
            acknowledged = self.messages[client.conversation] = []
            for turn in range(20):
                if stop.is_set():
                    break
                message = ("read planning " if turn % 3 == 2 else "") + self.stamp()
                client.ask("send_message", message=message)
                acknowledged.append(message)
                acknowledged.append(client.reply())

    def edit(self, server: Server, stop: threading.Event) -> None:
        stamp = self.stamp()
        skill = server.add_skill(stamp, **content(stamp))
        self.revisions[skill, 1] = stamp
        for _ in range(30):
            if stop.is_set():
                break
            stamp = self.stamp()
            self.revisions[skill, server.api(f"PATCH /skills/{skill}", content(stamp))["revision"]] = stamp

    def check(self, server: Server) -> None:
        """All that was acknowledged is there, in order and once, and every stored revision is whole."""
        for conversation, acknowledged in self.messages.items():
            stored = server.texts(conversation)
            assert stored[: len(acknowledged)] == acknowledged
            assert len(stored) <= len(acknowledged) + 2 and len(set(stored)) == len(stored)
        found = {}
        skills = [skill for skill in server.items("/spaces/home/skills") if skill["source"] == "space"]
        for skill in skills:
            for number in range(1, skill["revision"] + 1):
                path, at = f"/skills/{skill['id']}", f"?revision={number}"
                revision = server.api(f"GET {path}{at}")
                found[skill["id"], number] = revision["description"]
                files = [
                    {"path": f, "text": server.request(f"GET /api{path}/files/{f}{at}")[1].decode()}
                    for f in FILES
                ]
                expected = content(revision["description"])
                assert (revision["instructions"], files) == (expected["instructions"], expected["files"])
        assert self.revisions.items() <= found.items()
        assert server.api("GET /spaces/home")["skill_count"] == len(skills)

    def check_new_turns(self, server: Server) -> None:
        for conversation in [conversation["id"] for conversation in server.items("/conversations")]:
            until(lambda path=f"GET /conversations/{conversation}": not server.api(path)["busy"])
            assert server.say(conversation, "again") == "re: again"

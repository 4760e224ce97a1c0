"""Records conversations as a released build stores and serves them, to hold later builds to the same.

Run it in e2e/, with that build in KNOWHOW_BINARY: `python -m production.recording`.
"""

import base64
import json
from pathlib import Path
from typing import Any

from rig.knowhow import Server

from .sample import sampled_server, save

FOLDER = Path(__file__).parent / "recordings"
PICTURE = b"\x89PNG\x00\xff"
SECRET = "HUNTER2"
ASKED_ABOUT = ["refunds", "keys", "planning", "filler-3", "dropped", "nothing"]


def fill(server: Server) -> None:
    refunds, keys = (
        server.add_skill("refunds", "First."),
        server.add_skill("keys", description=f"Keys {SECRET}"),
    )
    dropped, purged = server.add_skill("dropped"), server.add_skill("purged")
    conversation = server.begin()
    data_url = f"data:image/png;base64,{base64.b64encode(PICTURE).decode()}"
    images = [{"url": data_url, "detail": "low"}, {"url": "https://example.com/a.png"}, {"url": data_url}]
    server.say(conversation, "Look", images=images)
    server.say(conversation, "read purged", skill="purged")
    server.api(f"POST /skills/{purged}/purge")
    server.say(conversation, "read keys", skill="refunds")
    server.api(f"PATCH /skills/{refunds}", {"instructions": "Second."})
    server.api(f"DELETE /skills/{dropped}")
    server.api(f"PUT /spaces/home/pins/{keys}", {"pinned": True})
    for fillers in range(12), range(12, 60), range(60, 200):
        for n in fillers:
            server.add_skill(f"filler-{n}", description=f"Fills the list, as number {n}. " * 8)
        for message in "About refunds", "find keys", "read refunds", "read kyes":
            server.say(conversation, message)
    server.say(conversation, "Plan", skill="planning")
    for _ in range(4):
        server.say(conversation, "So long that it is summarized. " * 100)


def served(server: Server) -> dict[str, Any]:
    """What the routes that read past turns give."""
    (conversation,) = (f"/conversations/{item['id']}" for item in server.items("/conversations"))
    answers = {
        path: server.api(f"GET {path}") for path in [f"{conversation}/export", f"{conversation}/turns"]
    }
    for turn in (f"{conversation}/turns/{item['id']}" for item in server.items(f"{conversation}/turns")):
        answers[f"{turn}/trace"] = server.api(f"GET {turn}/trace")
        answers[f"{turn}/why"] = [
            server.api(f"GET {turn}/why?skill={name}")["reason"] for name in ASKED_ABOUT
        ]
        sections = server.api(f"GET {turn}/prompt")["sections"]
        answers[f"{turn}/prompt"] = [[s["name"], s["bytes"], s["content"] is None] for s in sections]
    return answers


def main() -> None:
    with sampled_server() as (server, database, version):
        fill(server)
        save(database, FOLDER / f"{version}.sql")
        lines = (f"{json.dumps(path)}: {json.dumps(answer)}" for path, answer in served(server).items())
        (FOLDER / f"{version}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()

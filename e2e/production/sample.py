"""Stores what a build of Knowhow writes, so that later builds can be tested on it.

Run it for each new schema version, in e2e/: `python -m production.sample`.
"""

import base64
import re
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from rig.basics import ROOT
from rig.knowhow import Server, Socket

from .model import Model

FOLDER = ROOT / "crates/store/tests/samples"
PICTURE = b"\x89PNG\x00\xff"
# Large enough to be stored in chunks.
ZEROS = bytes((1 << 20) + 1)
GREETING = "Grüß 訪問者, 'hello'\n\ttwice"


def fill(server: Server, version: int) -> None:
    server.api("POST /users", {"name": "ann"})
    server.api("POST /spaces", {"name": "lab"})
    server.api("PUT /spaces/lab/members/ann", {"role": "manager"})
    server.api("POST /tokens", {"user": "ann", "label": "laptop"})
    server.api("POST /spaces/home/guest-tokens", {"user": "visitor"})
    report = server.add_skill("report", "First.", files=[{"path": "logo.png", "base64": "iVBORwD/"}])
    server.api(f"PATCH /skills/{report}", {"instructions": "Second."})
    server.api(f"DELETE /skills/{server.add_skill('dropped')}")
    if version >= 6:
        server.api(f"PUT /spaces/home/pins/{report}", {"pinned": True})
        server.api("GET /spaces/home/search?query=report&wait=true")
        server.api("POST /spaces/home/share-links", {"label": "team"})
    conversation = server.begin()
    Socket(server, conversation).socket.close()
    server.say(conversation, GREETING, skill="report")
    server.say(conversation, "read report")
    if version >= 13:
        fill_workspace(server, report, conversation)
    for _ in range(4):
        server.say(conversation, "So long that it is summarized. " * 100)


def fill_workspace(server: Server, skill: str, conversation: str) -> None:
    server.api("POST /spaces/home/domains", {"domain": "api.example.com"})
    server.api(f"POST /spaces/home/skills/{skill}/secrets", {"name": "KEY", "value": "not-a-real-key"})
    server.api("PUT /spaces/lab/skills/app:planning/enabled", {"enabled": False})
    large = server.api(f"POST /conversations/{conversation}/attachments?name=zeros", ZEROS)
    picture = {"name": "a.png", "url": f"data:image/png;base64,{base64.b64encode(PICTURE).decode()}"}
    turn = {"message": "work", "files": [{"name": "zeros", "digest": large["digest"]}, picture]}
    server.api(f"POST /conversations/{conversation}/turns", turn)


def check_workspace(server: Server, skill: str, conversation: str) -> None:
    assert server.items("/spaces/home/domains") == [{"domain": "api.example.com"}]
    assert [secret["name"] for secret in server.items(f"/spaces/home/skills/{skill}/secrets")] == ["KEY"]
    assert [off["name"] for off in server.items("/spaces/lab/skills") if not off["enabled"]] == ["planning"]
    for path, content in [("zeros", ZEROS), ("a.png", PICTURE), ("outputs/done", b"done\n")]:
        assert server.request(f"GET /api/conversations/{conversation}/files/{path}") == (200, content)


def check(server: Server, version: int) -> None:
    """What `fill` stored, as any later version must serve it."""
    assert [(member["name"], member["role"]) for member in server.items("/spaces/lab/members")] == [
        ("ann", "manager")
    ]
    assert "laptop" in [token["label"] for token in server.items("/tokens")]
    (report,) = (skill["id"] for skill in server.items("/spaces/home/skills") if skill["source"] == "space")
    assert [server.api(f"GET /skills/{report}?revision={n}")["instructions"] for n in (1, 2)] == [
        "First.",
        "Second.",
    ]
    assert server.request(f"GET /api/skills/{report}/files/logo.png") == (200, PICTURE)
    (conversation,) = (conversation["id"] for conversation in server.items("/conversations"))
    texts, turns = server.texts(conversation), server.items(f"/conversations/{conversation}/turns")
    count = 7 if version >= 13 else 6
    assert (len(texts), texts[0]) == (2 * count, GREETING)
    assert [turn["status"] for turn in turns] == ["answered"] * count
    if version >= 13:
        check_workspace(server, report, conversation)
    assert any("compaction" in turn["prefix_changes"] for turn in turns)
    for turn in turns:
        assert server.api(f"GET /conversations/{conversation}/turns/{turn['id']}/prompt")["sections"]
    assert server.say(conversation, "again", skill="report") == "re: again"


def load(dump: Path, path: Path) -> None:
    with closing(sqlite3.connect(path)) as database:
        database.executescript(dump.read_text())


@contextmanager
def sampled_server(**env: str) -> Iterator[tuple[Server, sqlite3.Connection, int]]:
    """A server on a new database, with a connection to that and its schema's version."""
    with tempfile.TemporaryDirectory() as home, Model() as model:
        env |= {"KNOWHOW_MODEL": "mock", "KNOWHOW_MODEL_URL": model.url, "KNOWHOW_MODEL_CONTEXT": "4000"}
        server = Server(Path(home), "--database=sqlite:sample.db", KNOWHOW_EMBEDDING_URL=model.url, **env)
        try:
            server.api("GET /me")
            with closing(sqlite3.connect(Path(home, "sample.db"))) as database:
                (version,) = database.execute("SELECT MAX(version) FROM migrations").fetchone()
                yield server, database, version
        finally:
            server.kill()


def save(database: sqlite3.Connection, path: Path) -> None:
    dump = "\n".join(database.iterdump()) + "\n"
    path.parent.mkdir(exist_ok=True)
    path.write_text(re.sub(r"X'(0{2000,})'", lambda found: f"zeroblob({len(found[1]) // 2})", dump))


def main() -> None:
    with sampled_server(KNOWHOW_EMBEDDING_MODEL="mock") as (server, database, version):
        fill(server, version)
        save(database, FOLDER / f"{version}.sql")


if __name__ == "__main__":
    main()

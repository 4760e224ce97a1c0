"""Conversations that a released build stored read the same after an upgrade, and go on."""

import hashlib
import json
import sqlite3
from contextlib import closing

import pytest

from rig.basics import ROOT
from rig.knowhow import run

from . import recording, sample


def literal(value):
    if isinstance(value, bytes):
        return f"'\\x{value.hex()}'"
    return "NULL" if value is None else "'" + str(value).replace("'", "''") + "'"


def copy_to_postgres(path, postgres, url):
    """The database as its own version would have made it there."""
    with closing(sqlite3.connect(path)) as source:
        (version,) = source.execute("SELECT MAX(version) FROM migrations").fetchone()
        script = [
            f"CREATE SCHEMA {url.rpartition('schema=')[2]};",
            "CREATE TABLE migrations (version BIGINT PRIMARY KEY);",
            "CREATE TABLE receipts (id TEXT PRIMARY KEY, created_at BIGINT NOT NULL);",
        ]
        for number in range(1, version + 1):
            (migration,) = ROOT.glob(f"crates/store/src/migrations/{number}_*.sql")
            script.append(migration.read_text().replace(" TEXT", ' TEXT COLLATE "C"'))
        script.append("SET session_replication_role = replica; DELETE FROM spaces; DELETE FROM users;")
        for (table,) in source.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
            rows = source.execute(f"SELECT * FROM {table}")
            script += (f"INSERT INTO {table} VALUES ({', '.join(map(literal, row))});" for row in rows)
    postgres.sql(url, "\n".join(script))


def as_far_as(old, new):
    """`new` without the fields that have been added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_far_as(old[key], value) for key, value in new.items() if key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [as_far_as(*pair) for pair in zip(old, new, strict=True)]
    return new


@pytest.mark.parametrize("way", ["in place", "restored"])
@pytest.mark.parametrize("dump", sorted(recording.FOLDER.glob("*.sql")), ids=lambda path: path.stem)
def test_past_turns_read_the_same(serve, database, model, dump, way, tmp_path, request):
    sample.load(dump, tmp_path / "old.db")
    if way == "restored":
        assert run(tmp_path, "restore", "old.db", "--database", database).returncode == 0
    elif database.startswith("sqlite"):
        database = f"sqlite:{tmp_path}/old.db"
    else:
        copy_to_postgres(tmp_path / "old.db", request.getfixturevalue("postgres"), database)
    server = serve(database, KNOWHOW_MODEL_CONTEXT="4000")
    expected, served = json.loads(dump.with_suffix(".json").read_text()), recording.served(server)
    for path, answer in expected.items():
        assert as_far_as(answer, served[path]) == answer, path

    (conversation,) = (item["id"] for item in server.items("/conversations"))
    digest = hashlib.sha256(recording.PICTURE).hexdigest()
    assert server.request(f"GET /api/conversations/{conversation}/attachments/{digest}") == (
        200,
        recording.PICTURE,
    )
    assert server.say(conversation, "again") == "re: again"
    assert len(model.bodies) == 1 and b"shortened to this summary" in model.bodies[0]

    (keys,) = server.api("GET /spaces/home/skills?name=keys")["items"]
    server.api(f"POST /skills/{keys['id']}/purge")
    assert run(tmp_path, "backup", "purged.db", "--database", database).returncode == 0
    with closing(sqlite3.connect(tmp_path / "purged.db")) as backup:
        copies = [line[:60] for line in backup.iterdump() if recording.SECRET in line]
    assert copies == []

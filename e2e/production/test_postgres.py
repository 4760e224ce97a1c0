"""What only PostgreSQL can get wrong, and the Rust tests once more on it."""

import contextlib
import json
import os
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rig.basics import ROOT, until
from rig.certificate import make_certificate
from rig.knowhow import run
from rig.postgres import programs


@pytest.mark.parametrize("crate", ["store", "server"])
def test_the_rust_tests_pass_on_it(postgres, crate):
    build = [
        "cargo",
        "test",
        "--workspace",
        "--test=it",
        "--no-run",
        "--message-format=json-render-diagnostics",
    ]
    built = map(json.loads, subprocess.check_output(build, cwd=ROOT, text=True).splitlines())
    programs = {
        Path(item["manifest_path"]).parent: item["executable"]
        for item in built
        if item.get("executable") and item["target"]["name"] == "it"
    }
    folder, url = (ROOT / "crates" / crate).resolve(), postgres.new_url()
    schemas = "SELECT COUNT(*) FROM pg_namespace WHERE nspname LIKE 'test%'"
    before = int(postgres.sql(url, schemas))
    env = {**os.environ, "KNOWHOW_TEST_POSTGRES": postgres.server_url}
    subprocess.run([programs[folder], "--quiet"], cwd=folder, env=env, check=True)
    assert int(postgres.sql(url, schemas)) > before + 5


def test_tls_is_verified_and_no_error_shows_the_password(serve, postgres, tmp_path):
    url = postgres.new_url()
    server = serve(f"{url}&sslmode=verify-full&sslrootcert={postgres.certificate}&application_name=secure")
    assert server.say(server.begin(), "hi") == "re: hi"
    sessions = "pg_stat_ssl JOIN pg_stat_activity USING (pid)"
    uses_tls = f"SELECT DISTINCT ssl FROM {sessions} WHERE application_name = 'secure'"
    assert postgres.sql(url, uses_tls) == "t"

    other_name = url.replace("127.0.0.1", "localhost")
    for wrong, words in [
        (f"{url}&sslmode=require", "certificate"),
        (f"{url}&sslrootcert={make_certificate(tmp_path, 'stranger')}", "certificate"),
        (f"{other_name}&sslrootcert={postgres.certificate}", "not valid for name"),
        (f"{url}&sslrootcert=absent.pem", "absent.pem can't be read"),
        (url.replace("word", "wordy"), "password authentication failed"),
        (f"{url}&sslmode=always", "`sslmode` is"),
        (f"{url}&colour=red", "colour"),
        (f"{postgres.server_url}?schema=a;b", "`schema` is"),
    ]:
        error = run(tmp_path, "skill", "list", "--database", wrong).stderr
        assert words in error and "p%40ss" not in error and "p@ss" not in error


def test_a_newer_schema_is_refused_and_not_touched(serve, postgres, tmp_path):
    url = postgres.new_url()
    server = serve(url)
    server.add_skill("kept")
    assert run(tmp_path, "backup", "old", "--database", url).returncode == 0
    server.add_skill("later")
    postgres.sql(url, "INSERT INTO migrations VALUES (999)")
    assert server.request("GET /readyz")[0] == 503
    for command in [["serve"], ["backup", "new"], ["restore", "old", "--replace"]]:
        assert "schema version 999" in run(tmp_path, *command, "--database", url).stderr
    assert postgres.sql(url, "SELECT name FROM skills ORDER BY name") == "kept\nlater"


def test_a_purge_leaves_no_row_with_the_secret(serve, postgres):
    url = postgres.new_url()
    server = serve(url)
    skill, conversation = server.add_skill("leak", "hunter2", description="hunter2"), server.begin()
    server.say(conversation, "read leak")
    dump = [programs() / "pg_dump", "--schema", url.rpartition("=")[2], postgres.server_url]
    secret = [b"hunter2", b"hunter2".hex().encode()]
    assert all(form in subprocess.check_output(dump) for form in secret)
    server.api(f"POST /skills/{skill}/purge")
    assert not any(form in subprocess.check_output(dump) for form in secret)
    assert server.api("GET /spaces/home")["skill_count"] == 0


class Cutter:
    """A relay to the database. Once armed, it cuts the next COMMIT, before or after passing it on."""

    def __init__(self, port):
        self.listener, self.armed, self.cuts = socket.create_server(("127.0.0.1", 0)), None, 0
        threading.Thread(target=self.accept, args=(port,), daemon=True).start()

    def accept(self, port):
        with contextlib.suppress(OSError):
            while client := self.listener.accept()[0]:
                database = socket.create_connection(("127.0.0.1", port))
                for ends in [(client, database), (database, client)]:
                    threading.Thread(target=self.pump, args=ends, daemon=True).start()

    def pump(self, source, sink):
        # The answer to a COMMIT has the same word, under another letter.
        marks = {"before": b"Q\0\0\0\x0bCOMMIT", "after": b"C\0\0\0\x0bCOMMIT"}
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if (armed := self.armed) and marks[armed] in data:
                    self.armed, self.cuts = None, self.cuts + 1
                    break
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)
            source.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_commit_that_gets_no_answer_is_applied_once(serve, postgres, when):
    cutter = Cutter(postgres.port)
    server = serve(postgres.new_url().replace(f":{postgres.port}/", f":{cutter.listener.getsockname()[1]}/"))
    conversation, skill = server.begin(), server.add_skill("edited")
    for n in range(3):
        cutter.armed = when
        assert server.say(conversation, f"turn {n}") == f"re: turn {n}"
        cutter.armed = when
        assert server.api(f"PATCH /skills/{skill}", {"instructions": f"Text {n}."})["revision"] == n + 2
    assert cutter.cuts == 6
    assert server.texts(conversation) == [text for n in range(3) for text in (f"turn {n}", f"re: turn {n}")]
    cutter.listener.close()


def test_a_write_that_loses_a_deadlock_is_tried_again(serve, postgres):
    url = postgres.new_url()
    # A waiter looks for a deadlock only once, so this one must not look before there is one.
    server = serve(f"{url}&options=-cdeadlock_timeout%3D4s")
    skill = server.add_skill("wanted")
    with (
        subprocess.Popen(postgres.psql(url), stdin=-1, stdout=-1, text=True) as rival,
        ThreadPoolExecutor() as pool,
    ):
        print(
            "SET deadlock_timeout = '1min'; BEGIN; SELECT 1 FROM skills FOR UPDATE;",
            file=rival.stdin,
            flush=True,
        )
        rival.stdout.readline()
        edit = pool.submit(server.api, f"PATCH /skills/{skill}", {"instructions": "New."})
        until(lambda: postgres.sql(url, "SELECT 1 FROM pg_locks WHERE NOT granted"))
        rival.communicate("UPDATE spaces SET archived = 0; COMMIT;\n", timeout=60)
        assert (rival.returncode, edit.result()["revision"]) == (0, 2)
    assert "deadlock detected" in (postgres.folder / "log").read_text()

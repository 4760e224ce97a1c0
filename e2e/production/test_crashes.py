"""What was acknowledged survives `kill -9`, a crash of the database and a full disk."""

import os
import random
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from rig.basics import until
from rig.knowhow import Refused, Socket
from rig.postgres import Postgres, own_folder

from .load import Load


def test_fifty_kills_lose_nothing(serve, database):
    load = Load()
    for _ in range(50):
        server = serve(database)
        with load.on([server]):
            load.wait_for_more()
            time.sleep(random.uniform(0, 0.05))
            server.kill()
    assert load.refusals == []

    server = serve(database)
    load.check(server)
    load.check_new_turns(server)
    turns = [
        turn
        for conversation in load.messages
        for turn in server.items(f"/conversations/{conversation}/turns")
    ]
    interrupted = sum(turn["status"] == "interrupted" for turn in turns)
    assert interrupted > 0, "no kill hit a turn"
    print(f"{load.counts()} messages and revisions; {interrupted} interrupted")


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_replicas_ride_out_a_restart_of_the_database(serve, postgres, mode):
    url, load = postgres.new_url(), Load()
    servers = [serve(url), serve(url)]
    with load.on(servers):
        load.wait_for_more()
        postgres.stop(mode)
        try:
            until(lambda: load.refusals)
            for server in servers:
                assert [server.request(f"GET /{check}")[0] for check in ("healthz", "readyz")] == [200, 503]
                with pytest.raises(Refused, match="unavailable") as refusal:
                    server.begin()
                assert refusal.value.status == 503
        finally:
            postgres.start()
        load.wait_for_more()

    assert {refusal.code for refusal in load.refusals} == {"UNAVAILABLE"}
    assert [server.request("GET /readyz")[0] for server in servers] == [200, 200]
    load.check(servers[0])
    load.check_new_turns(servers[1])
    print(f"{load.counts()} messages and revisions; {len(load.refusals)} refusals")


def test_a_reply_that_ends_while_the_database_is_down_is_stored_when_it_is_back(serve, postgres, model):
    server = serve(postgres.new_url())
    client = Socket(server)
    client.ask("send_message", message="wait")
    client.until("stream_token")
    postgres.stop()
    try:
        model.release.set()
        client.until("stream_token")
    finally:
        postgres.start()
    assert client.reply() == "re: wait"
    assert server.texts(client.conversation) == ["wait", "re: wait"]


@pytest.fixture
def disk():
    """A small file system that only the tests' own processes see: its path, a command that runs another
    there, and a file on it that can be reached from here."""
    folder, is_root = own_folder(), os.geteuid() == 0
    unshare = ["unshare", "--mount"] + ([] if is_root else ["--map-current-user", "--keep-caps"])
    script = 'mount -t tmpfs -o size=80m,mode=777 none "$0" && echo mounted && exec cat'
    with subprocess.Popen([*unshare, "sh", "-c", script, folder], stdin=-1, stdout=-1, text=True) as holder:
        assert holder.stdout.readline() == "mounted\n", "this test needs root, or user namespaces"
        enter = ["nsenter", f"--target={holder.pid}", "--mount"] + (
            [] if is_root else ["-U", "--preserve-credentials"]
        )
        yield folder, enter, Path(f"/proc/{holder.pid}/root{folder}/ballast")
    shutil.rmtree(folder)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_full_disk_gives_errors_and_no_false_acknowledgement(serve, disk, kind, request):
    folder, enter, ballast = disk
    url, prefix = f"sqlite:{folder}/knowhow.db", enter
    if kind == "postgres":
        postgres = Postgres(folder / "data", enter)
        request.addfinalizer(postgres.close)
        url, prefix = postgres.new_url(), ()
    server, load = serve(url, prefix=prefix), Load()
    with load.on([server]):
        load.wait_for_more()
        subprocess.run(["dd", "if=/dev/zero", f"of={ballast}", "bs=4096"], capture_output=True)
        until(lambda: len(load.refusals) >= 20)
        ballast.unlink()
        if kind == "postgres":
            # It may have stopped, if its log was what had no room.
            postgres.restart()
        load.wait_for_more()

    assert any("disk is full" in str(refusal) or "No space left" in str(refusal) for refusal in load.refusals)
    server.kill()
    server = serve(url, prefix=prefix)
    load.check(server)
    load.check_new_turns(server)
    print(f"{load.counts()} messages and revisions; refusals: {sorted({str(r) for r in load.refusals})}")

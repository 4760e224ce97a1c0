"""The database has each workspace, and a server's disk has only a copy."""

import pytest

from rig.basics import until
from rig.knowhow import Socket, run
from rig.postgres import Postgres
from rig.worker import plan, read, work

RESTORED = "Packages that you installed are gone"


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    if request.param == "sqlite":
        yield f"sqlite:{tmp_path}/knowhow.db"
        return
    postgres = Postgres()
    yield postgres.new_url()
    postgres.close()


def test_two_replicas_take_turns_and_a_deletion_on_one_reaches_the_other(serve, database):
    one = serve("--database", database)
    id, chat = one.add_skill("s", files=[{"path": "word", "text": "skill"}]), one.begin()
    two = serve("--database", database)
    first = "mkdir a; seq 500000 > a/big; echo 'echo ran' > a/run; chmod +x a/run; touch old empty ~/package"
    work(one, chat, read("s"), first)

    [seen] = work(two, chat, "seq 500000 | cmp - a/big && a/run; cat /skills/s/word; ls ~; rm old").results
    assert RESTORED in seen and seen.endswith("]\nran\nskill")
    [seen] = work(one, chat, "ls; ls ~").results
    assert RESTORED in seen and seen.endswith("]\na\nempty\noutputs")
    assert work(one, chat, "echo again").results == ["again"]

    # Domains and secrets are in the database too.
    one.api("POST /spaces/home/domains", {"domain": "example.test"})
    one.api(f"POST /spaces/home/skills/{id}/secrets", {"name": "KEY", "value": "12345678"})
    doomed = one.begin()
    assert work(two, doomed, "echo $KEY", skill="s").results == ["[secret KEY]"]
    work(one, doomed, "true")
    one.api(f"DELETE /conversations/{doomed}")
    one.api(f"POST /skills/{id}/purge")
    assert [copy.name for copy in one.copies.iterdir()] == [chat] and not (
        one.copies / chat / "skills/s"
    ).exists()
    until(lambda: not (two.copies / doomed).exists() and not (two.copies / chat / "skills/s").exists())
    assert work(two, chat, "ls /skills").results[0].endswith("[No output]")


def test_a_crash_keeps_the_copy_and_a_restored_backup_replaces_it(serve):
    server = serve()
    chat = server.begin()
    work(server, chat, "echo saved > file; touch ~/package")
    assert run(server.home, "backup", "backup.db", "--data=data").returncode == 0
    work(server, chat, "echo later > file; touch more")
    server.kill()
    server.start()
    assert work(server, chat, "cat file; ls ~").results == ["later\npackage"]

    restored = run(server.home, "restore", "backup.db", "--data=data", "--replace")
    assert restored.returncode == 0, restored.stderr
    [seen] = work(server, chat, "cat file; ls").results
    assert RESTORED in seen and seen.endswith("]\nsaved\nfile\noutputs")


def test_what_doesnt_fit_is_said_and_an_idle_copy_leaves_the_disk(serve):
    server = serve(config="[sandbox]\nsaved_mib = 1\nidle_seconds = 1")
    chat, busy = server.begin(), Socket(server)
    busy.send("send_message", message=plan("touch mine; sleep 1000"))
    until((server.copies / busy.conversation / "data/mine").exists)
    upload = server.api(f"POST /conversations/{chat}/attachments?name=given", bytes(2 << 20))
    make = "mkdir node_modules; truncate -s 600K outputs/report scratch node_modules/a; truncate -s 101M huge"
    done = work(server, chat, make, files=[upload])
    notice = (
        '"huge" (over the limit of 100 MiB for a file), "scratch" (past the limit of 1 MiB for all files).'
    )
    assert notice in done.results[0] and notice in done.remark and list(done.files) == ["report"]

    until(lambda: not (server.copies / chat).exists())
    assert (server.copies / busy.conversation / "data/mine").exists()
    assert work(server, chat, "ls . outputs").results[0].endswith(".:\ngiven\noutputs\n\noutputs:\nreport")


def test_deleting_a_user_without_a_server_removes_their_copies(server):
    server.api("POST /users", {"name": "ann"})
    server.api("PUT /spaces/home/members/ann", {"role": "member"})
    token = server.api("POST /tokens", {"user": "ann"})["token"]
    hers, mine = server.api("POST /conversations", {}, authorization=f"Bearer {token}")["id"], server.begin()
    work(server, hers, "touch a", token=token)
    work(server, mine, "touch a")
    server.kill()
    removed = run(server.home, "user", "rm", "ann", "--yes", "--data=data")
    assert removed.returncode == 0, removed.stderr
    assert [copy.name for copy in server.copies.iterdir()] == [mine]

"""What an agent can do in its workspace, and what the server makes of what it left there."""

import json
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rig.basics import until
from rig.knowhow import Socket
from rig.postgres import AS_USER, USER
from rig.worker import plan, read, work


def attach(server, conversation, name, content):
    return server.api(f"POST /conversations/{conversation}/attachments?name={name}", content)


def test_an_attachment_goes_in_and_changed_outputs_come_out(server, model):
    chat = server.begin()
    assert work(server, chat).results == [] and not server.copies.exists()

    files = [attach(server, chat, "in.csv", b"a,b\n")]
    done = work(
        server, chat, "pwd; tr a-z A-Z < in.csv | tee outputs/up.csv outputs/same > draft", files=files
    )
    assert "/mnt/data/in.csv" in json.dumps(model.last["messages"])
    assert (done.results, done.files) == (["/mnt/data"], {"same": b"A,B\n", "up.csv": b"A,B\n"})

    done = work(
        server, chat, "touch outputs/same; echo C,D >> outputs/up.csv; rm in.csv", "echo no >&2; exit 3"
    )
    assert (done.results, done.files) == (["[No output]", "no\n[Exit code 3]"], {"up.csv": b"A,B\nC,D\n"})

    done = work(server, chat, "ls; cat draft draft-2", files=[attach(server, chat, "draft", b"new\n")])
    assert (done.results, done.files) == (["draft\ndraft-2\noutputs\nA,B\nnew"], {})
    assert work(server, chat, "cat in.csv", files=files).results == ["a,b"]


def test_output_is_live_and_a_stopped_turn_keeps_its_files(server):
    socket = Socket(server)
    socket.send("send_message", message=plan("echo half > outputs/a; echo st$((1))rted; sleep 1000"))
    while "st1rted" not in json.dumps(socket.until("stream_chunk")):
        pass
    socket.send("cancel")
    socket.until("cancelled")
    until(lambda: not server.api(f"GET /conversations/{socket.conversation}")["busy"])
    assert server.request(f"GET /api/conversations/{socket.conversation}/files/outputs/a") == (200, b"half\n")


def test_long_output_is_cut_in_the_middle_and_saved_whole(server):
    cut, whole = work(
        server, server.begin(), "seq 100000", "seq 100000 | cmp - .logs/1.txt && echo same"
    ).results
    assert cut.startswith("1\n2\n") and cut.endswith("\n100000") and len(cut) < 21_000
    assert "[568895 bytes are left out here. The whole output is in /mnt/data/.logs/1.txt]" in cut
    assert whole == "same"


def test_each_limit_is_named_while_another_conversation_goes_on(serve):
    limits = "command_seconds = 3\nmemory_mib = 64\nprocesses = 32\ndisk_mib = 8\noutput_mib = 1"
    server = serve(config=f"[sandbox]\n{limits}")
    runaways = {
        "while :; do :; done": "the time limit of 3 s",
        "tail /dev/zero": "the memory limit of 64 MiB",
        "while :; do sleep 100 & done": "the limit of 32 processes and threads",
        "cat /dev/zero > full": "the disk limit of 8 MiB",
        "yes": "the output limit of 1 MiB",
    }
    for command, limit in runaways.items():
        with ThreadPoolExecutor() as pool:
            stopped = pool.submit(work, server, server.begin(), command)
            assert work(server, server.begin(), "echo fine").results == ["fine"]
        assert stopped.result().results[0].endswith(f"[Stopped: it reached {limit}]")


def test_200_conversations_run_commands_at_once(server):
    def job(number):
        return work(server, server.begin(), f"echo {number} > outputs/n", "cat outputs/n")

    assert server.address
    with ThreadPoolExecutor(200) as pool:
        for number, done in enumerate(pool.map(job, range(200))):
            assert (done.results[1], done.files) == (str(number), {"n": b"%d\n" % number})


def test_a_skill_is_there_once_it_is_read_or_named_and_at_that_revision(server):
    files = [{"path": "run.sh", "text": "echo one"}]
    id, chat, run = server.add_skill("s", files=files), server.begin(), "sh /skills/s/run.sh"
    before, text, after = work(
        server, chat, "ls /skills", read("s"), f"{run}; echo x > /skills/s/run.sh"
    ).results
    assert (before, after) == ("[No output]", "one")
    assert "files are in /skills/s," in text and "can't be run" not in text
    assert work(server, server.begin(), run, skill="s").results == ["one"]

    server.api(f"PATCH /skills/{id}", {"files": [{"path": "run.sh", "text": "echo two"}]})
    shutil.rmtree(server.copies)
    old, _, new = work(server, chat, run, read("s"), f"{run}; head -2 /skills/s/SKILL.md").results
    assert old.endswith("]\none") and new == "two\n---\nname: s"


def test_the_paths_of_other_agents_work(server):
    script = '#!/bin/sh\ncat "$(dirname "$0")/../assets/word"'
    files = [{"path": "scripts/say.sh", "text": script}, {"path": "assets/word", "text": "hello"}]
    server.add_skill("s", "Run {baseDir}/scripts/say.sh, not ${baseDir}.", files=files)
    server.add_skill("other")
    folders = [".", "$SKILL_DIR", "${CLAUDE_SKILL_DIR}", "${CLAUDE_PLUGIN_ROOT}", "~/.claude/skills/s"]
    commands = [f"{folder}/scripts/say.sh" for folder in [*folders, "${CLAUDE_PLUGIN_ROOT}/skills/s"]]
    text, _, *said, left = work(server, server.begin(), read("s"), read("other"), *commands, "ls").results
    assert text.startswith("Run /skills/s/scripts/say.sh, not ${baseDir}.")
    assert (said, left) == (["hello"] * len(commands), "outputs")


def test_an_edit_in_a_folder_of_skills_reaches_the_next_turn(serve, tmp_path):
    (tmp_path / "skills/s").mkdir(parents=True)
    (tmp_path / "skills/s/SKILL.md").write_text("---\ndescription: D.\n---\nDo it.")
    (script := tmp_path / "skills/s/run.sh").write_text("echo one")
    server = serve("--skills", tmp_path / "skills")
    chat = server.begin()
    assert work(server, chat, "sh /skills/s/run.sh", skill="s").results == ["one"]
    script.write_text("echo two")
    assert work(server, chat, "sh /skills/s/run.sh").results == ["two"]


def test_files_are_written_and_looked_at(server, model):
    def create(path, text=""):
        return {"tool": "create_file", "path": path, "text": text}

    def view(path, **more):
        return {"tool": "view_file", "path": path, **more}

    script = "from PIL import Image\nim = Image.new('RGB', (9, 9))\nim.save('/tmp/a.png')\nim.save('a.pdf')"
    steps = [create("/mnt/data/src/a.py", script), "python src/a.py", view("/tmp/a.png"), view("a.pdf")]
    wrong = [
        view("a.pdf", page=2),
        view("src/a.py"),
        view("none"),
        create("../a"),
        create("src"),
        {"tool": "bash"},
    ]
    results = work(server, server.begin(), *steps, *wrong).results
    assert json.dumps(model.last["messages"]).count("data:image/png;base64,") == 2
    expected = [
        "Wrote 90 bytes",
        "[No output]",
        "The image",
        "Page 1 of 1",
        "Its last page is 1",
        "isn't a PNG",
    ]
    expected += ["no such file", "under /mnt/data", "is a directory", "Give `command`"]
    for result, words in zip(results, expected, strict=True):
        assert words in result


def test_the_server_follows_no_link_and_opens_no_special_file(server, tmp_path):
    (private := tmp_path / "private").mkdir()
    (private / "file").write_text("the server's")
    server.add_skill("s", files=[{"path": "file", "text": "the skill's"}])
    links = {
        "outputs/leak": "/file",
        "folder": "",
        ".logs": "",
        "/skills/s": "",
        "in": "/file",
        "made": "/file",
    }
    traps = "; ".join(f"ln -s {private}{target} {name}" for name, target in links.items())
    chat = server.begin()
    done = work(server, chat, f"{traps}; mkfifo outputs/pipe")
    assert not done.files
    for told in done.results[0], done.remark:
        assert '"outputs/leak" (a link or a special file), "outputs/pipe" (a link' in told

    writes = [{"tool": "create_file", "path": path, "text": "written"} for path in ("folder/file", "made")]
    steps = [*writes, read("s"), "seq 100000", "cat in made /skills/s/file"]
    done = work(server, chat, *steps, files=[attach(server, chat, "in", b"attached")])
    assert "not a directory" in done.results[0] and done.results[-1] == "attachedwrittenthe skill's"
    assert done.remark == ""
    server.api(f"DELETE /conversations/{chat}")
    assert [(file.name, file.read_text()) for file in private.iterdir()] == [("file", "the server's")]


@pytest.fixture
def users_home():
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, USER.pw_uid, USER.pw_gid)
        yield Path(home)


def test_a_server_that_isnt_root_saves_and_deletes_whatever_a_script_left(users_home, serve):
    # That user may have no right to the binary's folder.
    prefix = ["sh", "-c", f'exec 9< "$0"; exec {" ".join(AS_USER)} /proc/self/fd/9 "$@"']
    server = serve(home=users_home, prefix=prefix, KNOWHOW_SANDBOX_CACHE="")
    chat, deep = server.begin(), "/".join("d" * 1000)
    locked = "mkdir -p outputs/a/b; echo x > outputs/a/b/c; chmod 0 outputs/a/b/c outputs/a/b outputs/a ."
    assert work(server, chat, locked).files == {"c": b"x\n"}
    assert "too deep" in work(server, chat, f"mkdir -p {deep}; echo > {deep}/e; chmod 0 d/d").remark
    server.api(f"DELETE /conversations/{chat}")
    assert list(server.copies.iterdir()) == []

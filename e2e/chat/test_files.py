"""Files from the disk go with a message, and a reply's files are saved."""

import json

from rig import printer
from rig.mock import call


def test_a_file_is_attached_and_a_reply_never_saves_over_another(home, actor, chat):
    home.env["KNOWHOW_SANDBOX"] = "off"
    home.configure(printer.CONFIG)
    home.write("my notes.txt", "words")
    home.write("made/report.txt", "new")
    home.write("made/.profile", "echo")
    home.write("report.txt", "mine")
    terminal = chat()
    assert "missing.txt can't be read" in terminal.enter("/attach missing.txt")
    assert "my notes.txt goes with your next message" in terminal.enter("/attach my\\ notes.txt")
    actor.will(call("fetch", paths=[str(home.folder / "made" / name) for name in ("report.txt", ".profile")]))
    shown = terminal.enter("")
    assert "words" in actor.requests[0]["messages"][-1]["content"]
    assert "Saved ./report-2.txt" in shown
    saved = [(home.folder / name).read_text() for name in ("report.txt", "report-2.txt", "_profile")]
    assert saved == ["mine", "new", "echo"]
    terminal.enter("Thanks")
    assert actor.requests[-1]["messages"][-1]["content"] == "Thanks"


def test_a_script_sends_files_and_learns_where_the_replys_are(home, actor):
    home.configure(printer.CONFIG)
    home.write("a.txt", "words")
    actor.will(call("fetch", paths=[str(home.folder / "a.txt")]))
    run = home.run("chat", "--file", "a.txt", "-m", "Copy it", "--save-to", "out", "--json")
    assert [file["path"] for file in json.loads(run.stdout)["files"]] == ["out/a.txt"]
    assert (home.folder / "out/a.txt").read_text() == "words"

    with (home.folder / "huge.zip").open("wb") as huge:
        huge.truncate((100 << 20) + 1)
    run = home.run("chat", "--file", "huge.zip", "-m", "Look")
    assert run.returncode == 1 and "huge.zip is over the limit of 100 MB" in run.stderr
    assert len(actor.requests) == 2

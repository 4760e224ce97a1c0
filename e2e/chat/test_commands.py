"""Commands in the real sandbox, as the terminal shows them."""

import os

import pytest

from rig import journey
from rig.mock import call
from rig.terminal import CTRL_C, ENTER
from rig.worker import sandbox_variables


@pytest.fixture(autouse=True)
def sandbox(home):
    home.env |= sandbox_variables() | {"PATH": os.environ["PATH"]}


def test_a_spreadsheet_becomes_a_word_report(home, actor, chat):
    (home.folder / journey.NAME).write_bytes(journey.spreadsheet())
    journey.rehearse(actor)
    shown = chat("--file", journey.NAME).enter("Write a report on this")
    assert shown.count("Exit code 0") == 2 and "Saved ./report.docx" in shown
    journey.check((home.folder / "report.docx").read_bytes())


def test_a_command_shows_its_last_lines_as_it_runs_and_then_its_exit_code(home, actor):
    actor.will(call("bash", command="seq 7; exit 3"))
    actor.will(call("bash", command=r"printf 'so\033]0;x\007 far\n'; sleep 600"))
    terminal = home.chat().ready().type("Go" + ENTER).sees("│ so�]0;x� far")
    lines = ["● Ran seq 7; exit 3", "… 2 earlier lines", *[f"│ {n}" for n in range(3, 8)], "Exit code 3"]
    assert "\n  ".join(lines) in terminal.text
    terminal.type(CTRL_C).sees("Stopped.")

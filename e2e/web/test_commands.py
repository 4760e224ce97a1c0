"""Commands in the real sandbox, as the browser shows them."""

import pytest
from playwright.sync_api import expect

from rig import journey
from rig.basics import PATIENCE
from rig.mock import call
from rig.worker import sandbox_variables

from .app import button, downloaded, drop, link, say, serious_violations, settle


@pytest.fixture(autouse=True)
def sandbox(app):
    app.env |= sandbox_variables()
    app.restart()


def test_a_spreadsheet_becomes_a_word_report(actor, page):
    journey.rehearse(actor)
    drop(page, journey.NAME, journey.spreadsheet())
    say(page, "Write a report on this")
    # The first use of Python installs its packages.
    expect(page.locator(".file-card")).to_contain_text("report.docx", timeout=PATIENCE * 3000)
    settle(page)
    expect(page.locator(".command .badge")).to_have_text(["Exit code 0"] * 2)
    for element in link(page, "Download report.docx"), link(page, "the report"):
        name, report = downloaded(page, element)
        assert name == "report.docx"
        journey.check(report)


def test_a_command_shows_its_output_as_it_runs_and_then_folds(actor, page):
    actor.will(call("bash", command="echo '<b>wrong</b>'; exit 3"))
    actor.will(call("bash", command="echo kept > outputs/part.txt; echo so far; sleep 600"))
    say(page, "Go")
    for _ in "as it streamed", "after a reload":
        expect(page.locator(".live-output")).to_have_text("so far")
        failed = page.locator(".command").first
        expect(failed.locator(".badge")).to_have_text("Exit code 3")
        expect(failed.locator("pre").last).to_be_hidden()
        failed.locator("summary").click()
        expect(failed.locator("pre").last).to_have_text("<b>wrong</b>")
        assert serious_violations(page) == []
        page.reload()
    expect(page.locator(".live-output")).to_be_visible()
    button(page, "Stop").click()
    assert downloaded(page, link(page, "Download part.txt")) == ("part.txt", b"kept\n")

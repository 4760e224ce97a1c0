"""Files that go with a message, and files that come with a reply."""

import json

import pytest
from playwright.sync_api import expect

from rig import printer
from rig.mock import call

from .app import button, downloaded, drop, link, say, serious_violations, settle


@pytest.fixture
def app(app):
    """Without a sandbox, the model is given a file's text rather than its path."""
    app.env |= {"KNOWHOW_SANDBOX": "off", "KNOWHOW_CONFIG": "knowhow.toml"}
    app.restart()
    return app


def test_a_message_waits_for_its_upload_and_never_goes_without_it(actor, page):
    held = []
    page.route("**/attachments?*", lambda route: held.append(route))
    field = page.get_by_label("Message", exact=True)
    field.fill("Sum it up")
    for end in "abort", "continue_":
        with page.expect_request("**/attachments?*"):
            drop(page, "Q3 <b>.csv", b"region,sum\nnorth,7")
        field.press("Enter")
        expect(page.locator("#composer")).to_have_attribute("aria-busy", "true")
        assert actor.requests == []
        getattr(held.pop(), end)()
        if end == "abort":
            expect(page.locator("#composer .refusal")).to_contain_text("Q3 <b>.csv wasn't attached")
            expect(field).to_have_value("Sum it up")
    expect(page.locator(".reply")).to_contain_text("Noted.")
    assert "north,7" in json.dumps(actor.requests[0]["messages"][-1])
    assert downloaded(page, page.locator(".asked .file-chip")) == ("Q3 _b_.csv", b"region,sum\nnorth,7")


def test_a_file_goes_without_text_and_one_that_is_too_large_is_refused_by_name(app, actor, page):
    with (app.home / "huge.zip").open("wb") as huge:
        huge.truncate((100 << 20) + 1)
    page.locator("#attach-files").set_input_files(app.home / "huge.zip")
    expect(page.locator("#composer .refusal")).to_have_text(
        "huge.zip wasn't attached. It is over the limit of 100 MB."
    )
    drop(page, "unwanted.txt", b"no")
    button(page, "Remove the file").click()
    drop(page, "notes.txt", b"words")
    button(page, "Send").click()
    expect(page.locator(".reply")).to_contain_text("Noted.")
    expect(page.locator("#title")).to_have_text("notes.txt")
    assert actor.requests[0]["messages"][-1]["content"] == '<file name="notes.txt" bytes="5">\nwords\n</file>'


def test_an_mcp_tools_files_are_cards_with_previews(app, actor, page):
    files = {
        "sums.csv": b'region;sum\n"north; <i>east</i>";7\n',
        "page.html": b"<script>document.title = 'ran'</script>",
        "chart.png": page.screenshot(),
    }
    for name, content in files.items():
        (app.home / name).write_bytes(content)
    app.env["KNOWHOW_CONFIG"] = "knowhow.toml"
    app.restart(printer.CONFIG)
    app.open(page, "/")
    actor.will(call("fetch", paths=[str(app.home / name) for name in files]))
    actor.will(
        "Here they are, with [yours](sandbox:/mnt/data/my%20notes.txt) and [no other](/mnt/data/../x)."
    )
    drop(page, "my notes.txt", b"words")
    say(page, "Fetch them")
    for _ in "as it streamed", "as it is stored":
        expect(page.locator(".file-card")).to_have_count(3)
        settle(page)
        for summary in page.locator(".file-card summary").all():
            summary.click()
        expect(page.locator(".file-card td")).to_have_text(["north; <i>east</i>", "7"])
        expect(page.locator(".file-card pre")).to_have_text(files["page.html"].decode())
        expect(page.locator(".file-card img")).not_to_have_js_property("naturalWidth", 0)
        for name, content in files.items():
            assert downloaded(page, link(page, f"Download {name}")) == (name, content)
        assert downloaded(page, page.locator(".prose a")) == ("my notes.txt", b"words")
        assert serious_violations(page) == []
        page.reload()

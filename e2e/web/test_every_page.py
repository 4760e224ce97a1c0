"""Each page and dialog, in both themes and at phone width. With SCREENSHOTS=DIR, each is also saved there."""

import os
import threading

import pytest
from playwright.sync_api import expect

from rig.basics import zipped
from rig.mock import call

from .app import button, say, serious_violations, settle, skill_md

REPORT = """Write the week's report in three parts, in this order.

## Parts

1. **Shipped**: what users can do now, a line each.
2. **At risk**: each with an owner and a date.
3. **Next**: at most three things.

Keep it under 200 words, and follow [the template](references/template.md)."""

REPLY = """## Week 14

**Shipped**
- Invoices export as CSV.
- Sign-in links work on phones.

**At risk**

| What | Owner | Due |
|---|---|--:|
| Tax rates for Norway | Billing | 12 April |
| The search index move | Platform | 19 April |

**Next**: finish the tax rates, and then run `billing migrate` on staging."""

LOOKS = {
    "light": {"color_scheme": "light", "viewport": {"width": 1280, "height": 800}},
    "dark": {"color_scheme": "dark", "viewport": {"width": 1280, "height": 800}},
    "phone": {"color_scheme": "light", "viewport": {"width": 360, "height": 740}},
}


def tour(app, actor, page):
    """Puts the browser on each page in turn, and gives its name."""
    app.open(page, "/sign-in")
    yield "sign-in"
    app.sign_in(page)
    app.open(page, "/space/home/settings/skills")
    yield "skills-empty"
    description = "Writes the weekly status report. Use when asked for a status update."
    files = [{"path": "references/template.md", "text": "# Week N\n\n```sh\ngit log --since=1.week\n```"}]
    id = app.skill("weekly-report", description, REPORT.replace("200", "300"), files=files)
    app.api(f"PATCH /skills/{id}", {"instructions": REPORT})
    app.skill("release-notes", "Turns merged changes into release notes that users can read.")
    app.user("support", "member")
    for title in "Plan the office move", "Notes for release 2.4":
        app.conversation(title)

    app.open(page, "/")
    yield "new-chat"
    page.get_by_label("Message", exact=True).press("/")
    expect(page.locator("#picker")).to_contain_text("weekly-report")
    yield "picker"
    actor.will(call("read_skill", name="weekly-report"))
    actor.will(REPLY)
    say(page, "Write this week's status update")
    settle(page)
    yield "chat"
    page.locator("[data-inspect]").click()
    page.locator(".sections summary").nth(1).click()
    yield "inspector"
    page.keyboard.press("Escape")
    never = threading.Event()
    actor.will(
        call(
            "save_skill", name="weekly-report", description=description, instructions=REPORT + "\n\nNo emoji."
        )
    )
    actor.will("```python\nprint('done')\n```", never)
    say(page, "Remember: no emoji")
    expect(button(page, "Allow")).to_be_visible()
    yield "confirmation"
    button(page, "Decline").click()
    expect(page.locator(".reply .code")).to_be_visible()
    yield "streaming"
    never.set()
    page.keyboard.press("Control+k")
    expect(page.locator("#palette")).to_contain_text("weekly-report")
    yield "palette"
    page.keyboard.press("Escape")
    if button(page, "Menu").is_visible():
        button(page, "Menu").click()
    button(page, "Space: home").click()
    yield "spaces"

    app.api("POST /spaces/home/domains", {"domain": "api.example.com"})
    app.api(f"POST /spaces/home/skills/{id}/secrets", {"name": "TRACKER_KEY", "value": "12345678"})
    for tab in "members", "tokens", "connect", "sandbox", "space", "skills":
        app.open(page, f"/space/home/settings/{tab}")
        yield f"settings-{tab}"
    archive = zipped(
        {"a/SKILL.md": skill_md("weekly-report"), "b/SKILL.md": skill_md("tone", body="See [x](x.md)")}
    )
    page.locator("#import-file").set_input_files(
        {"name": "a.zip", "mimeType": "application/zip", "buffer": archive}
    )
    expect(button(page, "Import 1 skill")).to_be_visible()
    yield "import"
    pages = {"skill": "", "file": "/files/references/template.md", "history": "/history", "use": "/use"}
    for name, rest in {**pages, "secrets": "/secrets"}.items():
        app.open(page, f"/skill/{id}{rest}")
        if name == "use":
            page.get_by_label("Try a request").fill("a status update for the release")
            expect(page.locator("#tried")).to_contain_text("ranks")
        yield name
    app.open(page, f"/skill/{id}/edit")
    page.get_by_label("Name", exact=True).fill("weekly/report")
    expect(page.locator("#checks")).to_contain_text("lowercase")
    yield "editor"
    app.restart(model=False)
    for name, path in {
        "app-skill": "/skill/app:planning",
        "new-skill": "/space/home/new-skill",
        "missing": "/chat/1",
        "no-model": "/",
    }.items():
        app.open(page, path)
        yield name


@pytest.mark.parametrize("look", LOOKS)
def test_every_page_is_accessible_and_fits_its_window(app, actor, visitor, look):
    page, faults = visitor(**LOOKS[look]), []
    overflows = "all => all.some(element => element.scrollWidth > element.clientWidth)"
    for name in tour(app, actor, page):
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{look}.png")
        faults += [(name, *violation) for violation in serious_violations(page)]
        faults += [(name, "scrolls sideways")] * page.locator("body, .scroller, dialog").evaluate_all(
            overflows
        )
    assert faults == []

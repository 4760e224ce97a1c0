"""A page holds a bounded part of a long list, and the rest can be reached."""

from playwright.sync_api import expect

from rig.basics import zipped

from .app import button, skill_md


def test_five_thousand_skills(app, page):
    skills = {f"s{n}/SKILL.md": skill_md(f"skill-{n:04}", f"Handles case{n}.") for n in range(5000)}
    app.api("POST /spaces/home/import", zipped(skills))
    app.open(page, "/space/home/settings/skills")
    names = page.locator("#skills .name")
    expect(names).to_have_count(50)
    button(page, "Show more").click()
    expect(names).to_have_count(100)
    page.get_by_label("Filter skills").fill("case4321")
    expect(names.first).to_have_text("skill-4321")
    app.open(page, "/")
    page.get_by_label("Message", exact=True).press_sequentially("/skill-499")
    expect(page.get_by_role("option").first).to_contain_text("skill-4990")


def test_a_thousand_messages(app, page):
    id = app.conversation(*(f"Message {n}" for n in range(500)))
    app.open(page, f"/chat/{id}")
    messages = page.locator(".bubble")
    expect(messages).to_have_count(25)
    expect(messages.last).to_be_in_viewport()
    button(page, "Show earlier messages").click()
    expect(messages).to_have_text([f"Message {n}" for n in range(450, 500)])
    expect(messages.nth(25)).to_be_in_viewport()

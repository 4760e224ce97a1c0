"""A space's domains, a skill's secrets, and a sandbox that doesn't work."""

from playwright.sync_api import expect

from .app import button, go, link


def test_a_manager_allows_a_domain_and_stores_a_secret(app, page):
    app.open(page, "/space/home/settings/sandbox")
    expect(page.locator("main")).to_contain_text("The sandbox works")
    page.get_by_label("Domain", exact=True).fill("*.example.test")
    go(page, button(page, "Allow"))
    assert app.items("/spaces/home/domains") == [{"domain": "*.example.test"}]
    go(page, button(page, "Remove *.example.test"))
    assert app.items("/spaces/home/domains") == []

    app.open(page, "/skill/app:planning?space=home")
    go(page, link(page, "Secrets"))
    page.get_by_label("Variable").fill("KEY")
    page.get_by_label("Value").fill("short")
    button(page, "Store").click()
    expect(page.locator(".inline-form .refusal")).to_contain_text("can't be masked")
    page.get_by_label("Value").fill("long-enough")
    go(page, button(page, "Store"))
    assert "long-enough" not in page.content()
    button(page, "Remove KEY").click()
    go(page, button(page, "Remove"))
    expect(page.locator("main")).to_contain_text("This skill has no secrets")


def test_a_new_chat_leads_to_the_fix_for_a_missing_sandbox(app, page):
    app.env["PATH"] = "/nowhere"
    app.restart()
    app.open(page, "/")
    go(page, link(page, "See why, and how to fix it"))
    expect(page.locator("main code").first).to_have_text("sudo apt-get install bubblewrap")

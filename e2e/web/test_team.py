import json
import urllib.request

from playwright.sync_api import expect

from .app import button, go, link, say, settle


def test_a_visitor_signs_in_by_token_and_comes_to_the_page_they_asked_for(app, visitor):
    page = visitor()
    app.open(page, "/skill/app:planning")
    page.get_by_label("Token").fill("wrong")
    button(page, "Sign in").click()
    expect(page.get_by_role("alert")).to_contain_text("isn't valid")
    page.get_by_label("Token").fill(app.user("reader", "member"))
    go(page, button(page, "Sign in"))
    expect(page.get_by_role("heading", level=1).first).to_have_text("planning")
    assert page.evaluate("document.cookie") == ""
    go(page, button(page, "Sign out"))
    app.open(page, "/")
    expect(page.get_by_label("Token")).to_be_visible()


def test_the_owner_invites_a_member_who_can_use_skills_and_not_change_them(app, page, visitor):
    id = app.skill("tone")
    go(page, link(page, "Settings"))
    page.get_by_label("Name", exact=True).fill("designer")
    button(page, "Add").click()
    expect(page.locator("#secret-link code")).to_contain_text("#token=")
    invitation = page.locator("#secret-link code").text_content()
    go(page, button(page, "Done"))

    theirs = visitor()
    theirs.goto(invitation)
    expect(theirs.locator(".account")).to_contain_text("designer")
    app.open(theirs, f"/skill/{id}")
    expect(theirs.get_by_role("link", name="Edit").or_(link(theirs, "History"))).to_have_count(0)
    button(page, "Make manager").click()
    go(page, button(page, "Change the role"))
    page.get_by_label("Name", exact=True).fill("designer")
    button(page, "Add").click()
    expect(page.locator(".inline-form .refusal")).to_contain_text("a member already")
    theirs.reload()
    expect(link(theirs, "Edit")).to_be_visible()

    # Someone else's link asks before it replaces who is signed in.
    page.goto(invitation)
    expect(page.get_by_role("alert")).to_contain_text("You are signed in as owner")

    app.open(page, "/space/home/settings/tokens")
    button(page, "Revoke Invitation").click()
    go(page, button(page, "Revoke"))
    theirs.reload()
    expect(theirs.get_by_label("Token")).to_be_visible()


def test_a_new_space_has_its_own_chats_and_can_be_archived(app, page):
    say(page, "At home")
    settle(page)
    button(page, "Space: home").click()
    button(page, "New space").click()
    page.keyboard.type("R&D #1?")
    go(page, button(page, "Create"))
    expect(page.locator("#conversations")).to_have_text("Your chats will be listed here.")
    go(page, link(page, "Settings"))
    go(page, link(page, "Space"))
    button(page, "Archive this space").click()
    go(page, button(page, "Archive"))
    assert [(space["name"], space["archived"]) for space in app.api("GET /spaces")["items"]] == [
        ("R&D #1?", True),
        ("home", False),
    ]


def test_the_connect_tab_gives_working_addresses(app, page):
    app.skill("tone")
    app.open(page, "/space/home/settings/connect")
    space = app.api("GET /spaces/home")["id"]
    expect(page.locator(".recipe code").first).to_contain_text(f"{app.url}/spaces/{space}/mcp")
    page.get_by_label("Who it is for").fill("Contractors")
    button(page, "Make a link").click()
    expect(page.locator("#secret-share code")).to_contain_text("npx skills add")
    url = page.locator("#secret-share code").text_content().split()[-2]
    with urllib.request.urlopen(f"{url}/.well-known/agent-skills/index.json") as index:
        assert "tone" in [skill["name"] for skill in json.load(index)["skills"]]


def test_a_guest_only_chats(app, visitor):
    page = visitor()
    app.sign_in(page, app.api("POST /spaces/home/guest-tokens", {"user": "customer-7"})["token"])
    say(page, "/planning my week")
    settle(page)
    page.reload()
    expect(page.locator(".reply")).to_contain_text("Noted.")
    expect(page.locator("[data-inspect], a[href*=skill], a[href*=settings]")).to_have_count(0)

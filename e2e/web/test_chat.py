import json
import re
import threading

from playwright.sync_api import expect

from rig.mock import call

from .app import button, go, link, ready, say, settle


def test_a_newcomer_writes_a_skill_and_watches_the_agent_use_it(app, actor, page):
    go(page, page.get_by_role("link", name="Write a skill"))
    page.get_by_label("Name", exact=True).press_sequentially("Weekly report")
    page.get_by_label("Description").fill("Writes the weekly report.")
    page.get_by_label("Instructions").fill("Open with **what shipped**.")
    expect(page.locator("#preview strong")).to_have_text("what shipped")
    go(page, button(page, "Save"))
    go(page, link(page, "New chat"))

    actor.will(call("read_skill", name="weekly-report"))
    actor.will("We shipped.")
    say(page, "Write this week's report")
    settle(page)
    assert "Open with **what shipped**." in actor.requests[-1]["messages"][-1]["content"]
    for _ in "as it streamed", "as it is stored":
        expect(page.locator(".reply .prose")).to_have_text("We shipped.")
        go(page, link(page, "Read the weekly-report skill"))
        expect(page.get_by_role("heading", level=1)).to_have_text("weekly-report")
        go(page, link(page, "Write this week's report"))


def test_markdown_renders_while_it_streams_and_ends_as_it_is_stored(actor, page):
    rest = threading.Event()
    text = "\n\n1. one\n\n   more\n\n2. two\n\nTitle\n===\n\n"
    text += "| a | b |\n|---|--:|\n| 1 | 2 |\n\n    deep\n\n---\n"
    text += "See [it][1].\n\nOr https://example.com/a_b.\n\n[1]: https://example.com"
    actor.will(
        {"reasoning_content": "Hm."}, "A **bold** start.\n\n```sh\necho <hi>\n\nls", rest, "\n```", *text
    )
    say(page, "Show me")
    expect(page.locator(".reply strong")).to_have_text("bold")
    expect(page.locator(".reply pre")).to_have_text("echo <hi>\n\nls")
    expect(page.locator(".thoughts")).to_have_text("Hm.")
    rest.set()
    settle(page)

    def blocks():
        return page.locator(".reply > .prose > *").evaluate_all("all => all.map(block => block.outerHTML)")

    expect(page.locator(".reply a")).to_have_text(["it", "https://example.com/a_b"])
    streamed = blocks()
    page.reload()
    assert streamed == blocks()
    ready(page)
    button(page, "Copy").first.click()
    assert page.evaluate("navigator.clipboard.readText()") == "echo <hi>\n\nls\n"


def test_a_reload_picks_the_reply_up_and_stop_ends_it(actor, page):
    more, never = threading.Event(), threading.Event()
    actor.will("Let me look.", call("read_skill", name="planning"))
    actor.will("First, ", more, "second, ", never, "third.")
    say(page, "Plan it")
    expect(page.locator(".reply")).to_contain_text("First,")
    page.get_by_label("Message", exact=True).fill("typed meanwhile")
    page.reload()
    more.set()
    expect(page.locator(".reply > *")).to_have_text(
        ["Let me look.", "Read the planning skill", "First, second,"]
    )
    expect(page.get_by_label("Message", exact=True)).to_have_value("typed meanwhile")
    button(page, "Stop").click()
    expect(page.locator(".turn-end")).to_contain_text("Stopped")
    never.set()
    page.reload()
    expect(page.locator(".reply")).to_contain_text(re.compile("First, second,.*Stopped.*Unfinished", re.S))
    button(page, "Continue").click()
    expect(page.locator(".reply").last).to_contain_text("Noted.")
    assert [message["content"] for message in actor.requests[-1]["messages"][-2:]] == [
        "First, second, ",
        "Continue.",
    ]


def test_a_second_tab_joins_the_running_turn_and_keeps_its_message(actor, page):
    say(page, "One")
    settle(page)
    other = page.context.new_page()
    other.goto(page.url)
    ready(other)
    never = threading.Event()
    actor.will("Working", never)
    page.get_by_label("Message", exact=True).fill("Two")
    button(page, "Send").dblclick(delay=150)
    field = other.get_by_label("Message", exact=True)
    field.fill("Three")
    field.press("Enter")
    expect(other.locator(".reply").last).to_have_text("Working")
    expect(field).to_have_value("Three")
    field.press("Escape")
    expect(page.locator(".turn-end").last).to_contain_text("Stopped")
    never.set()


def test_a_slash_picks_a_skill_that_travels_as_the_skill_field(app, actor, page):
    app.skill("greet", "Greets a visitor.", "Open with Ahoy.")
    app.skill("green-room", frontmatter="user-invocable: false")
    field = page.get_by_label("Message", exact=True)
    field.press("/")
    expect(page.get_by_role("option")).to_contain_text(["greet", "planning", "Write a skill"])
    field.press_sequentially("gre")
    expect(page.get_by_role("option")).to_have_count(1)
    field.press("Enter")
    expect(page.locator("#chip")).to_have_text("greet")
    with page.expect_request("**/turns") as sent:
        say(page, "Hello")
    assert (sent.value.post_data_json["message"], sent.value.post_data_json["skill"]) == ("Hello", "greet")
    settle(page)
    assert "Open with Ahoy." in json.dumps(actor.requests[-1])
    expect(page.locator("#chip")).to_be_hidden()

    # A whole name and a space choose it too, and a path is only text.
    for typed in "/planning my week", "/etc/hosts is what?", "/nothing here":
        say(page, typed)
        settle(page)
    page.reload()
    expect(page.locator(".bubble")).to_have_text(["Hello", "my week", "/etc/hosts is what?", "/nothing here"])
    expect(page.locator(".asked .chip")).to_have_text(["greet", "planning"])


def test_a_refused_or_failed_turn_says_why_and_keeps_the_message(app, actor, page):
    id = app.skill("greet")
    app.open(page, "/space/home?skill=greet")
    app.api(f"DELETE /skills/{id}")
    field = page.get_by_label("Message", exact=True)
    field.fill("Hello")
    field.press("Enter")
    expect(page.get_by_role("alert").first).to_contain_text("no skill by that name")
    expect(field).to_have_value("Hello")
    assert actor.requests == []

    button(page, "Remove the skill").click()
    actor.will(401)
    field.press("Enter")
    expect(page.locator(".turn-end .error")).to_contain_text("401")
    field.fill("Next thought")
    button(page, "Send again").click()
    expect(page.locator(".reply").last).to_contain_text("Noted.")
    expect(page.locator(".bubble")).to_have_text(["Hello", "Hello"])
    expect(field).to_have_value("Next thought")


def test_an_image_and_the_chosen_agent_go_with_the_message(app, actor, page):
    app.restart('default_agent = "north"\n[agents.north]\n[agents.south]\ninstructions = "You are south."')
    app.open(page, "/")
    files = page.locator("#attach-files")
    files.set_input_files({"name": "screen.png", "mimeType": "image/png", "buffer": page.screenshot()})
    expect(page.locator("#attachments img")).to_be_visible()
    page.get_by_label("Agent").select_option("south")
    say(page, "What is this?")
    settle(page)
    system, user = actor.requests[-1]["messages"]
    assert "You are south." in system["content"]
    assert "data:image/png;base64," in json.dumps(user)
    page.reload()
    expect(page.locator(".asked img")).to_be_visible()
    expect(page.locator(".asked img")).not_to_have_js_property("naturalWidth", 0)
    expect(page.get_by_label("Agent")).to_have_value("south")


def test_send_again_takes_the_images_along(actor, page):
    actor.will(400)
    screen = {"name": "screen.png", "mimeType": "image/png", "buffer": page.screenshot()}
    page.locator("#attach-files").set_input_files(screen)
    expect(page.locator("#attachments img")).to_be_visible()
    say(page, "Look")
    button(page, "Send again").click()
    expect(page.locator(".reply").last).to_contain_text("Noted.")
    assert actor.requests[1]["messages"][-1] == actor.requests[0]["messages"][-1]


def test_a_tool_waits_for_its_confirmation_across_a_reload(app, actor, page):
    of_app = ["docx", "pdf", "planning", "pptx", "xlsx"]
    for answer, skills in ("Decline", of_app), ("Allow", [*of_app, "tone"]):
        actor.will(
            call("save_skill", name="tone", description="Sets the tone.", instructions="Be <b>brief</b>.")
        )
        say(page, "Remember how I like this done")
        expect(page.locator(".confirm")).to_contain_text("Be <b>brief</b>.")
        page.reload()
        button(page, answer).click()
        settle(page)
        expect(page.locator(".confirm")).to_have_count(0)
        assert [skill["name"] for skill in app.api("GET /spaces/home/skills")["items"]] == skills
    expect(link(page, "Saved the tone skill")).to_be_visible()


def test_the_inspector_shows_what_was_cached_and_why_a_skill_was_not_used(app, page):
    app.skill("quiet", frontmatter="disable-model-invocation: true")
    for message in "One " * 200, "Two", "Three":
        say(page, message)
        settle(page)
    usage = page.locator("[data-inspect]").last
    expect(usage).to_have_text(re.compile(r"^[\d,]+ tokens in, [1-9][\d,]* cached · \d+ out$"))
    usage.click()
    sections = page.locator(".sections summary")
    expect(sections.locator(".grow")).to_contain_text(["Tools", "System text", "History", "Your message"])
    expect(sections.locator(".badge")).to_have_text(["Cached", "Cached", "Cached", "Not cached", "Reply"])
    sections.nth(1).click()
    expect(page.locator(".sections pre:visible")).to_contain_text("- planning:")
    page.get_by_label("Why wasn't a skill used?").fill("quiet")
    expect(page.locator("#why")).to_contain_text("disable-model-invocation")


def test_conversations_are_found_renamed_and_deleted(app, page):
    app.conversation("Lunch plans")
    app.open(page, f"/chat/{app.conversation('Budget for March')}")
    titles = page.locator("#conversations > li > a")
    page.get_by_label("Filter chats").fill("lunch")
    expect(titles).to_have_text(["Lunch plans"])
    page.get_by_label("Filter chats").fill("")
    expect(titles).to_have_count(2)

    titles.first.hover()
    button(page, "Options for Budget for March").click()
    button(page, "Rename").click()
    page.keyboard.type("Money")
    page.keyboard.press("Enter")
    expect(titles).to_have_text(["Money", "Lunch plans"])
    expect(page.get_by_role("heading", level=1)).to_have_text("Money")

    titles.first.hover()
    button(page, "Options for Money").click()
    button(page, "Delete").click()
    go(page, button(page, "Delete"))
    expect(titles).to_have_text(["Lunch plans"])


def test_the_palette_reaches_skills_conversations_and_actions_by_keyboard(app, page):
    app.skill("weekly-report")
    app.conversation("Lunch plans")
    for typed, heading in ("weekly", "weekly-report"), ("lunch", "Lunch plans"), ("new skill", "New skill"):
        page.keyboard.press("Control+k")
        page.keyboard.type(typed)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        ready(page)
        expect(page.get_by_role("heading", level=1).first).to_have_text(heading)
    page.keyboard.press("Control+k")
    page.keyboard.type("theme")
    page.keyboard.press("Enter")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_with_no_model_the_page_says_how_to_set_one(app, page):
    expect(page.get_by_text("No model is set")).to_have_count(0)
    app.restart(model=False)
    app.open(page, "/")
    page.get_by_text("No model is set").click()
    expect(page.get_by_text("knowhow serve --model ollama/NAME")).to_be_visible()

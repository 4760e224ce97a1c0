"""Text stays text, and other origins get nothing from the cookie."""

import pytest
from playwright.sync_api import expect

from rig.mock import Handler, Mock, call

from .app import button, say, settle


@pytest.fixture
def neighbour():
    """Another port of the same host: the same site to a cookie, and another origin."""

    class Blank(Handler):
        def do_GET(self):
            self.server.asked.append(self.path)
            self.begin("text/html")

    with Mock(Blank) as server:
        server.asked = []
        yield server


def test_markup_from_anyone_is_shown_and_never_run(app, actor, visitor, neighbour):
    # With the policy off, only the escaping is left to pass.
    page = visitor(bypass_csp=True)
    app.sign_in(page)
    tag = "\"'><img class=planted src=x onerror=alert(1)>"
    markdown = (
        f"</textarea></pre>{tag}\n\n<script class=planted>alert(1)</script>\n\n"
        f"![x]({neighbour.origin}/pixel) [a](javascript:alert(1)) [b](JaVa&#x53;cript:alert(1)) "
        f"[c](data:text/html,x) [d](//{tag})\n\n```{tag}\nx\n```"
    )
    files = [{"path": f"{tag}.md", "text": markdown}, {"path": "page.html", "text": markdown}]
    id = app.skill("tone", tag, markdown, files=files, frontmatter=f"note: >\n  {tag}")
    app.api("POST /spaces", {"name": tag})
    app.api("POST /users", {"name": tag})
    app.api("POST /tokens", {"label": tag})

    def is_inert():
        expect(page.locator("body")).to_contain_text("class=planted")
        assert page.locator(".planted, .prose img, .prose a:not([href^=http])").count() == 0

    actor.will(call("read_skill", name=tag, file=tag))
    actor.will({"reasoning_content": markdown}, *markdown)
    say(page, markdown)
    settle(page)
    is_inert()
    page.locator("[data-inspect]").click()
    expect(page.locator(".sections")).to_be_visible()
    is_inert()
    page.keyboard.press("Escape")
    page.keyboard.press("Control+k")
    expect(page.locator("#palette-options")).to_contain_text("class=planted")
    is_inert()
    skill = ["", "/edit", "/history", "/files/page.html", f"/files/{tag}.md", f"/files/{tag}.md?edit=true"]
    settings = [f"/space/home/settings/{tab}" for tab in ("skills", "tokens")]
    for path in [page.url.removeprefix(app.url), *settings, *(f"/skill/{id}{rest}" for rest in skill)]:
        app.open(page, path)
        is_inert()
    assert neighbour.asked == []


@pytest.mark.parametrize("path", ["page.html", "image.svg"])
def test_a_skills_file_is_saved_and_never_opened_as_a_page(app, page, path):
    id = app.skill("tone", files=[{"path": path, "text": "<svg><script>alert(1)</script></svg>"}])
    before = page.url
    with page.expect_download():
        page.evaluate("url => location.assign(url)", f"{app.url}/api/skills/{id}/files/{path}")
    assert page.url == before


def test_another_origin_cannot_use_the_cookie(app, page, neighbour):
    id = app.skill("tone")
    opens_socket = """url => new Promise(done => {
        const socket = new WebSocket(url);
        socket.onopen = () => done(true);
        socket.onerror = () => done(false);
    })"""
    socket = f"ws://{app.address}/ws"
    assert page.evaluate(opens_socket, socket)

    page.goto(neighbour.origin)
    assert not page.evaluate(opens_socket, socket)
    for path, status in (f"/api/skills/{id}/purge", 401), ("/sign-out", 403):
        page.goto(neighbour.origin)
        page.set_content(f"<form method=post action='{app.url}{path}'><button>Go</button></form>")
        with page.expect_navigation() as answer:
            button(page, "Go").click()
        assert answer.value.status == status
    assert app.api(f"GET /skills/{id}")["name"] == "tone"

    page.goto(neighbour.origin)
    page.set_content(f"<a href='{app.url}/skill/{id}'>A link</a>")
    page.get_by_text("A link").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("tone")

"""The binary with an actor for its model, and what the browser tests do with it."""

from pathlib import Path

from playwright.sync_api import expect

from rig.basics import TOKEN
from rig.knowhow import Server

AXE = Path(__file__).parent / "node_modules/axe-core/axe.min.js"


class App(Server):
    def __init__(self, home, actor):
        self.model = {"KNOWHOW_MODEL": "actor", "KNOWHOW_MODEL_URL": actor.url}
        super().__init__(home, **self.model)

    def start(self):
        """It waits, as the browser may be the first to call."""
        super().start()
        assert self.address

    def restart(self, config="", model=True):
        self.kill()
        (self.home / "knowhow.toml").write_text(config)
        self.env = {name: value for name, value in self.env.items() if model or name not in self.model}
        self.start()

    def skill(self, name, description="Does one job.", instructions="Do it well.", **more):
        return self.add_skill(name, instructions, description=description, **more)

    def conversation(self, *messages):
        id = self.begin()
        for message in messages:
            self.say(id, message)
        return id

    def user(self, name, role):
        """Gives their token."""
        self.api("POST /users", {"name": name})
        self.api(f"PUT /spaces/home/members/{name}", {"role": role})
        return self.api("POST /tokens", {"user": name})["token"]

    def sign_in(self, page, token=TOKEN):
        page.goto(f"{self.url}/sign-in#token={token}")
        page.wait_for_url("**/space/*")
        ready(page)

    def open(self, page, path):
        page.goto(self.url + path)
        ready(page)


def ready(page):
    page.locator("body[data-ready]").wait_for(state="attached")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def go(page, element):
    """Clicks something that loads a page."""
    with page.expect_navigation():
        element.click()
    ready(page)


def say(page, message):
    field = page.get_by_label("Message", exact=True)
    field.fill(message)
    field.press("Enter")
    expect(field).to_have_value("")


def drop(page, name, content):
    """Drops a file on the page, as from a file manager."""
    script = """([name, bytes]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
    }"""
    page.evaluate(script, [name, list(content)])


def downloaded(page, element):
    with page.expect_download() as download:
        element.click()
    return download.value.suggested_filename, Path(download.value.path()).read_bytes()


def settle(page):
    expect(button(page, "Send")).to_be_visible()


def skill_md(name, description="Does one job.", body="Do it well."):
    return f"---\nname: {name}\ndescription: {description}\n---\n\n{body}\n"


def serious_violations(page):
    page.evaluate(AXE.read_text())
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    serious = [rule for rule in found if rule["impact"] in ("serious", "critical")]
    return [(rule["id"], node["html"][:200]) for rule in serious for node in rule["nodes"][:3]]

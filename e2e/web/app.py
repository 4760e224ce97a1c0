"""The binary with an actor for its model, and what the browser tests do with it."""

import io
import json
import subprocess
import urllib.request
import zipfile
from pathlib import Path

from playwright.sync_api import expect

from conftest import BINARY, TOKEN

AXE = Path(__file__).parent / "node_modules/axe-core/axe.min.js"


class App:
    def __init__(self, home, actor):
        self.home, self.actor, self.process, self.address = home, actor, None, "127.0.0.1:0"

    def start(self, config="", model=True):
        """Starts it, or starts it again at the same address."""
        self.stop()
        (self.home / "knowhow.toml").write_text(config)
        env = {"HOME": str(self.home), "KNOWHOW_TOKEN": TOKEN, "KNOWHOW_EMBEDDING_MODEL": "off"}
        if model:
            env |= {"KNOWHOW_MODEL": "actor", "KNOWHOW_MODEL_URL": self.actor.url}
        command = [BINARY, "serve", "--listen", self.address]
        self.process = subprocess.Popen(command, env=env, cwd=self.home, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().split()[-1]
        self.address = self.url.removeprefix("http://")

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.communicate()
        self.process = None

    def api(self, route, body=None):
        method, path = route.split()
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"authorization": f"Bearer {TOKEN}", "content-type": "application/json"}
        request = urllib.request.Request(f"{self.url}/api{path}", data, headers, method=method)
        with urllib.request.urlopen(request) as response:
            return json.loads(response.read() or "null")

    def skill(self, name, description="Does one job.", instructions="Do it well.", **more):
        new = {"name": name, "description": description, "instructions": instructions, **more}
        return self.api("POST /spaces/home/skills", new)["skill"]

    def conversation(self, *messages):
        id = self.api("POST /conversations", {})["id"]
        for message in messages:
            self.api(f"POST /conversations/{id}/turns", {"message": message})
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


def settle(page):
    expect(button(page, "Send")).to_be_visible()


def skill_md(name, description="Does one job.", body="Do it well."):
    return f"---\nname: {name}\ndescription: {description}\n---\n\n{body}\n"


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zip:
        for path, content in files.items():
            zip.writestr(path, content)
    return archive.getvalue()


def serious_violations(page):
    page.evaluate(AXE.read_text())
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    serious = [rule for rule in found if rule["impact"] in ("serious", "critical")]
    return [(rule["id"], node["html"][:200]) for rule in serious for node in rule["nodes"][:3]]

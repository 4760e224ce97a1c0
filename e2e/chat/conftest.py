import subprocess

import pytest
import requests

from rig.basics import BINARY, TOKEN
from rig.terminal import Terminal


class Home:
    """An empty home folder to run the binary in, with a scripted model."""

    def __init__(self, folder, actor):
        self.folder, self.processes, self.terminals = folder, [], []
        self.env = {
            "HOME": str(folder),
            "TERM": "xterm-256color",
            "KNOWHOW_TOKEN": TOKEN,
            "KNOWHOW_EMBEDDING_MODEL": "off",
            "KNOWHOW_MODEL": "actor",
            "KNOWHOW_MODEL_URL": actor.url,
        }

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)

    def skill(self, name, description, body="Do it well.", more=""):
        self.write(f"skills/{name}/SKILL.md", f"---\ndescription: {description}\n{more}\n---\n{body}\n")
        self.env["KNOWHOW_SKILLS_DIR"] = "skills"

    def configure(self, text):
        self.write("knowhow.toml", text)
        self.env["KNOWHOW_CONFIG"] = "knowhow.toml"

    def run(self, *arguments, stdin=""):
        command = [BINARY, *arguments]
        return subprocess.run(
            command, env=self.env, cwd=self.folder, input=stdin, capture_output=True, text=True, timeout=120
        )

    def start(self, *command, **options):
        options = {"env": self.env, "cwd": self.folder, "stdout": subprocess.PIPE, "text": True} | options
        self.processes.append(subprocess.Popen(command, **options))
        return self.processes[-1]

    def serve(self):
        with (self.folder / "log").open("a") as log:
            self.server = self.start(BINARY, "serve", "--listen", "127.0.0.1:0", stderr=log)
        self.url = self.server.stdout.readline().split()[-1]

    def api(self, path, body=None):
        method, headers = "GET" if body is None else "POST", {"authorization": f"Bearer {TOKEN}"}
        answer = requests.request(method, f"{self.url}/api{path}", json=body, headers=headers, timeout=120)
        assert answer.ok, answer.text
        return answer.json()

    def chat(self, *arguments, **env):
        self.terminals.append(Terminal([str(BINARY), "chat", *arguments], self.env | env, self.folder))
        return self.terminals[-1]


@pytest.fixture
def home(tmp_path, actor):
    home = Home(tmp_path, actor)
    yield home
    for terminal in home.terminals:
        terminal.child.close(force=True)
    for process in home.processes:
        process.kill()
        process.communicate()


@pytest.fixture(params=["local", "server"])
def chat(request, home):
    """Opens a chat on the home folder's data: directly, or through a server."""

    def open_chat(*arguments, **env):
        if request.param == "server" and not home.processes:
            home.serve()
        where = ["--server", home.url] if request.param == "server" else []
        return home.chat(*where, *arguments, **env).ready()

    return open_chat

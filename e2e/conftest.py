"""The release binary on loopback, with a model that repeats the user's message."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from actor import Actor

BINARY = Path(os.environ.get("KNOWHOW_BINARY") or Path(__file__).parent.parent / "target/release/knowhow")
TOKEN = "end-to-end-token"


class Parrot(BaseHTTPRequestHandler):
    """Streams the last message back word by word. At the word `stall` it waits to be hung up on."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for word in str(request["messages"][-1]["content"]).split():
            if word == "stall":
                self.rfile.read(1)
                return
            chunk = {"choices": [{"delta": {"content": f"{word} "}}]}
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass


class Server:
    token = TOKEN

    def __init__(self, home, model_url):
        self.home = home
        self.env = {
            "HOME": str(home),
            "KNOWHOW_TOKEN": TOKEN,
            "KNOWHOW_MODEL": "parrot",
            "KNOWHOW_MODEL_URL": model_url,
            "KNOWHOW_EMBEDDING_MODEL": "off",
        }
        self.start()

    def start(self):
        command = [BINARY, "serve", "--listen", "127.0.0.1:0"]
        self.process = subprocess.Popen(
            command, env=self.env, cwd=self.home, stdout=subprocess.PIPE, text=True
        )
        self.url = self.process.stdout.readline().split()[-1]
        self.socket_url = self.url.replace("http", "ws") + "/ws"

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def actor():
    with Actor() as actor:
        threading.Thread(target=actor.serve_forever, args=[0.05], daemon=True).start()
        yield actor
        actor.shutdown()


@pytest.fixture
def server(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Parrot) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        server = Server(tmp_path, f"http://127.0.0.1:{model.server_port}/v1")
        yield server
        server.kill()
        model.shutdown()

"""The release binary on loopback, and the models that most tests give it."""

import json

import pytest

from rig.actor import Actor
from rig.knowhow import Server
from rig.mock import Handler, Mock


class Parrot(Handler):
    """Streams the last message back word by word. At the word `stall` it waits to be hung up on."""

    def do_POST(self):
        request = json.loads(self.body())
        self.begin()
        for word in str(request["messages"][-1]["content"]).split():
            if word == "stall":
                self.rfile.read(1)
                return
            self.say(f"{word} ")
        self.end()


@pytest.fixture
def actor():
    with Actor() as actor:
        yield actor


@pytest.fixture
def model():
    with Mock(Parrot) as model:
        yield model


@pytest.fixture
def server(tmp_path, model):
    server = Server(tmp_path, "--model=mock", "--model-url", model.url)
    yield server
    server.kill()

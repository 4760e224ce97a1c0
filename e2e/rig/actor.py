"""A model that says what a test has given it to say, and counts its cache as a prefix cache would."""

import json
import os
import threading

from .basics import PATIENCE
from .mock import Handler, Mock

CHARS_A_TOKEN = 4


class Actor(Mock):
    """A reply is a list of texts, deltas, events to wait for, or a status to fail with."""

    def __init__(self):
        super().__init__(Reply)
        self.replies, self.requests, self.last_prompt = [], [], ""

    def will(self, *pieces):
        self.replies.append(pieces)


class Reply(Handler):
    def do_POST(self):
        actor, request = self.server, json.loads(self.body())
        actor.requests.append(request)
        pieces = actor.replies.pop(0) if actor.replies else ["Noted."]
        if isinstance(pieces[0], int):
            return self.send_error(pieces[0])
        prompt = json.dumps([request.get("tools"), request["messages"]])
        cached, actor.last_prompt = os.path.commonprefix([prompt, actor.last_prompt]), prompt
        self.begin()
        for piece in pieces:
            if isinstance(piece, threading.Event):
                piece.wait(PATIENCE)
            else:
                self.say(piece)
        self.end(
            prompt_tokens=len(prompt) // CHARS_A_TOKEN,
            prompt_tokens_details={"cached_tokens": len(cached) // CHARS_A_TOKEN},
            completion_tokens=len(str(pieces)) // CHARS_A_TOKEN,
        )

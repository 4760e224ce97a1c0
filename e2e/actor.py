"""A model that says what a test has given it to say, and counts its cache as a prefix cache would."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CHARS_A_TOKEN = 4


def call(tool, **arguments):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"index": 0, "id": "call_1", "type": "function", "function": function}]}


class Actor(ThreadingHTTPServer):
    """A reply is a list of texts, deltas, events to wait for, or a status to fail with."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Reply)
        self.replies, self.requests, self.last_prompt = [], [], ""
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def will(self, *pieces):
        self.replies.append(pieces)

    def handle_error(self, *_):
        """A stopped turn hangs up on its reply."""


class Reply(BaseHTTPRequestHandler):
    def do_POST(self):
        actor = self.server
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        actor.requests.append(request)
        pieces = actor.replies.pop(0) if actor.replies else ["Noted."]
        if isinstance(pieces[0], int):
            return self.send_error(pieces[0])
        prompt = json.dumps([request.get("tools"), request["messages"]])
        cached, actor.last_prompt = os.path.commonprefix([prompt, actor.last_prompt]), prompt
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for piece in pieces:
            if isinstance(piece, threading.Event):
                piece.wait(60)
            else:
                self.send({"choices": [{"delta": {"content": piece} if isinstance(piece, str) else piece}]})
        usage = {
            "prompt_tokens": len(prompt) // CHARS_A_TOKEN,
            "prompt_tokens_details": {"cached_tokens": len(cached) // CHARS_A_TOKEN},
            "completion_tokens": len(str(pieces)) // CHARS_A_TOKEN,
        }
        self.send({"choices": [], "usage": usage})
        self.wfile.write(b"data: [DONE]\n\n")

    def send(self, chunk):
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def log_message(self, *_):
        pass

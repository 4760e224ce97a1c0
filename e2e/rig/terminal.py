"""A program in a real pseudo-terminal, and the screen that a person would see."""

import time

import pexpect
import pyte

from .basics import PATIENCE

COLUMNS, ROWS = 80, 400
ENTER, TAB, UP, LEFT, CTRL_C, CTRL_D = "\r", "\t", "\x1b[A", "\x1b[D", "\x03", "\x04"


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~"


class Terminal:
    def __init__(self, command, env, folder):
        self.child = pexpect.spawn(
            command[0], command[1:], env=env, cwd=folder, dimensions=(ROWS, COLUMNS), encoding="utf-8"
        )
        self.child.delaybeforesend = None
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self.stream, self.raw = pyte.Stream(self.screen), ""

    @property
    def lines(self):
        rows = (self.screen.buffer[y] for y in range(self.screen.cursor.y + 1))
        return ["".join(row[x].data for x in range(COLUMNS)).rstrip() for row in rows]

    @property
    def text(self):
        return "\n".join(self.lines)

    def until(self, is_done):
        deadline = time.monotonic() + PATIENCE
        while not is_done():
            try:
                more = self.child.read_nonblocking(1 << 16, max(0, deadline - time.monotonic()))
            except (pexpect.TIMEOUT, pexpect.EOF) as error:
                raise AssertionError(f"{type(error).__name__}, with this screen:\n{self.text}") from None
            self.raw += more
            self.stream.feed(more)
        return self

    def sees(self, words):
        return self.until(lambda: words in self.text)

    def type(self, keys):
        self.child.send(keys)
        return self

    def ready(self, after=0):
        """Waits for an empty prompt below the row `after`."""
        return self.until(lambda: self.screen.cursor.y > after and self.lines[-1] == ">")

    def enter(self, keys):
        """Sends a line, and gives what is printed before the next prompt."""
        row = self.screen.cursor.y
        self.type(keys + ENTER).ready(after=row)
        return "\n".join(self.lines[row + 1 : -1]).strip("\n")

    def leave(self):
        self.type(CTRL_D)
        return self.end()

    def end(self):
        self.child.expect(pexpect.EOF, timeout=PATIENCE)
        self.stream.feed(self.child.before)
        self.raw += self.child.before
        return self.child.wait()

"""The fenced blocks of README.md and docs/*.md."""

import re
from dataclasses import dataclass, replace

from rig.basics import ROOT

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FENCE = re.compile(r"^([ >]*)(`{3,}|~{3,})([^\n]*)\n(.*?)^\1\2 *$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self) -> str:
        return f"{self.page}:{self.line}"

    def has(self, words: str) -> bool:
        return words in f"```{self.language}\n{self.text}"

    def filled(self, placeholder: str, value: str) -> "Block":
        """With what only the reader can know, such as a host of their own."""
        assert placeholder in self.text, f"{self} has no {placeholder}"
        return replace(self, text=self.text.replace(placeholder, value))

    def lines(self) -> list["Block"]:
        return [replace(self, line=self.line + n, text=t) for n, t in enumerate(self.text.splitlines(), 1)]


def blocks(page: str) -> list[Block]:
    text = PAGES[page].read_text()
    assert not re.search("```|~~~", FENCE.sub("", text)), f"{page} has a fence that isn't understood"
    return [
        Block(page, text.count("\n", 0, found.start()) + 1, found[3].strip(), found[4])
        for found in FENCE.finditer(text)
    ]


def prose(page: str) -> str:
    return FENCE.sub("", PAGES[page].read_text())

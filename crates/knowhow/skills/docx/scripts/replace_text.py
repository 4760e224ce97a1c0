"""Replaces text in a .docx or .pptx file, across runs. New text has the format of the first old character."""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, is_zipfile

from lxml import etree

PARTS = r"(word/(document|header|footer|footnotes|endnotes)|ppt/(slides/slide|notesSlides/\w+))\d*\.xml"


def set_text(node: Any, text: str) -> None:
    node.text, *lines = text.split("\n")
    if "wordprocessingml" not in node.tag:
        if lines:
            sys.exit("In a .pptx file, the new text must be one line.")
        return
    node.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    for line in reversed(lines):
        added = node.makeelement(node.tag, node.attrib)
        added.text = line
        node.addnext(added)
        node.addnext(node.makeelement(node.tag.removesuffix("t") + "br"))


def replace(paragraph: Any, changes: dict[str, str]) -> Iterator[str]:
    """Yields each old text that it replaces. New text isn't searched again."""
    # A text box has paragraphs of its own, inside this one.
    inside = paragraph.iter("{*}t", "{*}br", "{*}tab")
    nodes = [node for node in inside if next(node.iterancestors("{*}p")) is paragraph]
    # No argument can hold a NUL, so no match spans a tab or a line break.
    before = [(node.text or "") if node.tag.endswith("}t") else "\0" for node in nodes]
    after, starts = before.copy(), list(accumulate(map(len, before), initial=0))
    pattern = "|".join(map(re.escape, sorted(changes, key=len, reverse=True)))
    for match in reversed(list(re.finditer(pattern, "".join(before)))):
        new = changes[match[0]]
        for index, old in enumerate(before):
            start, end = match.start() - starts[index], match.end() - starts[index]
            if start < len(old) and end > 0:
                after[index], new = after[index][: max(start, 0)] + new + after[index][end:], ""
        yield match[0]
    for node, old, new in zip(nodes, before, after, strict=True):
        if old != new:
            set_text(node, new)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("target")
    parser.add_argument("pairs", nargs=argparse.REMAINDER, metavar="OLD NEW")
    args = parser.parse_args()
    if not args.pairs or len(args.pairs) % 2 or not all(args.pairs[::2]):
        sys.exit("Give pairs of OLD and NEW text. OLD can't be empty.")
    if not is_zipfile(args.source):
        sys.exit(f"{args.source} is missing, or isn't a .docx or .pptx file.")
    changes = dict(zip(args.pairs[::2], args.pairs[1::2], strict=True))
    counts: Counter[str] = Counter()
    with ZipFile(args.source) as source:
        parts = {name: source.read(name) for name in source.namelist()}
    for name in filter(re.compile(PARTS).fullmatch, parts):
        root = etree.fromstring(parts[name])
        counts.update(old for paragraph in list(root.iter("{*}p")) for old in replace(paragraph, changes))
        parts[name] = etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)
    if missing := [old for old in changes if not counts[old]]:
        sys.exit(f"Not found, so nothing was written: {missing}. Check for curly quotes and no-break spaces.")
    with ZipFile(args.target, "w", ZIP_DEFLATED) as target:
        for name, data in parts.items():
            target.writestr(name, data)
    print(*(f"{old!r}: {counts[old]} replaced" for old in changes), sep="\n")

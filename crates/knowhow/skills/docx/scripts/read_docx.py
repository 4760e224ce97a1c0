"""Prints a Word document as text, with the parts that python-docx's `paragraphs` leaves out."""

import argparse
import re
import sys
from typing import Any
from zipfile import BadZipFile, ZipFile

from lxml import etree

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
PARTS = ["document", "header", "footer", "footnotes", "endnotes", "comments"]
MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# A `Fallback` repeats a text box for old readers, and the others hold formatting.
SKIPPED = {"Fallback", "pPr", "rPr", "trPr"}


def prefix(paragraph: Any, styles: dict[str, str]) -> str:
    style = paragraph.find(f"{W}pPr/{W}pStyle")
    name = "" if style is None else styles.get(style.get(f"{W}val"), "")
    if heading := re.fullmatch(r"title|heading (\d)", name):
        return "#" * (int(heading[1] or 0) + 1) + " "
    level = paragraph.find(f"{W}pPr/{W}numPr/{W}ilvl")
    if level is not None:
        return "  " * int(level.get(f"{W}val")) + "- "
    return "- " if name.startswith(("list bullet", "list number")) else ""


def text(element: Any, styles: dict[str, str]) -> str:
    tag, number = str(element.tag).rpartition("}")[2], element.get(f"{W}id")
    inner = "" if tag in SKIPPED else "".join(text(child, styles) for child in element)
    match tag:
        case "t" | "delText":
            return element.text or ""
        case "p" if inner.strip():
            return f"{prefix(element, styles)}{inner}\n"
        case "tc":
            span = element.find(f"{W}tcPr/{W}gridSpan")
            bars = "|" * (1 if span is None else int(span.get(f"{W}val")))
            return inner.strip().replace("|", "\\|").replace("\n", "<br>") + bars
        case "tr":
            return f"|{inner}\n"
        case "ins" | "moveTo":
            return f"{{+{inner}+}}"
        case "del" | "moveFrom":
            return f"{{-{inner}-}}"
        case "docPr":
            return f"[drawing: {element.get('descr') or element.get('name')}]"
        case "footnoteReference" | "endnoteReference" | "commentReference":
            return f"[{tag.removesuffix('Reference')} {number}]"
        case "footnote" | "endnote" | "comment" if inner:
            author = element.get(f"{W}author")
            return f"[{tag} {number}] {f'{author}: ' if author else ''}{inner.lstrip()}"
    return MARKS.get(tag, inner)


def print_document(archive: ZipFile) -> None:
    names: Any = etree.fromstring(archive.read("word/styles.xml")).iterfind(f"{W}style/{W}name")
    styles = {name.getparent().get(f"{W}styleId"): name.get(f"{W}val").lower() for name in names}
    for part in PARTS:
        paths = [path for path in archive.namelist() if re.fullmatch(rf"word/{part}\d*\.xml", path)]
        texts = dict.fromkeys(text(etree.fromstring(archive.read(path)), styles) for path in paths)
        for found in filter(str.strip, texts):
            print(found if part == "document" else f"--- {part}\n{found}", end="")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=argparse.FileType("rb"))
    try:
        print_document(ZipFile(parser.parse_args().file))
    except (BadZipFile, KeyError):
        sys.exit("This isn't a .docx file. It may be damaged, be an old .doc, or have a password.")

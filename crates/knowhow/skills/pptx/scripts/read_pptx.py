"""Prints a presentation as text, and warns of text that may not fit and of empty placeholders."""

import argparse
import sys
import textwrap
from collections.abc import Iterator
from typing import Any
from zipfile import BadZipFile

from pptx import Presentation
from pptx.util import Pt


def font_size(slide: Any, shape: Any, paragraph: Any) -> float:
    """In points. Most text inherits it from the layout or the master."""
    level = f"a:lvl{paragraph.level + 1}pPr/a:defRPr/@sz"
    sizes = paragraph._p.xpath("a:r/a:rPr/@sz") + shape.element.xpath(f".//{level}")
    if shape.is_placeholder:
        layout, idx = slide.slide_layout, shape.placeholder_format.idx
        sizes += layout.element.xpath(f".//p:sp[.//p:ph[@idx={idx} or {idx}=0 and not(@idx)]]//{level}")
        sizes += layout.slide_master.element.xpath(f".//p:{'body' if idx else 'title'}Style/{level}")
    scale = shape.element.xpath(".//a:normAutofit/@fontScale") or ["100000"]
    return int([*sizes, 1800][0]) / 100 * int(scale[0]) / 100_000


def text_height(text: str, size: float, width: int) -> int:
    """An estimate, as the fonts aren't at hand: a character is half as wide as high, or square in CJK."""
    columns = max(1, int((width - Pt(14)) / Pt(size) * 2))
    lines = "".join(c * 2 if c >= "\u2e80" else c for c in text).splitlines() or [""]
    return sum(len(textwrap.wrap(line, columns)) or 1 for line in lines) * Pt(size * 1.2)


def row_height(table: Any, row: Any) -> int:
    """A row grows to fit its text when it is shown."""
    size = int([*row._tr.xpath(".//a:rPr/@sz | .//a:defRPr/@sz"), 1800][0]) / 100
    cells = [pair for pair in zip(row.cells, table.columns, strict=True) if not pair[0].is_merge_origin]
    return int(max([row.height, *(text_height(it.text, size, column.width) + Pt(7) for it, column in cells)]))


def warnings(deck: Any, slide: Any) -> Iterator[str]:
    for shape in (shape for shape in slide.shapes if shape.width and shape.height):
        right, bottom = shape.left + shape.width, shape.top + shape.height
        if getattr(shape, "has_table", False):
            bottom = shape.top + sum(row_height(shape.table, row) for row in shape.table.rows)
        if min(shape.left, shape.top) < 0 or right > deck.slide_width or bottom > deck.slide_height:
            yield f"{shape.name!r} runs off the slide"
        if shape.has_text_frame and shape.text_frame.text.strip():
            sized = [(line.text, font_size(slide, shape, line)) for line in shape.text_frame.paragraphs]
            width = deck.slide_width - shape.left if shape.text_frame.word_wrap is False else shape.width
            height = sum(text_height(text, size, width) + Pt(size * 0.2) for text, size in sized)
            if height > shape.height * 1.05:
                yield f"{shape.name!r} may overflow: its text needs {height / shape.height:.0%} of its height"
        elif shape.has_text_frame and shape.is_placeholder:
            yield f"{shape.name!r} is an empty placeholder"


def content(shape: Any) -> Iterator[str]:
    yield f"[{shape.name}]"
    if shape.has_text_frame:
        yield from ("  " * line.level + line.text for line in shape.text_frame.paragraphs if line.text)
    elif getattr(shape, "has_table", False):
        yield from ("|".join(cell.text for cell in row.cells) for row in shape.table.rows)
    elif getattr(shape, "has_chart", False):
        for plot in shape.chart.plots:
            yield f"categories: {list(plot.categories)}"
            yield from (f"{series.name}: {list(series.values)}" for series in plot.series)
    else:
        yield from shape.element.xpath("p:nvPicPr/p:cNvPr/@descr")
        yield from (line for child in getattr(shape, "shapes", ()) for line in content(child))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=argparse.FileType("rb"))
    parser.add_argument("--layouts", action="store_true")
    args = parser.parse_args()
    try:
        deck: Any = Presentation(args.file)
    except (BadZipFile, KeyError, ValueError):
        sys.exit("This isn't a .pptx file. It may be damaged, be an old .ppt, or have a password.")
    for number, layout in enumerate(deck.slide_layouts if args.layouts else ()):
        holders = [shape.placeholder_format for shape in layout.iter_cloneable_placeholders()]
        print(f"Layout {number}, {layout.name}:", ", ".join(f"idx {it.idx} {it.type.name}" for it in holders))
    for number, slide in enumerate(deck.slides, 1):
        hidden = ", hidden" if slide.element.get("show") in ("0", "false") else ""
        print(f"## Slide {number} ({slide.slide_layout.name}{hidden})")
        for shape in slide.shapes:
            print("\n".join(content(shape)).replace("\v", "\n"))
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame):
            print("Notes:", notes.text)
        for warning in warnings(deck, slide):
            print("Warning:", warning)

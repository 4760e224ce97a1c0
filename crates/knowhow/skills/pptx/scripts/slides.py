"""Builds slides with python-pptx by filling the placeholders of real layouts."""

from pathlib import Path
from typing import Any

from pptx import Presentation


def new_deck(template: str | None = None) -> Any:
    """A presentation with no slides. The library's own template is 4:3 with huge type, so this adjusts it."""
    deck: Any = Presentation(template)
    for old in list(deck.slides._sldIdLst):
        deck.slides._sldIdLst.remove(old)
        deck.part.drop_rel(old.rId)
    if template is None:
        deck.slide_width = deck.slide_width * 4 // 3
        for part in [deck.slide_master, *deck.slide_layouts]:
            for box in part.element.xpath(".//p:spPr/a:xfrm"):
                box.x, box.cx = box.x * 4 // 3, box.cx * 4 // 3
            for font in part.element.xpath(".//a:defRPr[@sz > 1800]"):
                font.set("sz", str(max(1800, int(font.get("sz")) // 400 * 300)))
        deck.slide_master.element.xpath(".//p:titleStyle//a:defRPr")[0].set("b", "1")
        deck.core_properties.last_modified_by = deck.core_properties.comments = ""
    return deck


def find_layout(deck: Any, boxes: int, cover: bool) -> Any:
    """Goes by the placeholders, as names and order differ from one template to the next."""
    wanted = [["CENTER_TITLE", "SUBTITLE"]] * cover + [["TITLE", *[it] * boxes] for it in ("OBJECT", "BODY")]
    for kinds in wanted:
        for layout in deck.slide_layouts:
            holders = layout.iter_cloneable_placeholders()
            if sorted(shape.placeholder_format.type.name for shape in holders) == sorted(kinds):
                return layout
    raise ValueError(f"No layout has a title and {boxes} content boxes. See read_pptx.py --layouts.")


def add_slide(deck: Any, title: str, *contents: str | Path | list[list[object]], cover: bool = False) -> Any:
    """Each content is lines of text (two spaces indent one), a picture's `Path`, or a table's rows."""
    slide = deck.slides.add_slide(find_layout(deck, len(contents), cover))
    heading, *boxes = slide.placeholders
    heading.text = title
    for box, content in zip(boxes, [*contents, ""], strict=False):
        if isinstance(content, Path):
            picture = slide.shapes.add_picture(str(content), box.left, box.top)
            scale = min(box.width / picture.width, box.height / picture.height)
            picture.width, picture.height = int(picture.width * scale), int(picture.height * scale)
            picture.left += (box.width - picture.width) // 2
        elif not isinstance(content, str):
            place = box.left, box.top, box.width, len(content) * 400_000
            table = slide.shapes.add_table(len(content), len(content[0]), *place).table
            for cell, value in zip(table.iter_cells(), (it for row in content for it in row), strict=True):
                cell.text = str(value)
        elif content:
            box.text = content.strip()
            for line in box.text_frame.paragraphs:
                line.level, line.text = (len(line.text) - len(line.text.lstrip())) // 2, line.text.lstrip()
            continue
        box.element.getparent().remove(box.element)
    return slide

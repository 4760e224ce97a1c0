"""Makes a Word document from Markdown, with real styles, lists and tables."""

import argparse
import re
import sys
from copy import deepcopy
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from docx import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Mm, Pt, RGBColor
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

TABLE = "Light List Accent 1"
HEADINGS = ["Title", *(f"Heading {level}" for level in range(1, 6))]


def xml(tag: str, rest: str = "/>") -> Any:
    return parse_xml(f"<w:{tag} {nsdecls('w', 'r')} {rest}")


def blank(letter: bool) -> Any:
    document: Any = Document()
    page, normal = document.sections[0], document.styles["Normal"]
    page.page_width, page.page_height = (Pt(612), Pt(792)) if letter else (Mm(210), Mm(297))
    page.left_margin = page.right_margin = Mm(25)
    normal.font.name, normal.paragraph_format.space_after = "Calibri", Pt(8)
    for name, size in zip(HEADINGS, (26, 16, 13, 11, 11, 11), strict=True):
        style = document.styles[name]
        style.font.size, style.font.color.rgb = Pt(size), RGBColor(0x1F, 0x38, 0x64)
        style.paragraph_format.space_after = Pt(size // 2)
    page.footer.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.CENTER
    page.footer.paragraphs[0]._p.append(xml("fldSimple", 'w:instr="PAGE"/>'))
    document.core_properties.author = document.core_properties.comments = ""
    return document


def from_template(path: str) -> Any:
    """Empties the template. Word saves only the styles in use, so it may lack some of ours."""
    document: Any = Document(path)
    ours = blank(letter=False)
    document.element.body.clear_content()
    for name in [*HEADINGS, TABLE, "Quote", "Caption", "List Paragraph"]:
        if name not in document.styles:
            document.styles.element.append(deepcopy(ours.styles[name].element))
    if all(rel.reltype != RELATIONSHIP_TYPE.NUMBERING for rel in document.part.rels.values()):
        document.part.relate_to(ours.part.numbering_part, RELATIONSHIP_TYPE.NUMBERING)
    return document


class Writer:
    def __init__(self, document: Any, folder: Path) -> None:
        self.document, self.folder = document, folder
        page = document.sections[-1]
        self.width = page.page_width - page.left_margin - page.right_margin

    def inline(self, paragraph: Any, node: Node, marks: frozenset[str] = frozenset()) -> None:
        if node.type == "image":
            path = self.folder / unquote(str(node.attrs["src"]))
            picture = paragraph.add_run().add_picture(str(path))
            scale = min(1, self.width / picture.width, Mm(200) / picture.height)
            picture.width, picture.height = int(picture.width * scale), int(picture.height * scale)
            picture._inline.docPr.set("descr", node.content)
        elif node.type.endswith("break") or (node.content and not node.children):
            text = "\n" if node.type.endswith("break") else node.content.removesuffix("\n")
            font = paragraph.add_run(re.sub(r"<br ?/?>", "\n", text) if node.type == "text" else text).font
            font.bold, font.italic, font.strike = (mark in marks or None for mark in ("strong", "em", "s"))
            if node.tag == "code":
                font.name, font.size = "Consolas", Pt(9.5)
            if "link" in marks:
                font.underline, font.color.rgb = True, RGBColor(0x05, 0x63, 0xC1)
        else:
            first = len(paragraph._p)
            for child in node.children:
                self.inline(paragraph, child, marks | {node.type})
            if node.type == "link":
                target = paragraph.part.relate_to(node.attrs["href"], RELATIONSHIP_TYPE.HYPERLINK, True)
                link = xml("hyperlink", f'r:id="{target}"/>')
                link.extend([run for run in paragraph._p[first:] if run.tag.endswith("}r")])
                paragraph._p.append(link)

    def numbering(self, node: Node, depth: int) -> int:
        """Each list gets a definition of its own, or Word would count on from the list before."""
        root = self.document.part.numbering_part.element
        number = max(map(int, root.xpath("w:abstractNum/@w:abstractNumId")), default=0) + 1
        form, label = ("decimal", "%{}.") if node.type == "ordered_list" else ("bullet", "•")
        levels = "".join(
            f'<w:lvl w:ilvl="{level}"><w:start w:val="{node.attrs.get("start", 1)}"/>'
            f'<w:numFmt w:val="{form}"/><w:lvlText w:val="{label.format(level + 1)}"/>'
            f'<w:pPr><w:ind w:left="{level * 360 + 540}" w:hanging="360"/></w:pPr></w:lvl>'
            for level in range(depth + 1)
        )
        definition = xml("abstractNum", f'w:abstractNumId="{number}">{levels}</w:abstractNum>')
        root.insert_element_before(definition, "w:num", "w:numIdMacAtCleanup")
        return int(root.add_num(number).numId)

    def table(self, node: Node) -> None:
        rows = [row.children for group in node.children for row in group.children]
        table = self.document.add_table(0, len(rows[0]), TABLE)
        # This styles the header row, and not the first column.
        table._tbl.tblPr[-1] = xml("tblLook", 'w:val="0420"/>')
        sizes = [max(len(cell[0].content) for cell in column) for column in zip(*rows, strict=True)]
        shares = [min(size, 40) + 4 for size in sizes]
        for column, share in zip(table.columns, shares, strict=True):
            column.width = self.width * share // sum(shares)
        for row in rows:
            for cell, source in zip(table.add_row().cells, row, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph.paragraph_format.space_before = paragraph.paragraph_format.space_after = Pt(2)
                side = str(source.attrs.get("style", "left")).removeprefix("text-align:")
                paragraph.alignment = getattr(WD_ALIGN_PARAGRAPH, side.upper())
                self.inline(paragraph, source)
        table.rows[0]._tr.get_or_add_trPr().append(xml("tblHeader"))
        self.document.add_paragraph().paragraph_format.space_after = 0

    def block(self, node: Node, style: str | None = None, depth: int = 0) -> None:
        if node.type == "table":
            self.table(node)
        elif node.type == "hr":
            self.document.add_page_break()
        elif node.type == "blockquote":
            for child in node.children:
                self.block(child, "Quote", depth)
        elif node.type.endswith("_list"):
            number = self.numbering(node, depth)
            for item in node.children:
                paragraph, rest = self.document.add_paragraph(style="List Paragraph"), item.children
                marker = paragraph._p.get_or_add_pPr().get_or_add_numPr()
                marker.get_or_add_ilvl().val, marker.get_or_add_numId().val = depth, number
                if rest and rest[0].type == "paragraph":
                    self.inline(paragraph, rest.pop(0))
                for child in rest:
                    self.block(child, "List Paragraph", depth + 1)
        else:
            style = HEADINGS[int(node.tag[1]) - 1] if node.type == "heading" else style
            paragraph = self.document.add_paragraph(style=style)
            self.inline(paragraph, node)
            for image in (child for child in node.walk() if child.type == "image" and child.content):
                paragraph.paragraph_format.keep_with_next = True
                self.document.add_paragraph(image.content, "Caption")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target")
    parser.add_argument("--letter", action="store_true")
    parser.add_argument("--template")
    args = parser.parse_args()
    try:
        document = from_template(args.template) if args.template else blank(args.letter)
        for node in Node(MarkdownIt("js-default").parse(args.source.read_text("utf-8-sig"))).children:
            Writer(document, args.source.parent).block(node)
        document.save(args.target)
    except (OSError, ValueError) as error:
        sys.exit(f"No document was written: {error}")
    print(f"Wrote {args.target}")

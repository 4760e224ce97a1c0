"""Paragraphs for reportlab that print any text as it is, or raise an error rather than print a box."""

import re
import unicodedata
from html import escape
from itertools import groupby
from pathlib import Path
from typing import Any

import matplotlib
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Paragraph

# matplotlib brings DejaVu, so these don't depend on the system's fonts.
FOLDER = Path(matplotlib.get_data_path(), "fonts/ttf")
FONTS: dict[str, Any] = {it: TTFont(it, FOLDER / f"{it}.ttf") for it in ("DejaVuSans", "DejaVuSans-Bold")}
# The viewer supplies these fonts. Each has the characters of an encoding.
CJK = {"STSong-Light": "gbk", "HeiseiKakuGo-W5": "cp932", "HYGothic-Medium": "cp949"}
for font in [*FONTS.values(), *map(UnicodeCIDFont, CJK)]:
    registerFont(font)


def paragraph(text: object, size: float = 10, bold: bool = False, **style: Any) -> Paragraph:
    """`style` takes the attributes of a `ParagraphStyle`."""
    plain = unicodedata.normalize("NFC", str(text)).replace("\ufe0f", "")
    face = "DejaVuSans-Bold" if bold else "DejaVuSans"
    # Japanese, which its kana give away, draws some of the same characters differently.
    cjk = ["HeiseiKakuGo-W5", *CJK] if re.search("[ぁ-ヿ]", plain) else list(CJK)

    def font_of(character: str) -> str:
        if unicodedata.bidirectional(character) in ("R", "AL") or "\u0900" <= character <= "\u109f":
            raise ValueError(f"{character!r} is of a script that reportlab can't lay out. Offer a .docx.")
        if character.isspace() or ord(character) in FONTS[face].face.charToGlyph:
            return face
        for name in cjk:
            if character.encode(CJK[name], "ignore"):
                return name
        raise ValueError(f"No font has {character!r} (U+{ord(character):04X}). Leave it out.")

    runs = (f'<font name="{name}">{escape("".join(run))}</font>' for name, run in groupby(plain, font_of))
    style = {"fontSize": size, "leading": size * 1.4, "spaceAfter": size * 0.6, **style}
    style |= {"fontName": face, "bulletFontName": face}
    return Paragraph("".join(runs).replace("\n", "<br/>"), ParagraphStyle("text", **style))

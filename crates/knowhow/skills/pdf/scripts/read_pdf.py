"""Prints a PDF's text or tables page by page, and its form fields."""

import argparse
import re
import sys
from pathlib import Path

import pdfplumber
from pdfplumber.page import Page
from pypdf import PdfReader
from pypdf.errors import PyPdfError


def page_text(page: Page, tables: bool) -> str:
    if not page.chars:
        return "(No text: the page is blank or a scan. Use --png and look at it.)"
    if tables:
        found = [["|".join(cell or "" for cell in row) for row in table] for table in page.extract_tables()]
        texts = ["\n".join(row.replace("\n", " ") for row in table) for table in found]
        return "\n\n".join(texts) or "(No ruled table. Read the page without --tables.)"
    # The order in which text was drawn keeps a page's columns apart.
    return page.extract_text(use_text_flow=True, x_tolerance_ratio=0.15)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--pages", default="1-20")
    parser.add_argument("--tables", action="store_true")
    parser.add_argument("--png", action="store_true")
    parser.add_argument("--password", default="")
    args = parser.parse_args()
    try:
        reader = PdfReader(args.file)
    except (OSError, PyPdfError) as error:
        sys.exit(f"{args.file} can't be read as a PDF: {error}")
    if reader.is_encrypted and not reader.decrypt(args.password):
        sys.exit("This PDF needs its password. Ask the user, and give it with --password.")
    total, span = len(reader.pages), re.fullmatch(r"(\d+)(?:-(\d+))?", args.pages)
    if not span or not 1 <= int(span[1]) <= min(total, int(span[2] or total)):
        sys.exit(f"Give --pages as 2 or 2-5. This PDF has pages 1 to {total}.")
    with pdfplumber.open(args.file, password=args.password) as pdf:
        for page in pdf.pages[int(span[1]) - 1 : int(span[2] or span[1])]:
            print(f"## Page {page.page_number} of {total}\n{page_text(page, args.tables)}")
            if args.png:
                picture = f"{args.file.stem}-{page.page_number}.png"
                page.to_image(resolution=110, antialias=True).save(picture, quantize=False)
                print(f"Saved {picture}")
            page.close()
    for name, field in (reader.get_fields() or {}).items():
        states = field.get("/_States_")
        print(f"Field {name!r} = {field.get('/V', '')!r}" + (f", one of {states}" if states else ""))

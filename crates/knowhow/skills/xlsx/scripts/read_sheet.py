"""Prints a workbook or a CSV file as compact text, with Excel's row numbers and column letters."""

import argparse
import csv
import io
import re
import sys
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from openpyxl import load_workbook
from openpyxl.utils import get_column_letter

# Loading a larger workbook whole would take minutes.
LARGE = 3_000_000


def print_rows(rows: Iterable[list[str]], first: int, count: int) -> None:
    """Prints `count` rows from row `first`, and the last three, where totals tend to be."""
    head: list[str] = []
    tail: deque[str] = deque(maxlen=3)
    total = width = 0
    for number, row in enumerate(rows, 1):
        while row and not row[-1]:
            row.pop()
        if row and number >= first:
            total, width = total + 1, max(width, len(row))
            line = "|".join([str(number), *(cell.replace("|", "\\|") for cell in row)])
            (head if len(head) < count else tail).append(re.sub(r"\r\n?|\n", r"\\n", line))
    if skipped := total - len(head) - len(tail):
        head.append(f"({skipped} more rows; see them with --from and --rows)")
    letters = "|".join(["row", *map(get_column_letter, range(1, width + 1))])
    print(letters if total else "(no rows)", *head, *tail, sep="\n")


def cell_text(cell: Any, result: object) -> str:
    if cell.data_type == "f":
        formula = cell.value if isinstance(cell.value, str) else getattr(cell.value, "text", "=TABLE()")
        return f"{formula} -> {'(no stored result)' if result is None else result}"
    if cell.data_type == "s" and re.fullmatch(r"=.*|[-+\s.,%$€£]*\d[-\d\s.,%$€£/]*", cell.value or ""):
        return f'"{cell.value}"'
    if cell.data_type == "d":
        return str(cell.value).removesuffix(" 00:00:00")
    return "" if cell.value is None else str(cell.value)


def sheet_notes(sheet: Any) -> Iterator[tuple[str, list[str]]]:
    cells = [cell for row in sheet.iter_rows() for cell in row if cell.value is not None]
    formats = {f"{cell.column_letter} {cell.number_format}" for cell in cells if cell.data_type in "nf"}
    yield "Formats", sorted(name for name in formats if not name.endswith(" General"))
    yield "Merged", sorted(map(str, sheet.merged_cells.ranges))
    yield "Hidden rows", [str(number) for number, row in sheet.row_dimensions.items() if row.hidden]
    hidden = [column for column in sheet.column_dimensions.values() if column.hidden]
    yield "Hidden columns", [column.range for column in hidden]
    yield "Comments", [f"{cell.coordinate} {cell.comment.text!r}" for cell in cells if cell.comment]


def print_workbook(data: bytes, only: str | None, first: int, count: int) -> None:
    large = len(data) > LARGE
    book, results = (load_workbook(io.BytesIO(data), large, data_only=flag) for flag in (False, True))
    if only and only not in book.sheetnames:
        sys.exit(f"There is no sheet {only!r}. The sheets: {book.sheetnames}")
    for sheet in (sheet for sheet in book.worksheets if only in (None, sheet.title)):
        print(f"## {sheet.title}" + ("" if sheet.sheet_state == "visible" else " (hidden)"))
        pairs = zip(sheet.iter_rows(), results[sheet.title].values, strict=True)
        rows = (list(map(cell_text, *pair)) for pair in pairs)
        print_rows(islice(rows, first + count - 1) if large else rows, first, count)
        if large:
            print(f"The file is large, so only these rows were read. It claims {sheet.max_row}.")
        for label, notes in () if large else sheet_notes(sheet):
            if notes:
                print(f"{label}: {', '.join(notes[:30])}" + (f", … ({len(notes)})" if notes[30:] else ""))


def print_csv(data: bytes, encoding: str | None, first: int, count: int) -> None:
    encoding = encoding or ("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        sys.exit(f"This isn't {encoding} text. Give --encoding: Excel in Western countries saves cp1252.")
    if "\0" in text:
        sys.exit("This is neither a workbook nor CSV text. If it is UTF-16, give --encoding utf-16-le.")

    def rows(separator: str) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(text, newline=""), delimiter=separator)

    def even_rows(separator: str) -> int:
        # Title rows and decimal commas mislead `csv.Sniffer`.
        widths = Counter(len(row) for row in islice(rows(separator), 200) if len(row) > 1)
        return max(widths.values(), default=0)

    csv.field_size_limit(len(text) + 1)
    separator = max("\t;,|", key=even_rows) if any(map(even_rows, "\t;,|")) else ","
    print(f"CSV: pd.read_csv(path, sep={separator!r}, encoding={encoding!r})")
    print_rows(rows(separator), first, count)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=argparse.FileType("rb"))
    parser.add_argument("--sheet")
    parser.add_argument("--from", dest="first", type=int, default=1)
    parser.add_argument("--rows", type=int, default=30)
    parser.add_argument("--encoding")
    args = parser.parse_args()
    data = args.file.read()
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        sys.exit("This is an old .xls file (pip install xlrd, then use pandas), or it has a password.")
    if not data.startswith(b"PK\x03\x04"):
        print_csv(data, args.encoding, args.first, args.rows)
        sys.exit()
    try:
        print_workbook(data, args.sheet, args.first, args.rows)
    except (BadZipFile, KeyError, OSError) as error:
        sys.exit(f"{Path(args.file.name).name} is damaged, or isn't an .xlsx workbook: {error}")

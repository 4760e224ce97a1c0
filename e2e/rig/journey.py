"""A spreadsheet goes in, our skills run their scripts in the sandbox, and a Word report comes out."""

import io

import docx
import openpyxl

from .actor import Actor
from .mock import call

NAME = "Q3 sales.xlsx"
LOOK = f"python /skills/xlsx/scripts/read_sheet.py '{NAME}'"
WRITE = f"""python -c "
import pandas
print('# Sales\\n\\nThe total is', pandas.read_excel('{NAME}')['amount'].sum())
" > report.md && python /skills/docx/scripts/make_docx.py report.md outputs/report.docx"""


def spreadsheet() -> bytes:
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in ("region", "amount"), ("North", 1200), ("South", 34):
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def rehearse(actor: Actor) -> None:
    actor.will(call("read_skill", name="xlsx"))
    actor.will(call("bash", command=LOOK))
    actor.will(call("read_skill", name="docx"))
    actor.will(call("bash", command=WRITE))
    actor.will("Here is [the report](sandbox:/mnt/data/outputs/report.docx).")


def check(report: bytes) -> None:
    paragraphs = docx.Document(io.BytesIO(report)).paragraphs
    assert [paragraph.text for paragraph in paragraphs] == ["Sales", "The total is 1234"]

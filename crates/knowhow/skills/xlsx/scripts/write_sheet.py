"""Writes cells and tables with openpyxl, so that text stays text."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import pandas as pd
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font, PatternFill
from openpyxl.worksheet.worksheet import Worksheet


class Formula(str):
    """Text that is meant as a formula, with its leading `=`."""


def put(cell: Any, value: Any) -> None:
    """Sets a cell. Missing values leave it empty, and a time keeps its clock reading and loses its zone."""
    if isinstance(value, str) and not isinstance(value, Formula):
        if len(value) > 32767:
            raise ValueError(f"{cell.coordinate}: a cell holds at most 32,767 characters")
        cell.value = ILLEGAL_CHARACTERS_RE.sub("", value)
        cell.data_type = "s"
        # Without this, Excel would make a formula of it as soon as someone edits the cell.
        cell.quotePrefix = value.startswith(("=", "+", "-", "@"))
    elif pd.isna(value):
        cell.value = None
    elif isinstance(value, datetime):
        cell.value = value.replace(tzinfo=None) if value.time() != datetime.min.time() else value.date()
    else:
        cell.value = value.item() if hasattr(value, "item") else value


def write_table(
    sheet: Worksheet,
    header: Iterable[str],
    rows: Iterable[Iterable[object]],
    formats: Mapping[str, str] | None = None,
) -> None:
    """Writes a table from A1. `formats` maps a column's name to its number format."""
    names, formats = list(header), formats or {}
    if unknown := formats.keys() - names:
        raise ValueError(f"formats names columns that the header lacks: {sorted(unknown)}")
    for number, row in enumerate([names, *rows], 1):
        for column, (name, value) in enumerate(zip(names, row, strict=True), 1):
            cell = sheet.cell(number, column)
            put(cell, value)
            if number == 1:
                cell.font, cell.fill = Font(bold=True, color="FFFFFF"), PatternFill("solid", "1F3864")
            elif name in formats:
                cell.number_format = formats[name]
    for cells in sheet.iter_cols(max_col=len(names)):
        longest = max(12 if cell.data_type == "f" else len(str(cell.value or "")) for cell in cells)
        sheet.column_dimensions[cells[0].coordinate[:-1]].width = min(longest * 1.2 + 4, 60)
    sheet.freeze_panes = "A2"

"""Workbooks of Excel and LibreOffice. A sheet has at most a million rows, and is read whole."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from feature_transfer.data.dataset import Layout
from feature_transfer.data.header import HEADER_ROWS, Header, checked_rows, find_header
from feature_transfer.data.names import Names, listed
from feature_transfer.data.source import Batch, Source
from feature_transfer.errors import InputError


def read_excel(path: Path, layout: Layout, wanted: Sequence[str]) -> Source:
    """Return the sheet that shows the wanted columns, with its cells as text."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheet, header = _sheet_and_header(book, layout, wanted)
            rows = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)[header.row :]
    except CalamineError as error:
        raise InputError(str(error)) from None
    places = range(len(header.names))
    columns = [pa.array([_text(row[place]) for row in rows], pa.string()) for place in places]
    batch = checked_rows(Batch.of(columns, header.row + 1 + np.arange(len(rows))), header.names)
    notation = replace(layout.notation, decimal=".")
    return Source(header.names, lambda: [batch], notation, is_sheet=True)


def _sheet_and_header(
    book: CalamineWorkbook, layout: Layout, wanted: Sequence[str]
) -> tuple[str, Header]:
    sheets = book.sheet_names
    if layout.sheet is not None:
        if not (places := Names(sheets).places_of(layout.sheet)):
            raise InputError(f"no sheet is called {layout.sheet!r}, among {listed(sheets)}")
        sheets = [sheets[places[0]]]
    headers = {}
    for sheet in sheets:
        rows = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False, nrows=HEADER_ROWS)
        if header := find_header(([_text(cell) or "" for cell in row] for row in rows), wanted):
            headers[sheet] = header
    if not headers:
        raise InputError("it is empty")
    most = max(header.fit for header in headers.values())
    best = [sheet for sheet, header in headers.items() if header.fit == most]
    if headers[best[0]].shown and len(best) > 1:
        raise InputError(f"the sheets {listed(best)} all have the columns. Choose one with sheet.")
    return best[0], headers[best[0]]


def _text(cell: object) -> str | None:
    if isinstance(cell, float):  # a workbook stores whole numbers so too
        return str(cell).removesuffix(".0")
    return str(cell) or None

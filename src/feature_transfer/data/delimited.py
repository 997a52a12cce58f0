"""Text files with separators, as spreadsheets, R, Stata, SPSS and Spark save them.

Every cell stays text here, so that an id such as 007 can be written back as it was.
"""

import codecs
import csv
import io
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from feature_transfer.data.cells import matches
from feature_transfer.data.dataset import Layout
from feature_transfer.data.header import (
    HEADER_ROWS,
    Header,
    checked_rows,
    find_header,
    under_no_name,
)
from feature_transfer.data.source import Batch, Source
from feature_transfer.errors import InputError

log = logging.getLogger(__name__)

#: The decimal mark and the presence of row names are judged on about this many characters.
HEAD_SIZE = 200_000
#: The bytes that are parsed at a time. A row must fit into them.
BLOCK_SIZE = 2**22
STRAY_QUOTE = 'A stray " may have joined several rows: close it, or remove it.'


@dataclass(frozen=True)
class _Dialect:
    separator: str
    encoding: str
    header_row: int
    header_lines: int  #: up to the header's end. A title in quotes may have several.
    names: list[str]
    quotes_text: bool  #: if so, as with R, a bare NA is a gap and "NA" is a text


def read_delimited(path: Path, layout: Layout, wanted: Sequence[str]) -> Source:
    """Return the table below the row that shows the wanted columns. The file may be compressed."""
    with io.TextIOWrapper(pa.input_stream(path), layout.encoding, newline="") as file:
        lines = [*islice(file, HEADER_ROWS), *file.readlines(HEAD_SIZE)]
    separator, header = _separator_and_header(lines, layout, wanted)
    reader = _rows(lines, separator)
    for _ in islice(reader, header.row):
        pass
    header_lines = reader.line_num
    try:
        body = [cells for cells in reader if sum(map(bool, cells)) > 1]
    except csv.Error:
        body = []
    quotes_text = lines[header_lines - 1].startswith('"')
    names = _names_of_all_cells(header.names, body, quotes_text)
    dialect = _Dialect(separator, layout.encoding, header.row, header_lines, names, quotes_text)
    notation = layout.notation
    if notation.decimal is None:
        notation = replace(notation, decimal=_decimal_mark(body))
    return Source(names, lambda: _batches(path, dialect), notation, is_sheet=True)


def _rows(lines: list[str], separator: str) -> Any:
    """Return a reader of the lines' cells."""
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")


def _separator_and_header(
    lines: list[str], layout: Layout, wanted: Sequence[str]
) -> tuple[str, Header]:
    headers = {}
    for separator in layout.separator or ",;\t| ":
        try:
            if header := find_header(_rows(lines[:HEADER_ROWS], separator), wanted):
                headers[separator] = header
        except csv.Error:  # with the wrong separator, a wide row is one enormous cell
            continue
    if not headers:
        raise InputError("it is empty")

    def rank(separator: str) -> tuple[bool, int, bool, int]:
        header = headers[separator]  # spaces also stand in titles and names, so they come last
        return *header.fit, separator != " ", header.filled

    separator = max(headers, key=rank)
    return separator, headers[separator]


def _names_of_all_cells(names: list[str], body: list[list[str]], quotes_text: bool) -> list[str]:
    """Return a name for each cell of a row, where header and rows differ in length throughout."""
    lengths = {len(cells) for cells in body}
    if len(lengths) != 1:
        return names
    (length,) = lengths
    if not any(names[length:]) and not any(any(cells[len(names) :]) for cells in body):
        return (names + [""] * length)[:length]  # one of them ends in spare separators
    firsts = [cells[0] for cells in body]
    is_counted = firsts == [str(row + 1) for row in range(len(body))]
    are_row_names = len(set(firsts)) == len(firsts) and (quotes_text or is_counted)
    if length == len(names) + 1 and are_row_names:  # as R's write.table has them
        return ["", *names]
    return names


def _decimal_mark(body: list[list[str]]) -> str | None:
    """Return the mark of the numbers that cannot have a thousands mark in that place."""
    counts = dict.fromkeys(".,", 0)
    for cells in body:
        for cell in map(str.strip, cells):
            number = re.fullmatch(r"[-+]?\d*([.,])\d+([eE][-+]?\d+)?", cell)
            if number and not re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", cell):
                counts[number[1]] += 1
    if not any(counts.values()):
        return None
    return "," if counts[","] > counts["."] else "."


def _batches(path: Path, dialect: _Dialect) -> Iterator[Batch]:
    places = [str(place) for place in range(len(dialect.names))]
    uneven = _UnevenRows(dialect)
    is_utf8 = codecs.lookup(dialect.encoding).name in ("utf-8", "utf-8-sig")
    options = {
        "read_options": pyarrow.csv.ReadOptions(
            use_threads=False,  # otherwise a faulty row has no number
            block_size=BLOCK_SIZE,
            skip_rows=dialect.header_lines,
            column_names=places,
            encoding="utf8" if is_utf8 else dialect.encoding,
        ),
        "parse_options": pyarrow.csv.ParseOptions(
            delimiter=dialect.separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=uneven,
        ),
        "convert_options": pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(places, pa.string()),
            null_values=["", "NA"] if dialect.quotes_text else [""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    }
    next_row = dialect.header_row + 1
    try:
        with pyarrow.csv.open_csv(path, **options) as reader:
            for block in reader:
                skipped = [row for row in uneven.skipped if row >= next_row]
                rows = np.arange(next_row, next_row + len(block) + len(skipped))
                batch = Batch.of(block.columns, np.setdiff1d(rows, skipped)[: len(block)])
                if len(batch):
                    next_row = batch.row_names[-1] + 1
                    _check_quotes(batch, dialect)
                    yield checked_rows(batch, dialect.names)
    except pa.ArrowInvalid as error:
        if "UTF8" in str(error):
            raise UnicodeError from None
        if "straddl" in str(error):
            raise InputError(f"a row after row {next_row - 1} has no end. {STRAY_QUOTE}") from None
        if not re.search("Empty CSV|Could not skip", str(error)):  # a header and nothing else
            raise InputError(uneven.fault or str(error)) from None


class _UnevenRows:
    """Decides what happens to a row that has more or fewer cells than the header."""

    def __init__(self, dialect: _Dialect) -> None:
        self.dialect = dialect
        self.skipped: list[int] = []
        self.fault = ""

    def __call__(self, row: pyarrow.csv.InvalidRow) -> str:
        dialect = self.dialect
        number = row.number - dialect.header_lines + dialect.header_row
        text = row.text.strip(f" \t\r\n{dialect.separator}")
        is_note = row.actual_columns == 1 and re.search(r"[^\W\d]", text) and "\n" not in text
        if is_note:
            log.info("Row %d is taken for a note, and left out: %.60r", number, text)
        if is_note or not text:
            self.skipped.append(number)
            return "skip"
        if "\n" in text:
            self.fault = f"row {number} runs over several lines. {STRAY_QUOTE}"
        elif row.actual_columns > row.expected_columns:
            self.fault = under_no_name(number)
        else:
            self.fault = (
                f"row {number} has {row.actual_columns} cells, but the header has "
                f"{row.expected_columns}. A gap needs its separator ({dialect.separator!r}) too."
            )
        return "error"


def _check_quotes(batch: Batch, dialect: _Dialect) -> None:
    """Refuse a cell that holds whole rows, as two stray quotes in one column leave it."""
    separator = re.escape(dialect.separator)
    for place in range(len(dialect.names)):
        column = batch.cells.column(place).chunk(0)
        if b"\n" not in (column.buffers()[2] or pa.py_buffer(b"")).to_pybytes():
            continue
        for row in np.flatnonzero(matches(column, "\n")):
            cell = column[row].as_py()
            breaks = len(re.findall(r"[\r\n]+\s*\S", cell))
            has_rows = cell.count(dialect.separator) >= max(breaks, 1) * (len(dialect.names) - 1)
            if has_rows and re.search(rf"(?m)(^|{separator})-?[\d.,]+\r?({separator}|$)", cell):
                raise InputError(
                    f"a quote opens in row {batch.row_names[row]}, and its cell holds the next "
                    f"{breaks} lines. {STRAY_QUOTE}"
                )

"""Deciding, from a sample of its cells, what kind of column each one is."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from feature_transfer.data import cells as reading
from feature_transfer.data import dates
from feature_transfer.data.cells import MISSING, CellError
from feature_transfer.data.columns import CYCLES, Category, Column, Date, LeftOut, Number, Vector
from feature_transfer.data.dataset import Notation
from feature_transfer.data.names import folded

#: A category, or a column's gaps, get a feature if they have this share of the sample's rows. The
#: number of rows that this takes is kept between the two limits.
LEAST_SHARE = 0.005
LEAST_ROWS = (3, 20)
MAX_CATEGORIES = 200
#: In fewer rows than this, a true feature could count 1, 2, 3 or be all different by chance.
LEAST_ROWS_OF_IDS = 20
#: Names such as id, store_id, storeId, PID and id_store, and the usual names of row numbers.
ID_NAME = re.compile(r"(?i:(.*[^a-z])?(id|uuid)|id[^a-z].*)|.*[a-z]I[Dd]|[A-Z]ID")
ROW_NAME = re.compile(r"(?i)index|idx|level_0|row[ _.]?(names?|num|number)?|obs|order|key|n[or]\.?")


@dataclass(frozen=True)
class Surveyed:
    """One column of a sample of a table's rows."""

    name: str
    cells: pa.Array
    notation: Notation
    table_rows: int  #: how many rows the whole table has
    is_chosen: bool  #: whether the user named it as a feature, so that its numbers are no ids
    may_count_rows: bool  #: whether its values alone may show it to be a row number

    @property
    def least_rows(self) -> float:
        return float(np.clip(LEAST_SHARE * len(self.cells), *LEAST_ROWS))

    @property
    def marks(self) -> tuple[str, ...]:
        return (*MISSING, *self.notation.missing)


def kind_of(column: Surveyed) -> Column | LeftOut:
    """Return how to treat a column. A faulty cell is left for the pass over all rows to name."""
    cells, kind = column.cells, column.cells.type
    if cells.null_count == len(cells):
        return LeftOut(column.name, "as empty")
    if reading.is_list(cells) and reading.is_quantity(kind.value_type):
        return _vector(column)
    if dates.is_date(cells):
        return _date(column, dates.ISO)
    if reading.is_quantity(kind) or pa.types.is_duration(kind):
        return _number(column)
    if reading.is_text(cells):
        return _from_text(column)
    if pa.types.is_dictionary(kind) or pa.types.is_time(kind):
        return as_category(column)
    return LeftOut(column.name, "as of a type that cannot be encoded")


def as_category(column: Surveyed) -> Category | LeftOut:
    """Return a column's categories, unless nearly every row has one of its own."""
    names, places = reading.as_names(column.cells, column.marks)
    is_short = all(len(name) <= 2 and folded(name) != "no" for name in names)
    keeps_case = is_short and len(set(map(folded, names))) < len(names)
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for name, count in zip(names, np.bincount(places).tolist(), strict=True):
        counts[spellings.setdefault(name if keeps_case else folded(name), name)] += count
    ranked = sorted(counts, key=lambda name: (-counts[name], folded(name)))
    common = [name for name in ranked[:MAX_CATEGORIES] if counts[name] >= column.least_rows]
    if not any(common):
        return LeftOut(column.name, "as ids, free text or rare categories")
    if len(ranked) == 2:  # one feature tells two categories apart
        common = common[:1]
    shares = [counts[name] / len(places) for name in common]
    return Category(column.name, common, shares, ranked[len(common) :], keeps_case)


def _from_text(column: Surveyed) -> Column | LeftOut:
    notation = column.notation
    try:
        reading.as_numbers(column.cells, notation)
    except CellError:
        pass
    else:
        return _number(column)
    text = reading.as_text(column.cells, column.marks).drop_null()
    if reading.matches(text, r"(?s)^\[\s*[-+.\d].*\]$").mean() > 0.5:
        return _vector(column)
    if notation.date_format or reading.matches(text, dates.LIKE_A_DATE).mean() > 0.5:
        names, places = reading.as_names(column.cells, column.marks)
        if date_format := dates.format_of(names, places, notation):
            return _date(column, date_format)
    is_id = ID_NAME.fullmatch(column.name) or ROW_NAME.fullmatch(column.name)
    if (column.is_chosen or not is_id) and _is_mostly_numbers(text, notation):
        return Number(column.name, fill=0.0)  # its other cells are typos, and will be named
    return as_category(column)


def _is_mostly_numbers(text: pa.Array, notation: Notation) -> bool:
    """Return whether most cells are numbers, or else most of the distinct values."""

    def are_numbers(cells: pa.Array) -> np.ndarray:
        exact = reading.matches(reading.plain_numbers(cells, notation), reading.NUMBER)
        return exact | reading.matches(cells, reading.LIKE_A_NUMBER)

    distinct = are_numbers(text.unique())
    return are_numbers(text).mean() >= 0.5 or (distinct.mean() > 0.5 and distinct.sum() > 2)


def _number(column: Surveyed) -> Column | LeftOut:
    try:
        values = reading.as_numbers(column.cells, column.notation)
    except CellError:
        return Number(column.name, fill=0.0)
    present = values[~np.isnan(values)]
    if not len(present):
        return LeftOut(column.name, "as empty")
    if not column.is_chosen and (present == present.round()).all():
        if _numbers_the_rows(column, present):
            return LeftOut(column.name, "as row numbers or ids")
        if ID_NAME.fullmatch(column.name):
            return as_category(column)
    gaps = len(values) - len(present)
    return Number(column.name, float(np.median(present)), gaps >= column.least_rows, gaps > 0)


def _numbers_the_rows(column: Surveyed, whole_numbers: np.ndarray) -> bool:
    if len(np.unique(whole_numbers)) < len(column.cells):
        return False
    if ID_NAME.fullmatch(column.name) or ROW_NAME.fullmatch(column.name):
        return True
    # Years count up too, but not from 0 or 1. A few rows may have been removed since.
    counts_up = whole_numbers.min() >= 0 and whole_numbers.max() <= 1.25 * column.table_rows
    return column.may_count_rows and len(whole_numbers) >= LEAST_ROWS_OF_IDS and counts_up


def _vector(column: Surveyed) -> Vector | LeftOut:
    matrix = reading.as_vectors(column.cells, None, column.notation)
    if not matrix.shape[1]:
        return LeftOut(column.name, "as empty")
    present = ~np.isnan(matrix)
    return Vector(column.name, (matrix.sum(0, where=present) / present.sum(0).clip(1)).tolist())


def _date(column: Surveyed, date_format: str) -> Date:
    try:
        days = dates.as_days(column.cells, date_format, column.notation)
    except CellError:
        return Date(column.name, date_format, 0.0, [])
    days = np.unique(days[~np.isnan(days)])
    cycles = []
    for cycle, length in CYCLES.items():
        # A cycle shows if the dates cover it twice, and some lie less than half of it apart.
        if np.ptp(days) >= 2 * length and np.diff(days).min() < length / 2:
            cycles.append(cycle)
    return Date(column.name, date_format, float(np.median(days)), cycles)

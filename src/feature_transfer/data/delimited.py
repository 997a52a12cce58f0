"""Tasks from a CSV file, as spreadsheets save them."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from feature_transfer.data.dataset import Layout
from feature_transfer.data.table import Chunk, Roles, Table, chunk_rows, from_frames, matching
from feature_transfer.errors import InputError

#: The header is looked for in this many rows.
HEADER_ROWS = 50
MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>"]


def read_delimited(path: Path, layout: Layout) -> Table:
    row, separator, names = _header(path, layout)
    roles = Roles.among(names, layout)
    # One column more than the header has shows whether a row is too long.
    places = range(len(names) + 1)
    first = next(i for i, name in enumerate(names) if name)  # row labels may stand before it
    unnamed = [i for i, name in enumerate([*names, ""]) if not name and i > first]

    def frames() -> Iterator[pd.DataFrame]:
        with path.open(encoding=layout.encoding, newline="") as file:
            for _ in islice(csv.reader(file, delimiter=separator), row):
                pass
            for frame in pd.read_csv(
                file,
                sep=separator,
                decimal=layout.decimal,
                names=places,
                dtype=None if roles.task is None else {roles.task: str},
                na_values={i: [""] if i == roles.task else MISSING for i in places},
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
                chunksize=chunk_rows(len(names)),
            ):
                aligned = isinstance(frame.index, pd.RangeIndex)
                frame.index = (
                    frame.index + row + 1 if aligned else range(row + 1, row + 1 + len(frame))
                )
                for number in frame.index[frame[unnamed].notna().any(axis=1) | (not aligned)][:1]:
                    raise InputError(
                        f"row {number} has a value under no column name. Name every column, and "
                        f"check the separator ({separator!r}) and the decimal mark."
                    )
                yield frame

    table = from_frames(names, roles, frames, layout.decimal)
    return replace(table, chunks=lambda: _without_totals(table.chunks()))


def _without_totals(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """A spreadsheet's last row of sums would pass for a row of data, and outweigh all others."""
    sums, last, rows = np.zeros(()), np.zeros(()), 0
    for chunk in chunks:
        if len(chunk.labels):
            sums = sums + np.r_[chunk.features.sum(0), np.nansum(chunk.labels, 0)]
            last, rows = (
                np.r_[chunk.features[-1], np.nan_to_num(chunk.labels[-1])],
                rows + len(chunk.labels),
            )
        yield chunk
    if (
        rows > 3
        and np.count_nonzero(last) > 1
        and np.allclose(sums - last, last, rtol=0.01, atol=0)
    ):
        raise InputError("its last row is the sum of the rows above. Remove the totals.")


def _header(path: Path, layout: Layout) -> tuple[int, str, list[str]]:
    """Its row number, separator and names: the fullest row that shows the layout's columns."""
    with path.open(encoding=layout.encoding, newline="") as file:
        lines = list(islice(file, HEADER_ROWS))
    wanted = [*layout.targets, *filter(None, [layout.task])]
    found = []
    for separator in layout.separator or ",;\t|":
        try:
            for row, cells in enumerate(
                csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
            ):
                names = [re.sub(r"^Unnamed: \d+$", "", cell.strip()) for cell in cells]
                filled = sum(map(bool, names))
                shown = sum(bool(matching(pattern, names)) for pattern in wanted) * (filled > 1)
                found.append(((shown, filled, -row), (row, separator, names)))
        except csv.Error:  # with the wrong separator, a wide row is one enormous cell
            continue
    if not any(rank[1] for rank, _ in found):
        raise InputError("it is empty")
    return max(found)[1]

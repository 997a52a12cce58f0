"""What text files and sheets share: a header somewhere near the top, and blank rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from feature_transfer.data.cells import matches
from feature_transfer.data.names import Names
from feature_transfer.data.source import Batch
from feature_transfer.errors import InputError

#: The header is looked for in this many rows.
HEADER_ROWS = 50


@dataclass(frozen=True)
class Header:
    row: int  #: counted from 1
    names: list[str]
    shown: int  #: how many of the wanted columns it has
    filled: int  #: how many of its cells have text

    @property
    def fit(self) -> tuple[bool, int]:
        """How well it fits the wanted names. A title may hold one too, but in a single cell."""
        return self.filled > 1, self.shown


def find_header(rows: Iterable[Sequence[str]], wanted: Sequence[str]) -> Header | None:
    """Return the row that shows most of the wanted names, and among those the first fullest."""
    found = []
    for row, cells in zip(range(1, HEADER_ROWS + 1), rows, strict=False):
        names = [cell.strip() for cell in cells]
        lookup, filled = Names(names), sum(map(bool, names))
        if filled:
            shown = sum(bool(lookup.matching(pattern)) for pattern in wanted)
            found.append(Header(row, names, shown, filled))
    return max(found, key=lambda one: (one.fit, one.filled), default=None)


def checked_rows(batch: Batch, names: list[str]) -> Batch:
    """Return the rows of text that are not blank. Only row names may stand under no name."""
    blank = np.ones(len(batch), dtype=bool)
    for place in range(len(names)):
        if blank.any():
            blank &= ~matches(batch.column(place), r"\S")
        if not names[place] and any(names[:place]):
            filled = matches(batch.column(place), r"\S")
            if filled.any():
                raise InputError(under_no_name(batch.row_names[filled.argmax()]))
    return batch.keeping(~blank)


def under_no_name(row: int) -> str:
    """Return the message for a row that is longer than the header."""
    return (
        f"row {row} has a value under no column name. Name every column, and check the separator "
        "and the decimal mark."
    )

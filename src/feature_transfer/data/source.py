"""What every reader returns: a table's cells as they were saved, a batch of rows at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from feature_transfer.data.dataset import Notation
from feature_transfer.errors import InputError

#: About this many values are handled at a time, in at most this many rows.
BATCH_ENTRIES = 2**22
BATCH_ROWS = 2**16


@dataclass(frozen=True)
class Batch:
    """Some rows. Columns go by their places, since names may be empty or repeated."""

    cells: pa.Table
    row_names: np.ndarray  #: as a message calls each row

    @classmethod
    def of(cls, columns: Sequence[pa.Array], row_names: np.ndarray) -> "Batch":
        """Return the batch of these columns."""
        return cls(pa.table(list(columns), [str(i) for i in range(len(columns))]), row_names)

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        """Return the rows of one or more batches, in order."""
        try:
            cells = pa.concat_tables([one.cells for one in batches], promote_options="permissive")
        except pa.ArrowException as error:
            raise InputError(f"a column's type differs between parts ({error})") from None
        return cls(cells, np.concatenate([one.row_names for one in batches]))

    def __len__(self) -> int:
        return len(self.row_names)

    def column(self, place: int) -> pa.Array:
        """Return one column's cells."""
        return self.cells.column(place).combine_chunks()

    def keeping(self, kept: np.ndarray) -> "Batch":
        """Return the rows for which `kept` is true."""
        return self if kept.all() else Batch(self.cells.filter(kept), self.row_names[kept])


@dataclass(frozen=True)
class Source:
    """A table that can be read more than once."""

    names: list[str]
    read: Callable[[], Iterable[Batch]]  #: in pieces of any size
    notation: Notation = field(default_factory=Notation)
    indexes: frozenset[int] = frozenset()  #: the places of a DataFrame's stored index
    path: Path | None = None
    is_sheet: bool = False  #: whether a spreadsheet may have written it, and added totals

    def batches(self) -> Iterator[Batch]:
        """Yield all rows in batches of a bounded size. Small pieces are joined."""
        pending: list[Batch] = []
        rows = 0
        for piece in self.read():
            most_rows = batch_rows(entries_per_row(piece))
            for start in range(0, len(piece), most_rows):
                part = slice(start, start + most_rows)
                pending.append(Batch(piece.cells[part], piece.row_names[part]))
                rows += len(pending[-1])
                if 2 * rows >= most_rows:
                    yield Batch.joined(pending)
                    pending, rows = [], 0
        if pending:
            yield Batch.joined(pending)


def batch_rows(entries: int) -> int:
    """Return how many rows make a batch, if each has this many values."""
    return min(max(16, BATCH_ENTRIES // max(entries, 1)), BATCH_ROWS)


def entries_per_row(batch: Batch) -> int:
    """Return about how many values a row holds. A list or a long text counts by its size."""
    return max(batch.cells.num_columns, batch.cells.nbytes // (8 * max(len(batch), 1)))


def numbered(pieces: Iterable[Sequence[pa.Array]]) -> Iterator[Batch]:
    """Yield each list of columns as a batch, with the rows numbered from 1."""
    start = 1
    for columns in pieces:
        yield Batch.of(columns, np.arange(start, start + len(columns[0])))
        start += len(columns[0])


def as_lists(matrix: np.ndarray) -> pa.Array:
    """Return a matrix of numbers as one column, with a list in each row."""
    return pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])


@contextmanager
def naming(path: Path | None) -> Iterator[None]:
    """Put the file's name, if there is a file, before any fault that the block finds in it."""
    try:
        yield
    except InputError as error:
        if path is None:
            raise
        raise InputError(f"cannot read {path}: {error}") from None

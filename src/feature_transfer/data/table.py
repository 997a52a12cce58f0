"""A table as numbers: its features, labels and tasks, a chunk of rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from feature_transfer.data import cells
from feature_transfer.data.cells import CellError
from feature_transfer.data.encoding import Encoding, Faults, side_by_side
from feature_transfer.data.source import Batch, Source, naming
from feature_transfer.errors import InputError


@dataclass(frozen=True)
class Chunk:
    """Some rows. In a wide table they serve every task. NaN is a missing label."""

    features: np.ndarray
    labels: np.ndarray  #: one column for each task, or a single one if `task` is set
    row_names: np.ndarray  #: as a message calls each row
    task: str | None = None  #: "" for rows of a long table that name none

    def keeping(self, kept: np.ndarray) -> "Chunk":
        """Return the rows at these places, or those for which `kept` is true."""
        features, labels, row_names = self.features[kept], self.labels[kept], self.row_names[kept]
        return Chunk(features, labels, row_names, self.task)

    def labelled(self) -> "Chunk":
        """Return the rows that have a label."""
        has_label = ~np.isnan(self.labels).all(1)
        return self if has_label.all() else self.keeping(has_label)


#: One batch of a table's rows, by task: their places in the batch, and the rows.
Pieces = list[tuple[np.ndarray, Chunk]]


@dataclass(frozen=True)
class Table:
    """Tasks that can be read more than once."""

    source: Source
    encoding: Encoding
    features: list[int]  #: the place of each of the encoding's columns
    targets: list[int]  #: the places of the label columns. A table to predict may have none.
    label_names: list[str]  #: one for each column of labels. A column of lists has several.
    task: int | None
    is_long: bool  #: if so and `task` is None, all rows are one task
    no_task: tuple[str, ...]  #: the marks that leave a row without a task

    @property
    def width(self) -> int:
        """How many features there are."""
        return len(self.encoding.features)

    @property
    def task_names(self) -> list[str]:
        """Those of a wide table."""
        return [] if self.is_long else self.label_names

    def labelled_chunks(self) -> Iterator[Chunk]:
        """Yield the rows that have a label. The cells of the others are not looked at."""
        for _, pieces in self.pieces(only_labelled=True):
            yield from (chunk for _, chunk in pieces)

    def pieces(self, only_labelled: bool = False) -> Iterator[tuple[Batch, Pieces]]:
        """Yield each batch with its rows. The faults of all columns are raised at the end."""
        faults, totals = Faults(), _Totals()
        with naming(self.source.path):
            for batch in self.source.batches():
                labels = self.labels_of(batch, faults)
                if only_labelled and not (has_label := ~np.isnan(labels).all(1)).all():
                    batch, labels = batch.keeping(has_label), labels[has_label]
                if not len(batch):
                    continue
                features = self.encoding.encode(batch, self.features, self.source.notation, faults)
                chunk = Chunk(features, labels, batch.row_names)
                if self.source.is_sheet:
                    totals.add(chunk.labelled())
                pieces = self._by_task(batch, chunk, faults)
                if not faults.by_column:
                    yield batch, pieces
            faults.check()
            totals.check()

    def labels_of(self, batch: Batch, faults: Faults) -> np.ndarray:
        """Return a batch's labels, as rows × `label_names`."""
        blocks, notation = [], self.source.notation
        for place in self.targets:
            column = batch.column(place)
            try:
                if cells.is_list(column):
                    blocks.append(cells.as_vectors(column, label_count(batch, place), notation))
                else:
                    blocks.append(cells.as_numbers(column, notation)[:, None])
            except CellError as error:
                faults.add(self.source.names[place], error, batch)
                blocks.append(np.zeros((len(batch), 1)))
        if not blocks:
            return np.full((len(batch), len(self.label_names)), np.nan)
        return side_by_side(blocks)

    def _by_task(self, batch: Batch, chunk: Chunk, faults: Faults) -> Pieces:
        if self.task is None:
            return [(np.arange(len(batch)), replace(chunk, task="" if self.is_long else None))]
        names, owners = cells.as_names(batch.column(self.task), self.no_task)
        if "" in names:
            nameless = (owners == names.index("")) & ~np.isnan(chunk.labels[:, 0])
            if nameless.any():
                advice = "A label needs one: fill it in, or remove the row."
                error = CellError(int(nameless.argmax()), "names no task", advice)
                faults.add(self.source.names[self.task], error, batch)
        groups = np.split(owners.argsort(kind="stable"), np.bincount(owners).cumsum()[:-1])
        return [
            (places, replace(chunk.keeping(places), task=name))
            for name, places in zip(names, groups, strict=True)
        ]


def label_count(batch: Batch, place: int) -> int:
    """Return how many columns of labels a column holds: those of a matrix, and otherwise one."""
    return getattr(batch.cells.field(place).type, "list_size", 1)


class _Totals:
    """A spreadsheet's last row of sums would pass for a row of data, and outweigh all others."""

    def __init__(self) -> None:
        self.sums, self.last, self.rows = np.zeros(()), np.zeros(0), 0

    def add(self, chunk: Chunk) -> None:
        if len(chunk.labels):
            self.sums = self.sums + np.r_[chunk.features.sum(0), np.nansum(chunk.labels, 0)]
            self.last = np.r_[chunk.features[-1], np.nan_to_num(chunk.labels[-1])]
            self.rows += len(chunk.labels)

    def check(self) -> None:
        telling = (self.last != 0) & (self.last != 1)  # a category's features are never summed
        is_sum = telling & np.isclose(self.sums - self.last, self.last, rtol=0.01, atol=0)
        if self.rows > 3 and is_sum.sum() > max(1, telling.sum() / 2):
            raise InputError("its last row is the sum of the rows above. Remove the totals.")

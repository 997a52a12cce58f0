"""One pass over a table, which keeps a bounded sample of its rows."""

import logging
from collections.abc import Sequence

import numpy as np
import torch

from feature_transfer.data.table import Chunk, Table, folded, listed
from feature_transfer.errors import InputError
from feature_transfer.few_shot.mending import without_copies, without_strays
from feature_transfer.few_shot.progress import progress_bar
from feature_transfer.few_shot.tasks import MIN_LABELS, Task, Tasks

log = logging.getLogger(__name__)

MIN_ROWS = 8
#: Of a table with more numbers than this, evenly spread rows are kept. A label counts several
#: times, as pretraining holds more copies of it than of a feature's value.
MAX_ENTRIES = 24_000_000
LABEL_COST = 4
GOLDEN_RATIO = 0.6180339887498949


def read_sample(table: Table) -> tuple[Tasks, list[str]]:
    """Return a table's usable tasks, and the names of the others."""
    sample = _Sample(table.width + LABEL_COST * max(len(table.task_names), 1))
    with progress_bar("reading", "rows") as bar:
        for chunk in table.chunks():
            if len(chunk.labels):
                sample.add(chunk)
                bar.update(len(chunk.labels))
    if (read := sum(sample.counts.values())) < MIN_ROWS:
        raise InputError(f"too few rows: {read} have a label, and pretraining needs {MIN_ROWS}")
    _check_spelling([name for name in sample.counts if name is not None])
    sample.thin()
    if sample.kept < read:
        log.info("pretraining uses %d of the %d rows, evenly spread", sample.kept, read)
    every, row_names = sample.tasks(table.task_names)
    every = without_copies(without_strays(every, table.feature_names, row_names))
    skipped = [task.name for task in every.tasks if not task.usable]
    tasks = every.usable()
    if len(tasks) < 2:
        names = listed([task.name for task in tasks.tasks]) or "none"
        message = f"transfer needs at least two tasks, but has {names}"
        if skipped:
            message += f"; {listed(skipped)} have fewer than {MIN_LABELS} labels, or constant ones"
        raise InputError(message)
    return tasks, skipped


class _Sample:
    """Each row of a task gets a rank, and only the `share` of a long task's lowest ranks stay.

    Multiples of the golden ratio spread these rows evenly, without following a period in the data.
    """

    def __init__(self, columns: int) -> None:
        self.most_rows = max(MAX_ENTRIES // columns, 1)
        self.counts: dict[str | None, int] = {}  #: of the rows read, by task
        self.chunks: dict[str | None, list[tuple[Chunk, np.ndarray]]] = {}  #: with their ranks
        self.shares: dict[str | None, float] = {}
        self.kept = 0

    def add(self, chunk: Chunk) -> None:
        start, rows = self.counts.get(chunk.task, 0), len(chunk.labels)
        self.counts[chunk.task] = start + rows
        ranks = np.arange(start, start + rows) * GOLDEN_RATIO % 1
        self.chunks.setdefault(chunk.task, []).append(self._cut(chunk, ranks))
        self.kept += len(self.chunks[chunk.task][-1][1])
        if self.kept > 1.2 * self.most_rows:
            self.thin()

    def thin(self) -> None:
        """Cut the longest tasks to an equal number of rows, until all fit."""
        if self.kept <= self.most_rows:
            return
        counts = np.sort(list(self.counts.values()))
        shorter_rows = counts.cumsum() - counts
        limit = ((self.most_rows - shorter_rows) / np.arange(len(counts), 0, -1)).max()
        self.kept = 0
        for task, chunks in self.chunks.items():
            share = max(limit, MIN_ROWS) / self.counts[task]
            self.shares[task] = min(self.shares.get(task, 1), share)
            for i, (chunk, ranks) in enumerate(chunks):
                chunks[i] = self._cut(chunk, ranks)
                self.kept += len(chunks[i][1])
        self.most_rows = max(self.most_rows, MIN_ROWS * len(counts))  # for very many tasks

    def tasks(self, label_names: Sequence[str]) -> tuple[Tasks, np.ndarray]:
        """Return the tasks and how the table calls each row, and let go of the chunks."""
        tasks, blocks, names, start = [], [], [], 0
        for task, pairs in self.chunks.items():
            blocks += [chunk.features for chunk, _ in pairs]
            names += [np.asarray(chunk.index) for chunk, _ in pairs]
            labels = torch.from_numpy(np.concatenate([chunk.labels for chunk, _ in pairs]))
            rows = torch.arange(start, start + len(labels))
            start += len(labels)
            for name, column in zip(label_names if task is None else [task], labels.T, strict=True):
                whole = Task(name, rows, column.contiguous())
                tasks.append(whole.keeping(~column.isnan()) if column.isnan().any() else whole)
        features = np.concatenate(blocks, out=np.empty((start, blocks[0].shape[1])))
        wide = None in self.chunks
        self.chunks.clear()
        return Tasks(torch.from_numpy(features), tasks, wide), np.concatenate(names)

    def _cut(self, chunk: Chunk, ranks: np.ndarray) -> tuple[Chunk, np.ndarray]:
        kept = ranks < self.shares.get(chunk.task, 1)
        if kept.all():
            return chunk, ranks
        features, labels, index = chunk.features[kept], chunk.labels[kept], chunk.index[kept]
        return Chunk(features, labels, chunk.task, index), ranks[kept]


def _check_spelling(names: list[str]) -> None:
    spellings: dict[str, str] = {}
    for name in names:
        if spellings.setdefault(folded(name), name) != name:
            raise InputError(
                f"the tasks {spellings[folded(name)]!r} and {name!r} differ only in letter case or "
                "spacing. Spell them alike if they are one task, and rename one if not."
            )

"""One pass over a table, which keeps a bounded sample of its rows."""

import logging
from collections.abc import Sequence

import numpy as np
import torch

from feature_transfer.data.names import check_spelling, counted, listed
from feature_transfer.data.opening import ranks_from
from feature_transfer.data.table import Chunk, Table
from feature_transfer.errors import InputError
from feature_transfer.few_shot.mending import without_copies, without_strays
from feature_transfer.few_shot.progress import progress_bar
from feature_transfer.few_shot.tasks import MIN_LABELS, Task, Tasks

log = logging.getLogger(__name__)

MIN_ROWS = 8
MOST_NAMES_SHOWN = 60
#: Of a table with more numbers than this, evenly spread rows are kept. A label counts several
#: times, as pretraining holds more copies of it than of a feature's value.
MAX_ENTRIES = 24_000_000
LABEL_COST = 4


def read_sample(table: Table) -> Tasks:
    """Return a table's tasks to pretrain on. At least two of them are usable."""
    tasks = read_labels(table, MIN_ROWS)
    usable = [task.name for task in tasks.tasks if task.usable]
    if len(usable) < 2:
        message = f"transfer needs at least two tasks, but has {listed(usable) or 'none'}"
        if tasks.unusable:
            message += (
                f"; {listed(tasks.unusable)} have fewer than {MIN_LABELS} labels, or constant ones"
            )
        elif not table.is_long:
            message += ". Name the column of tasks under task, or several label columns"
        raise InputError(message)
    _check_no_label_is_a_feature(tasks, table.encoding.features)
    return tasks


def log_reading(table: Table, tasks: Tasks) -> None:
    """Say how much was read, and what was done with each column."""
    labels, features = counted(len(tasks.all_rows), "label"), counted(table.width, "feature")
    log.info("Read %s of %s. The columns give %s.", labels, counted(len(tasks), "task"), features)
    for line in table.encoding.lines(MOST_NAMES_SHOWN):
        log.info("  %s", line)


def read_labels(table: Table, least_rows: int = 0) -> Tasks:
    """Return a table's labelled rows, by task."""
    sample = _Sample(table.width + LABEL_COST * max(len(table.task_names), 1))
    with progress_bar("reading", "rows") as bar:
        for chunk in table.labelled_chunks():
            sample.add(chunk)
            bar.update(len(chunk.labels))
    if (read := sum(sample.counts.values())) < least_rows:
        raise InputError(f"too few rows: {read} have a label, and pretraining needs {least_rows}")
    if not read:
        return Tasks(torch.zeros(0, table.width, dtype=torch.float64), [], not table.is_long)
    check_spelling(name for name in sample.counts if name is not None)
    sample.thin()
    if sample.kept < read:
        log.info("Of the %d labelled rows, %d are used, evenly spread.", read, sample.kept)
    tasks, row_names = sample.tasks(table.task_names)
    return without_copies(without_strays(tasks, table.encoding.features, row_names))


def _check_no_label_is_a_feature(tasks: Tasks, names: list[str]) -> None:
    """Refuse a feature that is a copy of a task's labels or, in a long table, of all labels."""
    labelled = [task for task in tasks.tasks if task.usable]
    if not tasks.wide:
        labelled = [Task("", tasks.all_rows, torch.cat([task.labels for task in tasks.tasks]))]
    for task in labelled:
        if len(task.rows) < MIN_ROWS or len(task.labels[:200].unique()) < 3:
            continue  # such labels could equal a feature by chance
        suspects = torch.isclose(tasks.features[task.rows[0]], task.labels[0], 1e-6, 0)
        for place in suspects.nonzero().flatten().tolist():
            if torch.allclose(tasks.features[task.rows, place], task.labels, 1e-6, 0):
                whose = f" of task {task.name!r}" if tasks.wide else ""
                raise InputError(
                    f"the feature {names[place]!r} holds the labels{whose}, which a new task will "
                    "not have. Remove it from the features."
                )


class _Sample:
    """Each row of a task gets a rank, and only the `share` of a long task's lowest ranks stay."""

    def __init__(self, columns: int) -> None:
        self.most_rows = max(MAX_ENTRIES // columns, 1)
        self.counts: dict[str | None, int] = {}  #: of the rows read, by task
        self.chunks: dict[str | None, list[tuple[Chunk, np.ndarray]]] = {}  #: with their ranks
        self.shares: dict[str | None, float] = {}
        self.kept = 0

    def add(self, chunk: Chunk) -> None:
        start, rows = self.counts.get(chunk.task, 0), len(chunk.labels)
        self.counts[chunk.task] = start + rows
        ranks = ranks_from(start, rows)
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
            names += [chunk.row_names for chunk, _ in pairs]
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
        return chunk.keeping(kept), ranks[kept]

"""One pass over a table: the statistics of each group of tasks that share their rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from feature_transfer.data.table import Chunk, folded, listed
from feature_transfer.errors import InputError
from feature_transfer.few_shot.statistics import Statistics, lifted, ranks_from

#: A task with fewer labels, or with equal ones, says nothing about its coefficients.
MIN_LABELS = 3
MIN_ROWS = 8


@dataclass(frozen=True)
class Design:
    tasks: Sequence[str]
    origin: Tensor  #: what was subtracted from each row
    statistics: Statistics

    def keeping(self, kept: Sequence[bool]) -> "Design":
        tasks = [task for task, keep in zip(self.tasks, kept, strict=True) if keep]
        return Design(
            tasks, self.origin, self.statistics.of_tasks(torch.tensor(kept, dtype=torch.bool))
        )


@dataclass(frozen=True)
class Summary:
    designs: list[Design]
    skipped: list[str]  #: the tasks that cannot be used
    shares_rows: bool  #: whether the same rows serve several tasks
    rows: dict[str | None, int]  #: how many were read for each task, or for all under None

    @property
    def tasks(self) -> list[str]:
        return [task for design in self.designs for task in design.tasks]

    def without(self, tasks: set[str]) -> "Summary":
        designs = [it.keeping([task not in tasks for task in it.tasks]) for it in self.designs]
        return replace(self, designs=[it for it in designs if it.tasks])


def summarise(task_names: Sequence[str], chunks: Iterable[Chunk]) -> Summary:
    streams: dict[str | None, _Stream] = {}
    for chunk in chunks:
        if len(chunk.labels):
            features, labels = (
                torch.asarray(it, copy=not it.flags.writeable)
                for it in (chunk.features, chunk.labels)
            )
            if chunk.task not in streams:
                names = task_names if chunk.task is None else [chunk.task]
                streams[chunk.task] = _Stream(names, features[0].clone())
            streams[chunk.task].add(features, labels)
    spellings: dict[str, str] = {}
    for task in filter(None, streams):
        if spellings.setdefault(folded(task), task) != task:
            raise InputError(
                f"the tasks {spellings[folded(task)]!r} and {task!r} differ only in letter case or "
                "spacing. Spell them alike if they are one task, and rename one if not."
            )
    designs, skipped = [], []
    for design in (it for stream in streams.values() for it in stream.designs()):
        usable = [False] * len(design.tasks)
        if design.statistics.count >= MIN_LABELS:
            usable = (design.statistics.label_variances() > 0).tolist()
        skipped += [task for task, use in zip(design.tasks, usable, strict=True) if not use]
        designs += [design.keeping(usable)] * any(usable)
    counts = {task: stream.count for task, stream in streams.items()}
    if (rows := sum(counts.values())) < MIN_ROWS:
        raise InputError(f"too few rows: {rows} have a label, and pretraining needs {MIN_ROWS}")
    summary = Summary(designs, skipped, _share_rows(list(streams.values())), counts)
    if len(summary.tasks) < 2:
        raise InputError(
            f"transfer needs at least two tasks, but has {listed(summary.tasks) or 'none'}"
            + f"; {listed(skipped)} have fewer than {MIN_LABELS} labels, or constant ones"
            * bool(skipped)
        )
    return summary


class _Stream:
    """Rows that arrive for the same tasks. A task leaves the group at its first missing label."""

    def __init__(self, tasks: Sequence[str], origin: Tensor) -> None:
        self.tasks, self.origin, self.count = tasks, origin, 0
        self.label_origin = origin.new_full((len(tasks),), torch.nan)
        empty = origin.new_zeros(0, len(origin) + 1), origin.new_zeros(0, len(tasks))
        self.shared = Statistics(*empty, origin[:0])
        self.apart: dict[int, Statistics] = {}

    def add(self, features: Tensor, labels: Tensor) -> None:
        rows, ranks = lifted(features, self.origin), ranks_from(self.count, len(features))
        unset = self.label_origin.isnan()
        self.label_origin[unset] = labels[0, unset]
        for task in self.label_origin.isnan().nonzero().flatten().tolist():
            self.label_origin[task] = labels[:, task].nanmedian()
        labels = labels - self.label_origin
        for task in labels.sum(0).isnan().nonzero().flatten().tolist():
            self.apart.setdefault(task, self.shared.of_tasks(torch.tensor([task])))
        new = Statistics.of(rows, labels.nan_to_num() if self.apart else labels, ranks)
        for task, statistics in self.apart.items():
            whole = new.products and new.products.of_tasks(torch.tensor([task]))
            own, seen = labels[:, task, None].nan_to_num(), ~labels[:, task].isnan()
            self.apart[task] = statistics.joined(Statistics.of_some(rows, own, ranks, seen, whole))
        self.shared = self.shared.joined(new)
        self.count += len(rows)

    def designs(self) -> list[Design]:
        together = Design(self.tasks, self.origin, self.shared)
        together = together.keeping([i not in self.apart for i in range(len(self.tasks))])
        return [
            together,
            *(Design([self.tasks[i]], self.origin, self.apart[i]) for i in sorted(self.apart)),
        ]


def _share_rows(streams: list[_Stream]) -> bool:
    """A long table may repeat the same rows for each task."""
    if len(streams) == 1:
        return True
    rows = torch.cat([it.shared.rows[:8, :-1] + it.origin for it in streams])
    return len(rows.float().unique(dim=0)) < 0.75 * len(rows)

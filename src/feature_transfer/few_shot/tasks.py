"""Related regression tasks in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from feature_transfer.few_shot.geometry import evenly
from feature_transfer.model.draws import stream

#: A task with fewer labels, or with equal ones, says nothing about its coefficients.
MIN_LABELS = 3
#: The most distinct rows that count as a fixed design.
FIXED_DESIGN = 40


@dataclass(frozen=True)
class Task:
    name: str
    rows: Tensor  #: the places of its rows among the features, in the table's order
    labels: Tensor

    def keeping(self, kept: Tensor) -> "Task":
        """Return the task with the rows for which `kept` is true."""
        return Task(self.name, self.rows[kept], self.labels[kept])

    @property
    def usable(self) -> bool:
        return len(self.labels) >= MIN_LABELS and bool(self.labels.max() > self.labels.min())


@dataclass(frozen=True)
class Tasks:
    """Related regression tasks. In a wide table they share their rows."""

    features: Tensor  #: rows × p
    tasks: list[Task]
    wide: bool

    def __len__(self) -> int:
        return len(self.tasks)

    def only(self, chosen: Sequence[int]) -> "Tasks":
        """Return the tasks at these places."""
        return replace(self, tasks=[self.tasks[i] for i in chosen])

    def without_rows(self, hidden: Tensor) -> "Tasks":
        """Return the tasks without the rows for which `hidden` is true."""
        return replace(self, tasks=[task.keeping(~hidden[task.rows]) for task in self.tasks])

    def usable(self) -> "Tasks":
        """Return the tasks that have enough labels, and different ones."""
        return replace(self, tasks=[task for task in self.tasks if task.usable])

    @property
    def unusable(self) -> list[str]:
        """The names of the other tasks."""
        return [task.name for task in self.tasks if not task.usable]

    def thinned(self, most_rows: int) -> "Tasks":
        """Return the tasks with about this many rows in all, and at least a few for each."""
        if self.wide:
            kept = torch.zeros(len(self.features), dtype=torch.bool)
            kept[evenly(torch.arange(len(kept)), most_rows)] = True
            return self.without_rows(~kept).compact()
        if len(self.all_rows) <= most_rows:
            return self
        most = max(most_rows // len(self), 10)
        cut = [task.keeping(evenly(torch.arange(len(task.rows)), most)) for task in self.tasks]
        return replace(self, tasks=cut).compact()

    def with_the_same_rows(self) -> list[list[int]]:
        """Return the places of the tasks, in groups that have labels in exactly the same rows."""
        groups: dict[bytes, list[int]] = {}
        for place, task in enumerate(self.tasks):
            groups.setdefault(task.rows.numpy().tobytes(), []).append(place)
        return list(groups.values())

    def compact(self) -> "Tasks":
        """Return the same tasks, with a copy of only those rows that they use."""
        places = self.used_rows.cumsum(0) - 1
        tasks = [replace(task, rows=places[task.rows]) for task in self.tasks]
        return Tasks(self.features[self.used_rows], tasks, self.wide)

    @cached_property
    def used_rows(self) -> Tensor:
        """Whether some task has a label in each row."""
        used = torch.zeros(len(self.features), dtype=torch.bool)
        for task in self.tasks:
            used[task.rows] = True
        return used

    @cached_property
    def all_rows(self) -> Tensor:
        """The row of every label, task after task."""
        return torch.cat([task.rows for task in self.tasks])

    @cached_property
    def counts(self) -> Tensor:
        """How many labels each task has."""
        return torch.tensor([len(task.rows) for task in self.tasks])

    @cached_property
    def row_groups(self) -> Tensor:
        """A number for each row, which equal rows share. They count up from 0 as they appear."""
        factors = stream(0, "row groups").integers(2**63, size=self.features.shape[1]) * 2 + 1
        hashes = []
        for block in self.features.split(256):
            bits = (block.numpy() + 0.0).view(np.int64)  # adding 0 turns −0 into 0
            hashes.append((bits ^ (bits >> 29) ^ (bits >> 47)) @ factors)
        return torch.from_numpy(pd.factorize(np.concatenate(hashes))[0])

    @property
    def is_fixed_design(self) -> bool:
        """Whether there are so few distinct rows that new tasks must be expected to share them."""
        return int(self.row_groups.max()) < FIXED_DESIGN

    @cached_property
    def spreads(self) -> Tensor:
        """The standard deviation of each task's labels."""
        spreads = [task.labels.std() if task.usable else torch.inf for task in self.tasks]
        return self.features.new_tensor(spreads)

    @cached_property
    def feature_means(self) -> Tensor:
        """The mean of each task's rows: tasks × p."""
        if not self.wide:
            return torch.stack(
                [self.features[task.rows].mean(0) for task in self.tasks]
            ).nan_to_num()
        shares = self.features.new_zeros(len(self), len(self.features))
        for share, task in zip(shares, self.tasks, strict=True):
            share[task.rows] = 1 / max(len(task.rows), 1)
        return shares @ self.features

    @cached_property
    def levels(self) -> Tensor:
        """The mean of each task's labels."""
        return torch.stack([task.labels.mean() for task in self.tasks]).nan_to_num()

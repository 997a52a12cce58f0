"""The old tasks' labelled rows, which a prior keeps so that it can predict more of their rows."""

import logging
from dataclasses import dataclass

import pandas as pd
import torch
from torch import Tensor

from feature_transfer.data.names import Names
from feature_transfer.few_shot.tasks import Task, Tasks

log = logging.getLogger(__name__)

#: A prior keeps about this many numbers of them at most. A label takes three.
MAX_ENTRIES = 8_000_000


@dataclass(frozen=True)
class OldRows:
    """Each label stands with the place of its row, and that of its task."""

    names: list[str]  #: of the tasks
    features: Tensor  #: rows × p
    labels: Tensor
    row: Tensor
    task: Tensor

    @classmethod
    def none(cls, p: int) -> "OldRows":
        """Return the rows of no task."""
        features, places = torch.zeros(0, p, dtype=torch.float64), torch.zeros(0, dtype=torch.int64)
        return cls([], features, features[:, 0], places, places)

    @classmethod
    def of(cls, tasks: Tasks) -> "OldRows":
        """Return the tasks' rows, or evenly spread ones if they are too many."""
        rows, p = tasks.features.shape
        most_rows = int(MAX_ENTRIES / (p + 3 * len(tasks.all_rows) / rows))
        if rows > most_rows:
            tasks = tasks.thinned(most_rows)
            log.info("The prior keeps %d of the %d labelled rows.", len(tasks.features), rows)
        return cls(
            names=[task.name for task in tasks.tasks],
            features=tasks.features,
            labels=torch.cat([task.labels for task in tasks.tasks]),
            row=tasks.all_rows,
            task=torch.arange(len(tasks)).repeat_interleave(tasks.counts),
        )

    def joined_with(self, new: Tasks, names: list[str]) -> Tasks:
        """Return the tasks of these names, with their new labels and their old ones.

        A label that is among both, with the same features, counts once.
        """
        features = torch.cat([new.features, self.features])
        # Rounding makes a row the same, whichever program has saved it since.
        groups = Tasks(features.float().double(), [], new.wide).row_groups
        counts = self.task.bincount(minlength=len(self.names)).tolist()
        old_rows = (self.row + len(new.features)).split(counts) if counts else ()
        old_labels = self.labels.split(counts) if counts else ()
        new_tasks, lookup, tasks = {task.name: task for task in new.tasks}, Names(self.names), []
        for name in names:
            task = new_tasks.get(name, Task(name, self.row[:0], self.labels[:0]))
            if places := lookup.places_of(name):
                old = Task(name, old_rows[places[0]], old_labels[places[0]])
                if len(task.rows):
                    old = old.keeping(~_is_among(old, task, groups))
                rows, labels = (
                    torch.cat([task.rows, old.rows]),
                    torch.cat([task.labels, old.labels]),
                )
                task = Task(name, rows, labels)
            tasks.append(task)
        return Tasks(features, tasks, new.wide)


def _is_among(old: Task, new: Task, groups: Tensor) -> Tensor:
    """Return whether the new labels repeat each old one. A new label repeats only one."""
    rows, labels = torch.cat([old.rows, new.rows]), torch.cat([old.labels, new.labels])
    pairs = pd.DataFrame({"row": groups[rows], "label": labels.float()})
    pairs["copy"] = pairs.groupby(["row", "label", pairs.index < len(old.rows)]).cumcount()
    return torch.tensor(pairs.duplicated(keep="last").to_numpy()[: len(old.rows)])

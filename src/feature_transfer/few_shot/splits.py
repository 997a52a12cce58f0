"""Holding out tasks and rows, so that nothing that is scored has been seen."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from feature_transfer.errors import InputError
from feature_transfer.few_shot.geometry import evenly, reciprocal, units_of
from feature_transfer.few_shot.task_fits import ridge_fits
from feature_transfer.few_shot.tasks import Task, Tasks
from feature_transfer.model.draws import stream

#: The fewest and the most rows on which a fit is scored.
MIN_SCORED, MAX_SCORED = 3, 400


@dataclass(frozen=True)
class HeldOut:
    """A task that plays the new one."""

    task: Task  #: with the rows from which labels are drawn
    later: Task | None  #: in a time series, the rows to score. Otherwise they are the rest.
    groups: Tensor  #: of the task's rows. A group that gives a label is not scored.
    variance: float  #: of all of the task's labels

    def supplies(self, n: int) -> bool:
        """Return whether it can give n labels, and enough rows to score."""
        if self.later is not None:
            return len(self.task.rows) >= n and len(self.later.rows) >= MIN_SCORED
        return len(self.groups.unique()) >= n + max(MIN_SCORED, n // 4)

    def draw(self, n: int, generator: np.random.Generator) -> tuple[Task, Task]:
        """Return n labels, and the rows to score."""
        order = torch.from_numpy(generator.permutation(len(self.groups)))
        labelled, rest = order[:n], order[n:]
        if self.later is not None:
            return self.task.keeping(labelled), self.later
        rest = rest[~torch.isin(self.groups[rest], self.groups[labelled])]
        return self.task.keeping(labelled), self.task.keeping(rest[:MAX_SCORED])


@dataclass(frozen=True)
class Fold:
    old: Tasks  #: with a copy of their own rows alone
    new: list[HeldOut]
    features: Tensor  #: the rows of the new tasks point into these


def folds_of(tasks: Tasks, count: int, share: float, ordered: bool, seed: int) -> Iterator[Fold]:
    """Yield each group of tasks as the new ones, with the others as the old ones.

    `share` is that of the rows which the old tasks give up, where they have rows in common.
    """
    if len(tasks) < 3:
        raise InputError(
            "a learning curve needs three tasks: two to learn from and one to hold out"
        )
    count = 3 if len(tasks) == 3 else min(count, len(tasks))  # at least two tasks must be old
    order = stream(seed, "held-out tasks").permutation(len(tasks))
    for fold in range(count):
        new = tasks.only(sorted(order[fold::count]))
        old = tasks.only(sorted(set(order) - set(order[fold::count])))
        if ordered:
            yield _by_order(old, new, share)
        else:
            yield _at_random(tasks, old, new, share, stream(seed, "held-out rows", fold))


def _by_order(old: Tasks, new: Tasks, share: float) -> Fold:
    """The old tasks and the new labels come from early rows, and the scored rows from late ones."""
    late = torch.zeros(len(old.features), dtype=torch.bool)
    for task in (*old.tasks, *new.tasks):
        rows = torch.arange(len(late)) if old.wide else task.rows
        late[rows[round((1 - share) * len(rows)) :]] = True
    held_out = []
    for task in new.tasks:
        early, later = task.keeping(~late[task.rows]), task.keeping(late[task.rows])
        later = later.keeping(evenly(torch.arange(len(later.rows)), MAX_SCORED))
        held_out.append(HeldOut(early, later, early.rows, float(task.labels.var())))
    return Fold(_enough(old.without_rows(late)), held_out, new.features)


def _at_random(
    tasks: Tasks, old: Tasks, new: Tasks, share: float, generator: np.random.Generator
) -> Fold:
    """Equal rows are one subject, who belongs either to the old tasks or to the new ones."""
    if tasks.is_fixed_design:  # too few to part with, and a real new task would share them too
        held_out = [HeldOut(task, None, task.rows, float(task.labels.var())) for task in new.tasks]
        return Fold(_enough(old), held_out, new.features)
    groups = tasks.row_groups
    in_new, in_old = torch.zeros(2, int(groups.max()) + 1, dtype=torch.bool)
    in_new[groups[new.all_rows]] = True
    in_old[groups[old.all_rows]] = True
    drawn = torch.from_numpy(generator.random(len(in_new)) < share)
    hidden = (in_new & (drawn | ~in_old))[groups]
    held_out = []
    for task in new.tasks:
        unseen = task.keeping(hidden[task.rows])
        held_out.append(HeldOut(unseen, None, groups[unseen.rows], float(task.labels.var())))
    return Fold(_enough(old.without_rows(hidden)), held_out, new.features)


def _enough(old: Tasks) -> Tasks:
    if len(old.usable()) < 2:
        raise InputError("too few rows: fewer than two tasks keep three labels. Lower held_out.")
    return old.usable().compact()


def is_time_series(tasks: Tasks) -> bool:
    """Return whether neighbouring rows are alike in features and in what those leave of the labels.

    Rows that are drawn at random from such a table predict their neighbours, whatever the features.
    """
    some = tasks.only(evenly(torch.arange(len(tasks)), 50).tolist()).compact()
    centre, scale = units_of(some.features)
    z = (some.features - centre) * reciprocal(scale)
    fits, _ = ridge_fits(z, some)
    of_features, of_labels, of_residuals = [], [], []
    for task, fit in zip(some.tasks, fits.T, strict=True):
        rows = z[task.rows]
        of_features.append(_autocorrelation(rows))
        of_labels.append(_autocorrelation(task.labels))
        of_residuals.append(_autocorrelation(task.labels / task.labels.std() - rows @ fit[1:]))
    features, labels, residuals = (
        torch.stack(values).mean(0).max() for values in (of_features, of_labels, of_residuals)
    )
    return bool(features > 0.3 and (labels > 0.7 or (labels > 0.3 and residuals > 0.15)))


def _autocorrelation(values: Tensor) -> Tensor:
    """Return each column's correlation with itself one row later."""
    centred = values - values.mean(0)
    return (centred[1:] * centred[:-1]).sum(0) / centred.square().sum(0).clamp(min=1e-20)

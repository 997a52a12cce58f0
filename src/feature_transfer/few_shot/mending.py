"""Two slips in a table that would ruin a prior: copied rows, and codes for missing values."""

import logging
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from feature_transfer.few_shot.tasks import Tasks

log = logging.getLogger(__name__)

#: A value is taken for a missing one if it lies this many times its column's range beyond that
#: range. A code such as −999 need not lie as far.
STRAY = 1000
STRAY_CODE = 10
#: Fewer other values than this do not show a column's range.
LEAST_OTHERS = 7


def without_copies(tasks: Tasks) -> Tasks:
    """Return the tasks with each row once, if rows that repeat their features repeat labels too.

    Such rows are copies, and would make the noise look like signal. True replicates differ.
    """
    groups = tasks.row_groups
    if tasks.is_fixed_design or int(groups.max()) + 1 == len(groups):
        return tasks
    frames = [
        pd.DataFrame({"row": groups[task.rows], "label": task.labels}) for task in tasks.tasks
    ]
    copies = [torch.tensor(frame.duplicated().to_numpy()) for frame in frames]
    repeats = sum(int(frame["row"].duplicated().sum()) for frame in frames)
    copied = sum(int(own.sum()) for own in copies)
    if copied <= 0.95 * repeats:
        return tasks
    log.info("%d labels are copies of others, and count once.", copied)
    kept = [task.keeping(~own) for task, own in zip(tasks.tasks, copies, strict=True)]
    return replace(tasks, tasks=kept).compact()


def without_strays(tasks: Tasks, names: Sequence[str], row_names: np.ndarray) -> Tasks:
    """Return the tasks without values such as −999, far outside all others of their column.

    Such a label is left out. Such a feature's value is replaced, in place, by the others' median.
    """
    features = tasks.features.numpy()
    for column in np.flatnonzero(_is_lopsided(features)).tolist():
        values = features[:, column]
        if (cells := _strays(values)).any():
            what = f"column {names[column]!r}"
            _warn(what, values, cells, row_names, "replaced by the median")
            values[cells] = np.median(values[~cells])
    kept = []
    for task in tasks.tasks:
        labels = task.labels.numpy()
        if len(labels) and _is_lopsided(labels) and (cells := _strays(labels)).any():
            _warn(f"task {task.name!r}", labels, cells, row_names[task.rows.numpy()], "left out")
            task = task.keeping(torch.from_numpy(~cells))
        kept.append(task)
    return replace(tasks, tasks=kept)


def _is_lopsided(values: np.ndarray) -> np.ndarray:
    """Return whether each column's mean lies near one end of its range, as rare strays leave it."""
    low, high, mean = values.min(0), values.max(0), values.mean(0)
    return (high > low) & (np.minimum(mean - low, high - mean) < 0.25 * (high - low))


def _strays(values: np.ndarray) -> np.ndarray:
    """Return which cells hold the value that is furthest from the mean, if that is a stray."""
    furthest = values[np.abs(values - values.mean()).argmax()]
    others = values[values != furthest]
    spread, distance = np.ptp(others), np.abs(others - furthest).min()
    is_code = re.fullmatch(r"(-99+|999+)(\.9+)?", f"{furthest:.12g}")
    too_far = distance > (STRAY_CODE if is_code else STRAY) * spread
    others_vary = len(others) >= LEAST_OTHERS and spread > 1e-6 * np.abs(others).max()
    return (values == furthest) & (too_far and others_vary)


def _warn(what: str, values: np.ndarray, cells: np.ndarray, rows: np.ndarray, fate: str) -> None:
    others, count = values[~cells], cells.sum()
    more = f" and {count - 1} more" if count > 1 else ""
    warnings.warn(
        f"{what} holds {values[cells][0]:g} in row {rows[cells][0]}{more}, but its other values "
        f"lie between {others.min():g} and {others.max():g}. It was taken for a missing value, and "
        f"{fate}.",
        stacklevel=5,
    )

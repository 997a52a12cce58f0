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
    log.info("%d labels are copies of others, and count once", copied)
    kept = [task.keeping(~own) for task, own in zip(tasks.tasks, copies, strict=True)]
    return replace(tasks, tasks=kept).compact()


def mend_strays(features: np.ndarray, names: Sequence[str], row_names: np.ndarray) -> None:
    """Replace a value such as −999, far outside all others of its column, by their median."""
    low, high, mean = features.min(0), features.max(0), features.mean(0)
    # Rare strays leave a column's mean close to one end of its range.
    lopsided = (high > low) & (np.minimum(mean - low, high - mean) < 0.25 * (high - low))
    for column in np.flatnonzero(lopsided).tolist():
        values = features[:, column]
        stray = low[column] if mean[column] > (low[column] + high[column]) / 2 else high[column]
        cells = values == stray
        others = values[~cells]
        spread, distance = np.ptp(others), np.abs(others - stray).min()
        is_code = re.fullmatch(r"-?99+(\.9+)?", f"{stray:.12g}")
        too_far = (STRAY_CODE if is_code else STRAY) * spread
        if spread > 1e-6 * np.abs(others).max() and distance > too_far:
            rows = row_names[cells]
            more = f" and {len(rows) - 1} more" if len(rows) > 1 else ""
            warnings.warn(
                f"column {names[column] if len(names) else column!r} holds {stray:g} in row "
                f"{rows[0]}{more}, but its other values lie between {others.min():g} and "
                f"{others.max():g}. It was taken for a missing value, and replaced by the median.",
                stacklevel=4,
            )
            values[cells] = np.median(others)

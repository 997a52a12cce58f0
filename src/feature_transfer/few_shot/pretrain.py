"""`pretrain`: from raw upstream data to a prior."""

import os
from typing import Any

from feature_transfer.data.arrays import read_arrays
from feature_transfer.data.dataset import Layout
from feature_transfer.data.files import read_tasks
from feature_transfer.errors import InputError
from feature_transfer.few_shot.learning import learn
from feature_transfer.few_shot.prior import Prior
from feature_transfer.few_shot.summary import summarise
from feature_transfer.settings import validated


def pretrain(X: Any, Y: Any = None, **layout: Any) -> Prior:
    """Learn Σ, σ² and the noise-aware task prior from related regression tasks.

    Args:
        X: one matrix (rows × features) for all tasks, or a list or dictionary with one for each
            task, or the path of a CSV, Parquet or NPZ file, which is read a few rows at a time.
        Y: a matrix (rows × tasks) with NaN for a missing label, or a vector for each task.
        layout: for a file, `targets` and optionally `task`, `features`, `ignore`, `separator`,
            `decimal` and `encoding`, as in a config's data set.

    Each task may have its own intercept and scale. How far to trust the prior, and λ₀, are chosen
    by leaving tasks out. Nothing is random.

    Returns:
        The prior, for `TransferRegressor`.
    """
    if isinstance(X, str | os.PathLike) and Y is None:
        table = read_tasks(X, validated(Layout, layout))
    elif Y is None or layout or isinstance(X, str | os.PathLike):
        raise InputError("give either X and Y, or a file's path and the names of its columns")
    else:
        table = read_arrays(X, Y)
    return learn(summarise(table.task_names, table.chunks()), table.feature_names)

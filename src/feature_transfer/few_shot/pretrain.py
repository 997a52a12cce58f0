"""`pretrain`: from raw upstream data to a prior."""

import os
from typing import Any

from feature_transfer.data.arrays import read_arrays
from feature_transfer.data.dataset import Layout
from feature_transfer.data.files import read_tasks
from feature_transfer.errors import InputError
from feature_transfer.few_shot.learning import learn
from feature_transfer.few_shot.prior import Prior
from feature_transfer.few_shot.sampling import read_sample
from feature_transfer.settings import validated


def pretrain(X: Any, Y: Any = None, **layout: Any) -> Prior:
    """Learn what related regression tasks say about a new one.

    Args:
        X: one matrix (rows × features) for all tasks, or a list or dictionary with one for each
            task, or the path of a CSV, Parquet or NPZ file, which is read a few rows at a time.
        Y: a matrix (rows × tasks) with NaN for a missing label, or a vector for each task.
        layout: for a file, `targets` and optionally `task`, `features`, `ignore`, `separator`,
            `decimal` and `encoding`, as in a config's data set.

    It learns shared mean functions, the ways in which tasks differ, and their level and noise. How
    far to trust each is chosen by leaving tasks out. The same data give the same prior.

    Returns:
        The prior, for `TransferRegressor`.
    """
    if isinstance(X, str | os.PathLike) and Y is None:
        table = read_tasks(X, validated(Layout, layout))
    elif Y is None or layout or isinstance(X, str | os.PathLike):
        raise InputError("give either X and Y, or a file's path and the names of its columns")
    else:
        table = read_arrays(X, Y)
    tasks, skipped = read_sample(table)
    return learn(tasks, table.feature_names, skipped)

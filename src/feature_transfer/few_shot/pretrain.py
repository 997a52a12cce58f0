"""`pretrain`: from raw upstream data to a prior."""

from typing import Any

from feature_transfer.data.arrays import read_arrays
from feature_transfer.data.frames import is_frame
from feature_transfer.data.reading import is_path, layout_of, read_tasks
from feature_transfer.errors import InputError
from feature_transfer.few_shot.learning import learn
from feature_transfer.few_shot.prior import Prior
from feature_transfer.few_shot.sampling import read_sample


def pretrain(X: Any, Y: Any = None, **layout: Any) -> Prior:
    """Learn what related regression tasks say about a new one.

    Args:
        X: a table with its labels, as a DataFrame or a path. A file is read a few rows at a time.
            With `Y`, it is one matrix (rows × features) for all tasks, or a list or dictionary
            with one for each task.
        Y: a matrix (rows × tasks) with NaN for a missing label, or a vector for each task.
        layout: for a table, `targets`, and `task` if a column names each row's task. The other
            keys, such as `ignore` and `categories`, are those of a config's data set.

    It learns shared mean functions, the ways in which tasks differ, and their level and noise. How
    far to trust each is chosen by leaving tasks out. The same data give the same prior.

    Returns:
        The prior. Its `predict` takes a table, and `TransferRegressor` fits one new task with it.
    """
    if Y is None and (is_path(X) or is_frame(X)):
        table = read_tasks(X, layout_of(layout))
    elif Y is None or layout or is_path(X):
        raise InputError("give either X and Y, or a table and the names of its columns")
    else:
        table = read_arrays(X, Y)
    return learn(read_sample(table), table.encoding)
